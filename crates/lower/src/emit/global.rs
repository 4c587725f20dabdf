//! One load or store of global memory.

use super::{Emitter, MemoryFlags};
use crate::global_plan::{Cache, GlobalOp};
use dotile_expr::{BinaryOp, Expr, Node};
use dotile_ir::ops::{CacheModifier, EvictionPolicy};
use dotile_ir::{Type, Value};
use dotile_target::Target;

/// A buffer offset that is out of range, so that nothing is read or written.
const NOWHERE: i64 = i32::MIN as i64;

/// Where an access goes, and whether it does.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Place {
    /// The buffer's address, if `address` is a byte offset from it.
    pub buffer: Option<Expr>,
    pub address: Expr,
    pub mask: Expr,
}

impl Emitter {
    /// Reads a value of type `ty`. Where the mask is clear it is `other`, or else zero.
    pub fn read_global(&mut self, place: Place, ty: Type, other: Option<Value>, cache: Cache) -> Value {
        let is_masked = self.exprs.as_constant(place.mask) != Some(-1);
        let value = match place.buffer {
            Some(buffer) => {
                let place = self.buffer_operands(buffer, place.address, place.mask);
                let operands = [&place[..], &[self.cache_bits(cache, false)]].concat();
                let loaded = self.call("llvm.amdgcn.raw.ptr.buffer.load", &operands, self.words(Self::bytes_of(ty)));
                self.load_in_flight(loaded);
                self.bitcast(loaded, ty)
            }
            None if !self.info.target.is_amd() && (is_masked || cache != Cache::DEFAULT) => {
                let pointer = self.address(place.address);
                return self.ptx_load(pointer, is_masked.then_some(place.mask), ty, other, cache);
            }
            None => {
                let pointer = self.pointer_or_zeros(place.address, place.mask);
                self.load(pointer, ty, flags(cache, false))
            }
        };
        other.filter(|_| is_masked).map_or(value, |other| {
            let operands = [self.integer(place.mask), value, other];
            self.arithmetic("llvm.select", &operands)
        })
    }

    /// Makes a store at each place. `value` gives the data for the store with that index.
    pub fn write_global(&mut self, places: &[Place], cache: Cache, mut value: impl FnMut(&mut Self, usize) -> Value) {
        let numbered: Vec<(usize, Place)> = places.iter().copied().enumerate().collect();
        // Neighbouring stores under one mask share a branch.
        for run in numbered.chunk_by(|a, b| a.1.mask == b.1.mask) {
            let Some(buffer) = run[0].1.buffer else {
                // Made outside the branch, so that the next ones can share their parts.
                let pointers: Vec<Value> = run.iter().map(|(_, place)| self.address(place.address)).collect();
                self.only_if(run[0].1.mask, |emit| {
                    for (&(index, _), pointer) in run.iter().zip(pointers) {
                        let data = value(emit, index);
                        if emit.info.target.is_amd() || cache == Cache::DEFAULT {
                            emit.store(pointer, data, flags(cache, true));
                        } else {
                            emit.ptx_store(pointer, data, cache);
                        }
                    }
                });
                continue;
            };
            for &(index, place) in run {
                let data = value(self, index);
                let data = self.bitcast(data, self.words(Self::bytes_of(data.ty())));
                let place = self.buffer_operands(buffer, place.address, place.mask);
                let operands = [&[data][..], &place, &[self.cache_bits(cache, true)]].concat();
                self.call_void("llvm.amdgcn.raw.ptr.buffer.store", &operands);
            }
        }
    }

    /// The descriptor, the thread's offset and the scalar offset for one register's buffer access.
    pub fn buffer_operands(&mut self, buffer: Expr, offset: Expr, mask: Expr) -> [Value; 3] {
        let (rest, constant) = self.exprs.split_constant(offset);
        // The range check sees the sum with the instruction's offset field, which leaves NOWHERE out of range too.
        let field = constant & 0xFFF & ((1i64 << self.exprs.facts(rest).trailing_zeros().min(12)) - 1);
        let (offset, nowhere) = (self.exprs.add_constant(offset, -field), self.exprs.constant(32, NOWHERE));
        let offset = self.masked(mask, offset, nowhere);
        let offset = self.ahead(offset);
        let operands = [self.integer(offset), self.i32(field)];
        let offset = if field == 0 { operands[0] } else { self.arithmetic("llvm.add", &operands) };
        [self.buffer_resource(buffer), offset, self.i32(0)]
    }

    /// `mask ? offset : nowhere`, with a part of the mask that is as steady as the offset applied outside the loop.
    fn masked(&mut self, mask: Expr, offset: Expr, nowhere: Expr) -> Expr {
        let exprs = &mut self.exprs;
        let scope = |expr: Expr| exprs.facts(expr).variance.scope;
        if let Node::Binary(BinaryOp::And, x, y) = *exprs.node(mask) {
            let (steady, changing) = if scope(x) < scope(y) { (x, y) } else { (y, x) };
            if scope(steady).max(scope(offset)) < scope(changing) {
                let offset = exprs.select(steady, offset, nowhere);
                return exprs.select(changing, offset, nowhere);
            }
        }
        exprs.select(mask, offset, nowhere)
    }

    /// A pointer to `address` where the mask is set, and elsewhere to zeros, so that no branch is needed.
    pub fn pointer_or_zeros(&mut self, address: Expr, mask: Expr) -> Value {
        if self.exprs.as_constant(mask) == Some(-1) {
            return self.address(address);
        }
        // Accesses that differ by a small constant share the selection. The constant must keep the zeros aligned.
        let constant = self.exprs.split_constant(address).1;
        let field = constant.max(0) & i64::from(Self::ZEROS_BYTES - GlobalOp::WIDEST_BYTES);
        let rest = self.exprs.add_constant(address, -field);
        let operands = [self.integer(mask), self.address(rest), self.zeros()];
        let pointer = self.arithmetic("llvm.select", &operands);
        if field == 0 { pointer } else { self.offset_pointer(pointer, Err(field as i32)) }
    }

    /// The last operand of a buffer instruction: `sc0` (`glc`) is 1, `nt` (`slc`) is 2, and `sc1`, which gfx90a lacks, 16.
    pub fn cache_bits(&mut self, cache: Cache, is_store: bool) -> Value {
        let coherent = if self.info.target == Target::Gfx90a { 1 } else { 17 };
        let flags = flags(cache, is_store);
        self.i32(if flags.volatile { coherent } else { 0 } | if flags.nontemporal { 2 } else { 0 })
    }
}

/// AMD's caches take two hints: to bypass them, and to drop a line soon. They keep every other line as long as they can,
/// which is what `evict_last` asks.
fn flags(cache: Cache, is_store: bool) -> MemoryFlags {
    let nontemporal = cache.modifier == CacheModifier::Cs
        || cache.modifier == CacheModifier::Cg && !is_store
        || cache.eviction == EvictionPolicy::EvictFirst;
    MemoryFlags { volatile: cache.bypasses(), nontemporal }
}
