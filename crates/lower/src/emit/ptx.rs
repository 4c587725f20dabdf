//! NVIDIA's accesses with a predicate or a cache hint, which LLVM has no intrinsic for.

use super::{Emitter, Key, Register};
use crate::global_plan::Cache;
use dotile_expr::Expr;
use dotile_ir::ops::{CacheModifier, EvictionPolicy};
use dotile_ir::{OpSpec, Type, Value};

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
    match ty.int_bits() {
        Some(1) => "b",
        Some(16) => "h",
        Some(32) => "r",
        None if ty == ty.context().llvm_pointer_type(super::SHARED) => "r",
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
