//! Atomic accesses to global memory. Of the threads that hold an element, only the first makes the access.

use super::collective::Table;
use super::floats::evaluate;
use super::global::with_copies;
use super::{Lowering, register_count};
use crate::analysis::AccessPlan;
use crate::emit::{Emitter, Register};
use crate::global_plan::{Atomic, AtomicKind};
use dotile_expr::{BinaryOp, Expr, Predicate};
use dotile_ir::ops::{MemoryOrder, MemoryScope, RmwKind};
use dotile_ir::{Error, ModuleInfo, Op, Result, Type, Value};
use dotile_layout::{Distributed, Shape};
use dotile_target::{Scalar, Target};

impl Lowering<'_> {
    pub(super) fn atomic(&mut self, op: Op, atomic: &Atomic) -> Result<()> {
        let data = atomic.access.value.unwrap_or_else(|| op.result(0));
        register_count(data.ty())?;
        if let Some(scalar) = data.ty().scalar().filter(|&scalar| scalar.is_fp8() || scalar == Scalar::I1)
            && matches!(atomic.kind, AtomicKind::Update(kind) if kind != RmwKind::Exch)
        {
            return Err(Error::unsupported(format!("computes in {scalar}, which atomics can only exchange")));
        }
        // The order holds for the accesses of the whole workgroup, whichever thread makes the atomic one.
        let target = self.emit.info.target;
        let plan = atomic.access.plan(self.alignment, atomic.widest_bytes(target))?;
        // One instruction of PTX carries its own order, and then only the threads that make it wait for memory.
        let orders_itself = plan.groups.len() == 1 && has_ptx_instruction(atomic, self.type_of(data), target);
        let scope = self.emit.sync_scope(atomic.scope);
        if atomic.releases() {
            self.emit.barrier(true);
        }
        if atomic.releases() && !orders_itself {
            self.emit.fence(scope, false);
            // LLVM 22 does not wait for the fence's write-back, so the flag could pass its data (llvm-project#178316).
            if target.is_amd() && atomic.scope != MemoryScope::Cta {
                self.emit.wait_for_memory(0);
            }
        }
        let order = if orders_itself { atomic.order } else { MemoryOrder::Relaxed };
        let before = self.access_atomically(&Atomic { order, ..*atomic }, &plan, data)?;
        if atomic.acquires() && !orders_itself {
            self.emit.fence(scope, true);
        }
        if atomic.acquires() {
            self.emit.barrier(true);
        }
        op.results().filter(|result| !result.is_unused()).try_for_each(|result| self.deliver(op, result, &before))
    }

    /// Returns what memory held, in the threads that made the accesses.
    fn access_atomically(&mut self, atomic: &Atomic, plan: &AccessPlan, data: Value) -> Result<Vec<Register>> {
        let own = self.type_of(data);
        let (stored, is_sum) = (self.emit.stored_type(own), atomic.kind == AtomicKind::Update(RmwKind::Fadd));
        let places = self.places(&atomic.access)?;
        let width = plan.groups[0].len();
        let ty = if is_sum { own.vector(width) } else { self.emit.context.int_type(8 * own.element_bytes()) };
        let inputs = atomic.access.value.into_iter().chain(atomic.expected);
        let inputs: Vec<_> = inputs.map(|input| self.emit.stored_from(&self.registers(input), own)).collect();
        let operands = |emit: &mut Emitter, group: &[usize]| -> Vec<Value> {
            let pick = |input: &Vec<Register>| group.iter().map(|&register| input[register]).collect::<Vec<_>>();
            inputs.iter().map(|input| emit.packed(&pick(input), stored, ty)).collect()
        };

        let (is_first, mut olds) = (self.holds_first_copy(data)?, vec![]);
        if let (Some(buffer), Some(name)) = (places[0].buffer, buffer_instruction(atomic, ty, self.emit.info)) {
            for group in &plan.groups {
                let mask = self.emit.exprs.binary(BinaryOp::And, places[group[0]].mask, is_first);
                let mut arguments = operands(&mut self.emit, group);
                arguments.extend(self.emit.buffer_operands(buffer, places[group[0]].address, mask));
                arguments.push(self.emit.i32(0));
                olds.push(self.emit.call(&format!("llvm.amdgcn.raw.ptr.buffer.atomic.{name}"), &arguments, ty));
            }
        } else {
            let place = |group: &Vec<usize>| {
                let mask = self.emit.exprs.binary(BinaryOp::And, places[group[0]].mask, is_first);
                let address = places[group[0]].address;
                places[0].buffer.map_or((address, mask), |buffer| in_buffer(&mut self.emit, buffer, address, mask))
            };
            let accesses: Vec<_> = plan.groups.iter().map(place).zip(&plan.groups).collect();
            // Neighbouring accesses under one mask share a branch.
            for run in accesses.chunk_by(|a, b| a.0.1 == b.0.1) {
                let pointers: Vec<Value> = run.iter().map(|&((address, _), _)| self.emit.address(address)).collect();
                let zeros = vec![self.emit.number(ty, 0); run.len()];
                olds.extend(self.emit.when(run[0].0.1, &zeros, |emit| {
                    let access = |((_, group), pointer): (&(_, &Vec<usize>), Value)| {
                        let operands = operands(emit, group);
                        through_pointer(emit, atomic, pointer, &operands, ty)
                    };
                    run.iter().zip(pointers).map(access).collect()
                }));
            }
        }

        let mut before = vec![None; register_count(data.ty())?];
        for (group, old) in plan.groups.iter().zip(olds) {
            let old = self.emit.unpacked(old, stored, width);
            group.iter().zip(self.emit.stored_as(&old, own)).for_each(|(&register, old)| before[register] = Some(old));
        }
        with_copies(data.ty(), &before)
    }

    /// Defines `result` in every thread, from what the first holder of each element has.
    fn deliver(&mut self, op: Op, result: Value, registers: &[Register]) -> Result<()> {
        let (table, ty) = (Table(vec![(registers.to_vec(), self.type_of(result))]), result.ty());
        let layout = if ty.is_tensor() { Distributed::clone(&*ty.layout()?) } else { self.scalar_layout()? };
        let Table(mut columns) = if self.lds.buffer(op).is_some() {
            let is_first = self.holds_first_copy(result)?;
            self.share(op, &table, [&layout; 2], is_first)?
        } else {
            self.of_first_lane(&table, layout.copy_bits().1)
        };
        let (registers, own) = columns.remove(0);
        if !ty.is_tensor() {
            let value = self.emit.scalar(registers[0], own);
            return self.receive(result, &[value]);
        }
        self.define(result, registers);
        Ok(())
    }

    fn scalar_layout(&self) -> Result<Distributed> {
        let (lanes, threads) = (self.emit.info.target.wave_size(), self.emit.info.threads());
        let [lane, warp] = [lanes, threads / lanes].map(|count| vec![0; count.ilog2() as usize]);
        Ok(Distributed { shape: Shape::new(&[1])?, register: vec![], lane, warp })
    }
}

