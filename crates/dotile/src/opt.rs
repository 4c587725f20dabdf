//! Running passes by name, as `dotile-opt` does.

use dotile_ir::{PassInfo, Session};
use std::sync::Once;

/// A pass, as help lists it.
pub struct Pass {
    pub name: &'static str,
    pub summary: &'static str,
    /// The name and the help of each option.
    pub options: Vec<(&'static str, &'static str)>,
}

/// The passes of MLIR's own that a [`Session`] registers.
const STOCK_PASSES: [(&str, &str); 5] = [
    ("canonicalize", "Folds ops, cancels slices against concats, and moves labels back to loads"),
    ("cse", "Merges equal ops"),
    ("loop-invariant-code-motion", "Hoists pure ops out of loops"),
    ("symbol-dce", "Erases private functions that nothing calls"),
    ("strip-debuginfo", "Erases source locations"),
];

fn own_passes() -> impl Iterator<Item = &'static PassInfo> {
    dotile_transforms::PASSES.iter().chain(dotile_lower::PASSES).copied()
}

pub fn passes() -> Vec<Pass> {
    let own = own_passes().map(|pass| Pass {
        name: pass.name,
        summary: pass.summary,
        options: pass.options.iter().map(|option| (option.name, option.help)).collect(),
    });
    own.chain(STOCK_PASSES.map(|(name, summary)| Pass { name, summary, options: vec![] })).collect()
}

/// Passes to run, and how to read their input.
pub struct Optimizer {
    pipeline: String,
    /// Treat the text between `// -----` lines as separate inputs.
    pub split_input: bool,
}

/// What the parts of an input gave.
#[derive(Default)]
pub struct Outcome {
    /// The IR of the parts that succeeded.
    pub text: String,
    /// Why the others failed. Empty if none did.
    pub errors: String,
}

const SPLIT_MARKER: &str = "// -----";

impl Optimizer {
    /// Checks a pipeline such as `builtin.module(tt.func(refine-dots),cse)`.
    pub fn new(pipeline: &str) -> Result<Self, String> {
        static REGISTERED: Once = Once::new();
        REGISTERED.call_once(|| own_passes().for_each(PassInfo::register));
        Session::new().pipeline(pipeline)?;
        Ok(Self { pipeline: pipeline.into(), split_input: false })
    }

    /// Runs the passes on `text`, which messages call `name`.
    pub fn run(&self, name: &str, text: &str) -> Outcome {
        let mut outcome = Outcome::default();
        for (index, part) in self.parts(text).enumerate() {
            if index > 0 {
                outcome.text += &format!("{SPLIT_MARKER}\n");
            }
            match self.run_part(name, &part) {
                Ok(text) => outcome.text += &text,
                Err(errors) => outcome.errors += &errors,
            }
        }
        outcome
    }

    /// Each part, after as many empty lines as keep its line numbers.
    fn parts(&self, text: &str) -> impl Iterator<Item = String> {
        let mut lines = text.split_inclusive('\n').enumerate().peekable();
        let mut is_first = true;
        std::iter::from_fn(move || {
            let start = lines.peek().map(|&(number, _)| number).or(is_first.then_some(0))?;
            is_first = false;
            let part = lines.by_ref().take_while(|(_, line)| !(self.split_input && line.trim() == SPLIT_MARKER));
            Some(part.fold("\n".repeat(start), |text, (_, line)| text + line))
        })
    }

    fn run_part(&self, name: &str, text: &str) -> Result<String, String> {
        let session = Session::new();
        let mut module = session.parse(name, text)?;
        module.run_passes(&session.pipeline(&self.pipeline)?)?;
        Ok(module.print(false) + "\n")
    }
}
