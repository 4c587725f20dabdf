//! Atomic instructions. All are relaxed: fences around them give the order.

use super::Emitter;
use dotile_ir::ops::{MemoryScope, RmwKind};
use dotile_ir::{OpSpec, Type, Value};

const MONOTONIC: i64 = 2;

impl Emitter {
    /// LLVM's name for the scope.
    pub fn sync_scope(&self, scope: MemoryScope) -> &'static str {
        match (scope, self.info.target.is_amd()) {
            (MemoryScope::Cta, true) => "workgroup",
            (MemoryScope::Cta, false) => "block",
            (MemoryScope::Gpu, true) => "agent",
            (MemoryScope::Gpu, false) => "device",
            (MemoryScope::Sys, _) => "",
        }
    }

    pub fn atomic_update(&mut self, kind: RmwKind, pointer: Value, value: Value, scope: MemoryScope) -> Value {
        use RmwKind::*;
        let code = match kind {
            Exch => 0,
            Add => 1,
            And => 3,
            Or => 5,
            Xor => 6,
            Max => 7,
            Min => 8,
            Umax => 9,
            Umin => 10,
            Fadd => 11,
        };
        let spec = self.atomic("llvm.atomicrmw", "ordering", value.ty(), scope).attr("bin_op", self.context.i64(code));
        self.builder.value(spec.operands(&[pointer, value]).result(value.ty()))
    }

    /// Compares and swaps integers, and returns what was there.
    pub fn atomic_swap_if(&mut self, pointer: Value, expected: Value, value: Value, scope: MemoryScope) -> Value {
        let ty = value.ty();
        let spec = self.atomic("llvm.cmpxchg", "success_ordering", ty, scope);
        let spec = spec.attr("failure_ordering", self.context.i64(MONOTONIC)).operands(&[pointer, expected, value]);
        let pair = self.builder.value(spec.result(self.context.llvm_struct_type(&[ty, self.context.int_type(1)])));
        self.extract_field(pair, 0, ty)
    }

    pub fn atomic_load(&mut self, pointer: Value, ty: Type, scope: MemoryScope) -> Value {
        let spec = self.atomic("llvm.load", "ordering", ty, scope);
        self.builder.value(spec.operands(&[pointer]).result(ty))
    }

    pub fn atomic_store(&mut self, pointer: Value, value: Value, scope: MemoryScope) {
        let spec = self.atomic("llvm.store", "ordering", value.ty(), scope);
        self.builder.create(spec.operands(&[value, pointer]));
    }

    fn atomic(&self, name: &'static str, ordering: &str, ty: Type, scope: MemoryScope) -> OpSpec {
        OpSpec::named(name)
            .attr(ordering, self.context.i64(MONOTONIC))
            .attr("syncscope", self.context.string(self.sync_scope(scope)))
            .attr("alignment", self.context.i64(Self::bytes_of(ty).into()))
    }
}
