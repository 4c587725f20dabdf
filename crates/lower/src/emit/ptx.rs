//! NVIDIA's accesses with a predicate, a cache hint, or an order and a scope, which LLVM does not express.

use super::{Emitter, Key, Register};
use crate::global_plan::{AtomicKind, Cache};
use dotile_expr::Expr;
use dotile_ir::ops::{CacheModifier, EvictionPolicy, MemoryOrder, MemoryScope, RmwKind};
use dotile_ir::{OpSpec, Type, Value};
use dotile_target::Scalar;

/// One instruction of inline assembly, whose operands are numbered as they are added.
#[derive(Default)]
struct Assembly {
    outputs: Vec<Type>,
    inputs: Vec<Value>,
    constraints: Vec<String>,
}

impl Assembly {
    /// All outputs must come before any input.
    fn output(&mut self, ty: Type) -> String {
        self.outputs.push(ty);
        self.named(format!("={}", register_class(ty)))
    }

    fn input(&mut self, value: Value) -> String {
        self.inputs.push(value);
        self.named(register_class(value.ty()).into())
    }

    /// Gives an output its value for when the instruction is skipped.
    fn preset(&mut self, output: usize, value: Value) {
        self.inputs.push(value);
        self.named(output.to_string());
    }

    fn named(&mut self, constraint: String) -> String {
        self.constraints.push(constraint);
        format!("${}", self.constraints.len() - 1)
    }

    fn finish(self, emit: &mut Emitter, text: &str, has_effects: bool) -> Vec<Value> {
        let context = emit.context;
        let spec = OpSpec::named("llvm.inline_asm").attr("asm_string", context.string(text));
        let spec = spec.attr("constraints", context.string(&self.constraints.join(","))).operands(&self.inputs);
        let spec = if has_effects { spec.attr("has_side_effects", context.unit()) } else { spec };
        if self.outputs.len() < 2 {
            return emit.builder.create(spec.results(&self.outputs)).results().collect();
        }
        let all = emit.builder.value(spec.result(context.llvm_struct_type(&self.outputs)));
        self.outputs.iter().enumerate().map(|(index, &ty)| emit.extract_field(all, index, ty)).collect()
    }
}

fn register_class(ty: Type) -> &'static str {
    match (ty.as_scalar(), ty.scalar().map(|_| Emitter::bytes_of(ty))) {
        (Some(Scalar::I1), _) => "b",
        (Some(Scalar::F32), _) => "f",
        (Some(Scalar::F64), _) => "d",
        (_, Some(2)) => "h",
        (_, Some(4)) => "r",
        _ if ty == ty.context().llvm_pointer_type(super::SHARED) => "r",
        _ => "l",
    }
}

/// The end of the name of an instruction that moves `bytes`.
fn size_suffix(bytes: u32) -> String {
    if bytes > 4 { format!(".v{}.b32", bytes / 4) } else { format!(".b{}", 8 * bytes) }
}

fn eviction_name(eviction: EvictionPolicy) -> Option<&'static str> {
    match eviction {
        EvictionPolicy::EvictNormal => None,
        EvictionPolicy::EvictFirst => Some("evict_first"),
        EvictionPolicy::EvictLast => Some("evict_last"),
    }
}