/// PTX lacks the updates of narrow integers, which LLVM makes from swaps.
fn has_ptx_instruction(atomic: &Atomic, ty: Type, target: Target) -> bool {
    !target.is_amd() && (ty.element_bytes() >= 4 || atomic.kind == AtomicKind::Update(RmwKind::Fadd))
}

/// The buffer instruction that makes this access to values of type `ty`, if the target has one.
fn buffer_instruction(atomic: &Atomic, ty: Type, info: ModuleInfo) -> Option<&'static str> {
    use RmwKind::*;
    let is_known = Emitter::bytes_of(ty) >= 4 && (ty.scalar() != Some(Scalar::BF16) || info.target == Target::Gfx950);
    let is_allowed = atomic.kind != AtomicKind::Update(Fadd) || info.allows_float_atomics();
    (is_known && is_allowed && atomic.scope != MemoryScope::Sys).then_some(match atomic.kind {
        AtomicKind::Update(And) => "and",
        AtomicKind::Update(Or) => "or",
        AtomicKind::Update(Xor) => "xor",
        AtomicKind::Update(Add) => "add",
        AtomicKind::Update(Fadd) => "fadd",
        AtomicKind::Update(Max) => "smax",
        AtomicKind::Update(Min) => "smin",
        AtomicKind::Update(Umax) => "umax",
        AtomicKind::Update(Umin) => "umin",
        AtomicKind::Update(Exch) => "swap",
        AtomicKind::CompareAndSwap => "cmpswap",
        AtomicKind::Load | AtomicKind::Store => return None,
    })
}

