//! Tells what a file is, when it is not the kernel that was expected.

use super::tokens::{Token, Tokens};

/// What people take for a kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum InputKind {
    /// Nothing but spaces and comments.
    Empty,
    Mlir,
    /// What `MLIR_ENABLE_DUMP` or `--mlir-print-ir-after-all` prints, with the number of its dumps.
    Log(usize),
    MlirBytecode,
    Python,
    LlvmIr,
    LlvmBitcode,
    Amdgcn,
    Ptx,
    CodeObject,
    Json,
    Safetensors,
}

/// How binary files start, after the bytes that are not UTF-8 have been replaced.
const MAGIC: [(&str, InputKind); 4] = [
    ("\x7fELF", InputKind::CodeObject),
    ("__CLANG_OFFLOAD_BUNDLE__", InputKind::CodeObject),
    ("BC\u{fffd}", InputKind::LlvmBitcode),
    ("ML\u{fffd}R", InputKind::MlirBytecode),
];

/// How a line starts in each language, and in no other.
const LINE_STARTS: [(&[&str], InputKind); 5] = [
    (&["module {", "module attributes", "module @", "\"builtin.module\"", "tt.func ", "#loc = "], InputKind::Mlir),
    (&["import ", "def ", "@triton.", "@gluon.", "@torch."], InputKind::Python),
    (
        &["; ModuleID", "source_filename", "target triple", "target datalayout", "define ", "declare "],
        InputKind::LlvmIr,
    ),
    (&[".amdgcn_target", ".amdhsa_", "s_load_", "s_waitcnt", "s_endpgm"], InputKind::Amdgcn),
    (&[".target sm_", ".address_size", ".visible .entry"], InputKind::Ptx),
];

impl InputKind {
    /// A guess, so it may explain an error, but must not make one.
    pub fn of(text: &str) -> Option<Self> {
        let text = text.trim_start_matches('\u{feff}');
        if let Some(&(_, kind)) = MAGIC.iter().find(|(magic, _)| text.starts_with(magic)) {
            return Some(kind);
        }
        if text.contains('\0') {
            return text.contains("\"data_offsets\"").then_some(Self::Safetensors);
        }
        let lines = text.lines().map(str::trim_start);
        match lines.clone().filter(|line| line.starts_with("// -----// IR Dump ")).count() {
            dumps @ 2.. => return Some(Self::Log(dumps)),
            _ if is_blank(text) => return Some(Self::Empty),
            _ => {}
        }
        if text.trim_start().strip_prefix('{').is_some_and(|rest| rest.trim_start().starts_with('"')) {
            return Some(Self::Json);
        }
        // The first line decides, since Python may quote IR.
        lines.filter_map(Self::of_line).next()
    }

    fn of_line(line: &str) -> Option<Self> {
        let found = LINE_STARTS.iter().find(|(starts, _)| starts.iter().any(|start| line.starts_with(start)));
        let imports = line.starts_with("from ") && line.contains(" import ");
        found.map(|&(_, kind)| kind).or(imports.then_some(Self::Python))
    }

    /// What the input is, and what to do about it.
    pub fn advice(self) -> String {
        let compiled = "; give the TTGIR that it was made from, which Triton keeps in `kernel.asm[\"ttgir\"]`";
        match self {
            Self::Empty => "the input is empty, or has only comments; give a module of TTGIR, or a contraction".into(),
            Self::Mlir => "this is MLIR, not LLVM IR; leave out --threads, and do not end its name in .ll".into(),
            Self::Log(dumps) => {
                format!("this is a log with several modules ({dumps} dumps of the IR), not one kernel; {ONE_MODULE}")
            }
            Self::MlirBytecode => "this is MLIR bytecode, not text; print the module, and give that".into(),
            Self::Python => "this is a Python file, not TTGIR; call `dotile.save` in it to write a kernel's TTGIR and \
                             launch file, or `dotile.install` to compile inside Triton"
                .into(),
            Self::LlvmIr => {
                format!("this is LLVM IR, not TTGIR{compiled}, or simulate it with `dotile run --target --threads`")
            }
            Self::LlvmBitcode => format!("this is LLVM bitcode, not text{compiled}"),
            Self::Amdgcn => format!("this is AMDGCN assembly, not TTGIR{compiled}"),
            Self::Ptx => format!("this is PTX assembly, not TTGIR{compiled}"),
            Self::CodeObject => format!("this is a code object or another compiled binary, not TTGIR{compiled}"),
            Self::Json => "this is JSON, not TTGIR; a launch file goes after --launch".into(),
            Self::Safetensors => {
                "this is a safetensors file, not TTGIR; it goes after --data, or in a launch file".into()
            }
        }
    }
}

const ONE_MODULE: &str = "copy one module of TTGIR, with the aliases before and after it, into a file of its own, or \
                          take the .ttgir file that Triton writes when TRITON_KERNEL_DUMP=1";

fn is_blank(text: &str) -> bool {
    Tokens::new(text).next().is_none()
}

/// Why `text` is not one module, where MLIR would take it for one: it makes a module of nothing, and wraps several.
pub(crate) fn why_not_one_module(text: &str) -> Option<String> {
    let text = text.trim_start_matches('\u{feff}');
    let (mut depth, mut modules) = (0usize, 0);
    for (offset, token) in Tokens::new(text) {
        match token {
            Token::Mark('{') => depth += 1,
            Token::Mark('}') => depth = depth.saturating_sub(1),
            Token::Word("module" | "builtin.module") if depth == 0 => modules += 1,
            Token::Mark('"') if depth == 0 && text[offset..].starts_with("\"builtin.module\"") => modules += 1,
            _ => {}
        }
    }
    if modules < 2 && !is_blank(text) {
        return None;
    }
    Some(match InputKind::of(text) {
        Some(InputKind::Mlir) | None => format!("this has several modules ({modules}), not one kernel; {ONE_MODULE}"),
        Some(kind) => kind.advice(),
    })
}