impl Emitter {
    /// `ld.global`. Where `mask` is clear, the result is `other`, or else zero.
    pub(super) fn ptx_load(
        &mut self,
        pointer: Value,
        mask: Option<Expr>,
        ty: Type,
        other: Option<Value>,
        cache: Cache,
    ) -> Value {
        let (bytes, mut assembly) = (Self::bytes_of(ty), Assembly::default());
        let (word, count) = (self.context.int_type(8 * bytes.clamp(2, 4)), bytes.div_ceil(4) as usize);
        let targets: Vec<String> = (0..count).map(|_| assembly.output(word)).collect();
        let address = assembly.input(pointer);
        let (hints, policy) = self.cache_qualifiers(cache, false, &mut assembly);
        let mut guard = String::new();
        if let Some(mask) = mask {
            guard = format!("@{} ", assembly.input(self.integer(mask)));
            let presets = other.map_or(vec![self.number(word, 0); count], |other| self.ptx_words(other));
            presets.into_iter().enumerate().for_each(|(output, preset)| assembly.preset(output, preset));
        }
        let text = format!("{guard}ld{hints}{} {{{}}}, [{address}]{policy};", size_suffix(bytes), targets.join(", "));
        let words: Vec<Register> = assembly.finish(self, &text, true).into_iter().map(Register::Value).collect();
        let loaded = self.vector(&words, word);
        let loaded = if bytes == 1 { self.op("llvm.trunc", &[loaded], self.context.int_type(8)) } else { loaded };
        self.bitcast(loaded, ty)
    }

    /// `st.global`.
    pub(super) fn ptx_store(&mut self, pointer: Value, value: Value, cache: Cache) {
        let mut assembly = Assembly::default();
        let address = assembly.input(pointer);
        let sources: Vec<String> = self.ptx_words(value).into_iter().map(|word| assembly.input(word)).collect();
        let (hints, policy) = self.cache_qualifiers(cache, true, &mut assembly);
        let size = size_suffix(Self::bytes_of(value.ty()));
        assembly.finish(self, &format!("st{hints}{size} [{address}], {{{}}}{policy};", sources.join(", ")), true);
    }

    /// `cp.async` of `bytes`. If `read` is given, only that many are read, and the others are filled with zeros.
    pub fn ptx_copy(&mut self, to: Value, from: Value, bytes: u32, read: Option<Value>, cache: Cache) {
        // Only the widest copy can pass by the L1 cache.
        let level = if bytes == 16 && cache.modifier != CacheModifier::Ca { "cg" } else { "ca" };
        let Some(policy) = self.l2_policy(cache.eviction) else {
            let name = format!("llvm.nvvm.cp.async.{level}.shared.global.{bytes}{}", read.map_or("", |_| ".s"));
            return self.call_void(&name, &[&[to, from], read.as_slice()].concat());
        };
        let (mut assembly, read) = (Assembly::default(), read.unwrap_or_else(|| self.i32(bytes.into())));
        let [to, from, read, policy] = [to, from, read, policy].map(|operand| assembly.input(operand));
        let text =
            format!("cp.async.{level}.shared.global.L2::cache_hint [{to}], [{from}], {bytes}, {read}, {policy};");
        assembly.finish(self, &text, true);
    }