/// The address and the mask with which a pointer does what a buffer instruction would.
fn in_buffer(emit: &mut Emitter, buffer: Expr, offset: Expr, mask: Expr) -> (Expr, Expr) {
    let exprs = &mut emit.exprs;
    let (zero, wide) = (exprs.constant(32, 0), exprs.cast_unsigned(offset, 64));
    let is_in_range = exprs.compare(Predicate::LessOrEqual, zero, offset);
    (exprs.add(buffer, wide), exprs.binary(BinaryOp::And, mask, is_in_range))
}

/// `operands` are the value, if any, and then what a swap expects.
fn through_pointer(emit: &mut Emitter, atomic: &Atomic, pointer: Value, operands: &[Value], ty: Type) -> Value {
    let scope = atomic.scope;
    if has_ptx_instruction(atomic, ty, emit.info.target) {
        // A loop that polls by adding 0 only has to read.
        let polls = atomic.kind == AtomicKind::Update(RmwKind::Add)
            && !atomic.releases()
            && atomic.access.value.is_some_and(Value::is_constant_zero);
        let (kind, operands) = if polls { (AtomicKind::Load, &[][..]) } else { (atomic.kind, operands) };
        return emit.ptx_atomic(kind, (atomic.order, scope), pointer, operands, ty);
    }
    match atomic.kind {
        // LLVM gives NVIDIA's updates the scope of the GPU whatever they ask for, but keeps that of a swap.
        AtomicKind::Update(kind) if scope == MemoryScope::Sys && !emit.info.target.is_amd() => {
            update_by_swapping(emit, kind, pointer, operands[0], scope)
        }
        AtomicKind::Update(kind) => emit.atomic_update(kind, pointer, operands[0], scope),
        AtomicKind::CompareAndSwap => emit.atomic_swap_if(pointer, operands[1], operands[0], scope),
        AtomicKind::Load => emit.atomic_load(pointer, ty, scope),
        AtomicKind::Store => {
            emit.atomic_store(pointer, operands[0], scope);
            operands[0]
        }
    }
}

fn update_by_swapping(emit: &mut Emitter, kind: RmwKind, pointer: Value, value: Value, scope: MemoryScope) -> Value {
    use RmwKind::*;
    let guess = emit.atomic_load(pointer, value.ty(), scope);
    evaluate(emit, &[guess, value], |operands| {
        let (guess, value) = (operands[0], operands[1]);
        guess.repeat_while(guess.literal(Scalar::I1, -1), |old| {
            let new = match kind {
                And => old & value,
                Or => old | value,
                Xor => old ^ value,
                Add | Fadd => old + value,
                Max => old.max(value),
                Min => old.min(value),
                Umax => old.unless(value.gt(old), value),
                Umin => old.unless(value.lt(old), value),
                Exch => value,
            };
            let [expected, new] = [old.bits(), new.bits()];
            let found = old.emitted(|emit| emit.atomic_swap_if(pointer, expected.value, new.value, scope));
            (old.emitted(|emit| emit.bitcast(found.value, old.value.ty())), found.ne(expected))
        })
    })
}
