//! Wide accesses in which an element may lie outside its vector.
//!
//! `(x + arange(4)) % 16` is 0, -15, -14, -13 where `x` is -16. The wide load takes the aligned vector that ends at the
//! last element, from -16 to -13. Then one comparison, made outside any loop that allows it, tells that the first
//! element is a stray, and a branch reads it again on its own. The branch comes as late as it can, so that it neither
//! splits the code around the load nor waits for it.

use super::Lowering;
use super::async_copy::copied_type;
use super::global::{pack, unpack, with_copies};
use crate::emit::{Emitter, MemoryFlags, Place, Register};
use crate::global_plan::GlobalOp;
use dotile_expr::{BinaryOp, Expr, Predicate};
use dotile_ir::{Kind, Op, Result, Type, Value};

/// One wide access.
pub(super) struct Vector {
    /// Its registers, in the order of memory.
    pub group: Vec<usize>,
    pub place: Place,
    strays: Vec<Stray>,
}

/// An element that is not proved to lie in its vector, under the vector's mask.
struct Stray {
    /// Its position in the vector.
    index: usize,
    /// The bytes from that position to its own address.
    distance: Expr,
    mask: Expr,
}

/// What a wide read has filled.
pub(super) enum Mend {
    Registers(Value),
    /// For each vector, its address in shared memory.
    SharedMemory(Vec<Expr>),
}

/// A read whose strays have yet to be read again.
pub(super) struct Unmended {
    filled: Mend,
    access: GlobalOp,
    vectors: Vec<Vector>,
}

impl Lowering<'_> {
    pub(super) fn vectors(&mut self, access: &GlobalOp, widest_bytes: u32) -> Result<Vec<Vector>> {
        let (plan, places) = (access.plan(self.alignment, widest_bytes)?, self.places(access)?);
        let (exprs, bytes) = (&mut self.emit.exprs, i64::from(copied_type(access).element_bytes()));
        let vector = |group: Vec<usize>| {
            if !plan.needs_check {
                return Vector { place: places[group[0]], group, strays: vec![] };
            }
            let last = places[group[group.len() - 1]];
            let place = Place { address: exprs.add_constant(last.address, bytes - bytes * group.len() as i64), ..last };
            let stray = |(index, &register): (usize, &usize)| {
                let (own, expected) = (places[register], exprs.add_constant(place.address, bytes * index as i64));
                (own != Place { address: expected, ..place }).then(|| Stray {
                    index,
                    distance: exprs.sub(own.address, expected),
                    mask: own.mask,
                })
            };
            Vector { strays: group.iter().enumerate().filter_map(stray).collect(), group, place }
        };
        Ok(plan.groups.into_iter().map(vector).collect())
    }

    /// Whether any element of this thread lies outside its vector, or has another mask.
    pub(super) fn any_strays<'v>(&mut self, vectors: impl IntoIterator<Item = &'v Vector>) -> Expr {
        let (exprs, mut tests) = (&mut self.emit.exprs, vec![]);
        for vector in vectors {
            for stray in &vector.strays {
                let zero = exprs.constant(exprs.bits(stray.distance), 0);
                tests.push(exprs.compare(Predicate::NotEqual, stray.distance, zero));
                tests.push(exprs.binary(BinaryOp::Xor, stray.mask, vector.place.mask));
            }
        }
        tests.sort_unstable_by_key(|&test| (exprs.facts(test).variance.scope, test));
        tests.dedup();
        tests.into_iter().fold(self.emit.exprs.boolean(false), |any, test| {
            let any = self.emit.exprs.binary(BinaryOp::Or, any, test);
            self.emit.bounded(any)
        })
    }

    pub(super) fn mend_later(&mut self, filled: Mend, access: GlobalOp, vectors: Vec<Vector>) {
        if vectors.iter().any(|vector| !vector.strays.is_empty()) {
            self.unmended.push(Unmended { filled, access, vectors });
        }
    }

    /// Mends the earlier reads, unless that can wait until after `op`.
    pub(super) fn mend_before(&mut self, op: Op) -> Result<()> {
        use Kind::*;
        let is_needed = |read: &Unmended| matches!(read.filled, Mend::Registers(tensor) if op.operands().any(|used| used == tensor));
        let leaves_memory_alone = || {
            op.region_count() == 0 && op.is_effect_free()
                || matches!(op.kind(), Load | BufferLoad | AsyncCopy | BufferLoadToLocal | AsyncCommit | LocalLoad)
                || matches!(op.kind(), SchedBarrier | SetPrio)
                || op.kind() == CallIntrinsic && op.result_count() > 0
        };
        if self.unmended.is_empty() || leaves_memory_alone() && !self.unmended.iter().any(is_needed) {
            return Ok(());
        }
        self.mend()
    }

    pub(super) fn mend(&mut self) -> Result<()> {
        let reads = std::mem::take(&mut self.unmended);
        let tensors = reads.iter().map(|read| match read.filled {
            Mend::Registers(tensor) => self.registers(tensor).to_vec(),
            Mend::SharedMemory(_) => vec![],
        });
        let mut tensors: Vec<Vec<Register>> = tensors.collect();
        self.read_again(&reads, &mut tensors)?;
        for (read, registers) in reads.iter().zip(tensors) {
            if let Mend::Registers(tensor) = read.filled {
                self.define(tensor, registers);
            }
        }
        Ok(())
    }

    /// The `registers` that `access` has just read, with their strays mended.
    pub(super) fn mended(
        &mut self,
        registers: Vec<Register>,
        access: GlobalOp,
        vectors: Vec<Vector>,
    ) -> Result<Vec<Register>> {
        let mut tensors = vec![registers];
        self.read_again(&[Unmended { filled: Mend::Registers(access.addresses), access, vectors }], &mut tensors)?;
        Ok(tensors.remove(0))
    }

    /// One branch for all of `reads`. `tensors` has the registers of each, and none for a copy.
    fn read_again(&mut self, reads: &[Unmended], tensors: &mut [Vec<Register>]) -> Result<()> {
        let strays = self.any_strays(reads.iter().flat_map(|read| &read.vectors));
        if self.emit.exprs.as_constant(strays) == Some(0) {
            return Ok(());
        }
        let others: Vec<_> = reads.iter().map(|read| self.others(&read.access)).collect();
        let types: Vec<_> = reads.iter().map(|read| self.emit.register_type(copied_type(&read.access))).collect();
        let (mut in_registers, mut in_memory) = (vec![], vec![]);
        for (number, read) in reads.iter().enumerate() {
            for (index, vector) in read.vectors.iter().enumerate().filter(|(_, vector)| !vector.strays.is_empty()) {
                match &read.filled {
                    Mend::Registers(_) => in_registers.push((number, vector)),
                    Mend::SharedMemory(addresses) => in_memory.push((number, vector, addresses[index])),
                }
            }
        }
        let packed =
            |&(number, vector): &(usize, &Vector)| pack(&mut self.emit, &tensors[number], &vector.group, types[number]);
        let before: Vec<Value> = in_registers.iter().map(packed).collect();
        // NVIDIA predicates the loads instead. A branch would make ptxas keep in registers all that is computed before it.
        let is_predicated = !self.emit.info.target.is_amd() && in_memory.is_empty();
        let always = self.emit.exprs.boolean(true);
        let (enters, reads_again) = if is_predicated { (always, strays) } else { (strays, always) };
        let after = self.emit.when(enters, &before, |emit| {
            let read = |emit: &mut Emitter, number: usize, vector| {
                read_strays(emit, &reads[number].access, vector, others[number].as_deref(), types[number], reads_again)
            };
            if !in_memory.is_empty() {
                emit.wait_for_copies();
            }
            for &(number, vector, address) in &in_memory {
                let elements = read(emit, number, vector);
                overwrite(emit, address, &elements);
            }
            let mended = in_registers.iter().zip(&before).map(|(&(number, vector), &old)| {
                let elements = read(emit, number, vector);
                replaced(emit, old, &elements, reads_again)
            });
            mended.collect()
        });
        for (&(number, vector), value) in in_registers.iter().zip(after) {
            let mended = unpack(&mut self.emit, value, types[number], vector.group.len());
            vector.group.iter().zip(mended).for_each(|(&register, mended)| tensors[number][register] = mended);
        }
        for (read, registers) in reads.iter().zip(tensors) {
            *registers =
                with_copies(read.access.addresses.ty(), &registers.iter().copied().map(Some).collect::<Vec<_>>())?;
        }
        Ok(())
    }
}