    /// `atom.global` on a `ty` of four or more bytes, or a float. `operands` are the value, and what a swap expects.
    pub fn ptx_atomic(
        &mut self,
        kind: AtomicKind,
        (order, scope): (MemoryOrder, MemoryScope),
        pointer: Value,
        operands: &[Value],
        ty: Type,
    ) -> Value {
        use RmwKind::*;
        let (element, bits) = (ty.element(), 8 * ty.element_bytes());
        // A vector travels in words, with narrow floats in pairs.
        let piece = element.vector(ty.vector_length().map_or(1, |_| (32 / bits) as usize));
        let count = (Self::bytes_of(ty) / Self::bytes_of(piece)) as usize;
        let vector = if count > 1 { format!(".v{count}") } else { String::new() };
        let (name, suffix) = match kind {
            AtomicKind::Load => ("ld", format!("b{bits}")),
            AtomicKind::Store => ("st", format!("b{bits}")),
            AtomicKind::CompareAndSwap => ("atom", format!("cas.b{bits}")),
            AtomicKind::Update(update) => (
                "atom",
                match update {
                    Fadd if bits == 16 => {
                        format!("add.noftz{vector}.{element}{}", if piece == element { "" } else { "x2" })
                    }
                    Fadd => format!("add{vector}.{element}"),
                    Add => format!("add.u{bits}"),
                    And => format!("and.b{bits}"),
                    Or => format!("or.b{bits}"),
                    Xor => format!("xor.b{bits}"),
                    Exch => format!("exch.b{bits}"),
                    Max => format!("max.s{bits}"),
                    Min => format!("min.s{bits}"),
                    Umax => format!("max.u{bits}"),
                    Umin => format!("min.u{bits}"),
                },
            ),
        };
        let order = match (order, name) {
            (MemoryOrder::Relaxed, _) | (MemoryOrder::Release, "ld") | (MemoryOrder::Acquire, "st") => "relaxed",
            (MemoryOrder::Acquire, _) | (_, "ld") => "acquire",
            (MemoryOrder::Release, _) | (_, "st") => "release",
            (MemoryOrder::AcqRel, _) => "acq_rel",
        };
        let scope = match scope {
            MemoryScope::Cta => "cta",
            MemoryScope::Gpu => "gpu",
            MemoryScope::Sys => "sys",
        };
        let listed = |names: Vec<String>| if count > 1 { format!("{{{}}}", names.join(", ")) } else { names.concat() };
        let mut assembly = Assembly::default();
        let mut texts =
            Vec::from_iter((name != "st").then(|| listed((0..count).map(|_| assembly.output(piece)).collect())));
        texts.push(format!("[{}]", assembly.input(pointer)));
        for &operand in operands.iter().rev() {
            let lanes = self.unpacked(operand, element, ty.vector_length().unwrap_or(1));
            let pieces = lanes.chunks(lanes.len() / count).map(|lanes| assembly.input(self.vector(lanes, element)));
            texts.push(listed(pieces.collect()));
        }
        let olds =
            assembly.finish(self, &format!("{name}.{order}.{scope}.global.{suffix} {};", texts.join(", ")), true);
        let olds: Vec<Register> =
            olds.into_iter().flat_map(|old| self.unpacked(old, element, piece.vector_length().unwrap_or(1))).collect();
        if olds.is_empty() { operands[0] } else { self.vector(&olds, element) }
    }

    /// What follows `ld` or `st` in the instruction's name, and what follows its operands.
    fn cache_qualifiers(&mut self, cache: Cache, is_store: bool, assembly: &mut Assembly) -> (String, String) {
        use CacheModifier::*;
        if cache.is_volatile {
            return (".volatile.global".into(), String::new());
        }
        // PTX takes a cache operator or a priority in the L1 cache, but not both.
        let first_level = match (cache.modifier, is_store) {
            (Ca, false) => ".ca".into(),
            (Cv, false) => ".cv".into(),
            (Wb, true) => ".wb".into(),
            (Wt, true) => ".wt".into(),
            (Cg, _) => ".cg".into(),
            (Cs, _) => ".cs".into(),
            _ => eviction_name(cache.eviction).map(|name| format!(".L1::{name}")).unwrap_or_default(),
        };
        match self.l2_policy(cache.eviction) {
            Some(policy) => (format!(".global{first_level}.L2::cache_hint"), format!(", {}", assembly.input(policy))),
            Option::None => (format!(".global{first_level}"), String::new()),
        }
    }

    fn l2_policy(&mut self, eviction: EvictionPolicy) -> Option<Value> {
        let name = eviction_name(eviction)?;
        Some(self.hoisted(0, Key::Policy(name), |emit| {
            let mut assembly = Assembly::default();
            let policy = assembly.output(emit.context.int_type(64));
            assembly.finish(emit, &format!("createpolicy.fractional.L2::{name}.b64 {policy}, 1.0;"), false)[0]
        }))
    }

    /// The bits of `value` in PTX's registers, of which the narrowest has 16 bits.
    fn ptx_words(&mut self, value: Value) -> Vec<Value> {
        let bytes = Self::bytes_of(value.ty());
        let words = self.bitcast(value, self.words(bytes));
        if bytes == 1 {
            return vec![self.op("llvm.zext", &[words], self.context.int_type(16))];
        }
        let word = words.ty().element();
        self.unpacked(words, word, bytes.div_ceil(4) as usize).into_iter().map(|lane| self.scalar(lane, word)).collect()
    }
}