/// Each stray's position in the vector, and its value as memory holds it.
fn read_strays(
    emit: &mut Emitter,
    access: &GlobalOp,
    vector: &Vector,
    others: Option<&[Register]>,
    ty: Type,
    condition: Expr,
) -> Vec<(usize, Value)> {
    let stored = emit.stored_type(ty);
    // Symbols keep these addresses from being computed before a loop, where each would take a register.
    let start = match vector.place.buffer {
        Some(_) => emit.pinned(vector.place.address),
        None => {
            let pointer = emit.address(vector.place.address);
            emit.symbol(Register::Value(pointer), pointer.ty(), emit.unknown(pointer.ty(), true))
        }
    };
    let read = |stray: &Stray| {
        let moved = emit.pinned(stray.distance);
        let moved = emit.exprs.add_constant(moved, stray.index as i64 * i64::from(stored.element_bytes()));
        let mask = emit.exprs.binary(BinaryOp::And, stray.mask, condition);
        let place = Place { address: emit.exprs.add(start, moved), mask, ..vector.place };
        let other = others.map(|others| pack(emit, others, &vector.group[stray.index..=stray.index], ty));
        (stray.index, emit.read_global(place, stored, other, access.cache))
    };
    vector.strays.iter().map(read).collect()
}

fn replaced(emit: &mut Emitter, vector: Value, elements: &[(usize, Value)], condition: Expr) -> Value {
    let ty = elements[0].1.ty();
    let lanes = emit.bitcast(vector, ty.vector((Emitter::bytes_of(vector.ty()) / ty.element_bytes()) as usize));
    let lanes = elements.iter().fold(lanes, |lanes, &(index, element)| {
        let index = emit.i32(index as i64);
        let old = Register::Value(emit.op("llvm.extractelement", &[lanes, index], ty));
        let chosen = emit.select(condition, Register::Value(element), old, ty);
        let operands = [lanes, emit.scalar(chosen, ty), index];
        emit.op("llvm.insertelement", &operands, lanes.ty())
    });
    emit.bitcast(lanes, vector.ty())
}

fn overwrite(emit: &mut Emitter, vector: Expr, elements: &[(usize, Value)]) {
    for &(index, element) in elements {
        let address = emit.exprs.add_constant(vector, index as i64 * i64::from(element.ty().element_bytes()));
        let pointer = emit.address(address);
        emit.store(pointer, element, MemoryFlags::default());
    }
}
