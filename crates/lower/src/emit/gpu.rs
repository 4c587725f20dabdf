//! What each kind of GPU calls its thread numbers, barriers and shuffles.

use super::{Emitter, Key, MemoryFlags, Register};
use dotile_expr::{BinaryOp, Expr, Facts, Variance};
use dotile_ir::{OpSpec, Type, Value};

/// Address spaces, which AMD and NVIDIA number alike.
pub(crate) const GLOBAL: u32 = 1;
pub(crate) const SHARED: u32 = 3;
const CONSTANT: u32 = 4;
const BUFFER_RESOURCE: u32 = 8;

/// `s_waitcnt lgkmcnt(0)`, with the other counters at their greatest.
const WAIT_FOR_LDS: i64 = 0xC07F;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Need {
    SharedMemory,
    /// Zeros for masked-off lanes to read.
    Zeros,
    /// A constant array of 64-bit words, and its name.
    Table(&'static str, &'static [u64]),
    ProgramId(usize),
    GridSize,
    /// Copies from global memory straight into LDS.
    DirectCopies,
}

impl Emitter {
    pub const SHARED_MEMORY: &str = "global_smem";
    pub const ZEROS: &str = "dotile_zeros";
    pub const TWO_OVER_PI: &str = "dotile_two_over_pi";
    /// Enough for the widest access at the greatest offset that an instruction can add.
    pub const ZEROS_BYTES: u32 = 4096;

    /// The thread's number in its workgroup.
    pub fn thread_id(&mut self) -> Expr {
        let name =
            if self.info.target.is_amd() { "llvm.amdgcn.workitem.id.x" } else { "llvm.nvvm.read.ptx.sreg.tid.x" };
        let facts = Facts::between(32, 0, i64::from(self.info.threads()) - 1);
        self.special_register(name, facts.varying(Variance { scope: 0, per_thread: true }))
    }

    /// The thread's number again, as a value that LLVM cannot tell to be the same.
    pub fn hidden_thread_id(&mut self) -> Expr {
        let thread = self.thread_id();
        let (value, facts) = (self.integer(thread), self.exprs.facts(thread).varying(self.variance(true)));
        let hidden = self.opaque(value);
        // The mask gives LLVM the range back.
        let all = self.i32(facts.ones as i64);
        let bounded = self.arithmetic("llvm.and", &[hidden, all]);
        self.symbol(Register::Value(bounded), value.ty(), facts)
    }

    pub fn program_id(&mut self, axis: usize) -> Expr {
        self.needs.insert(Need::ProgramId(axis));
        let amd = ["llvm.amdgcn.workgroup.id.x", "llvm.amdgcn.workgroup.id.y", "llvm.amdgcn.workgroup.id.z"];
        let nvidia =
            ["llvm.nvvm.read.ptx.sreg.ctaid.x", "llvm.nvvm.read.ptx.sreg.ctaid.y", "llvm.nvvm.read.ptx.sreg.ctaid.z"];
        let name = if self.info.target.is_amd() { amd[axis] } else { nvidia[axis] };
        self.special_register(name, Facts::between(32, 0, (i32::MAX - 1).into()))
    }

    pub fn grid_size(&mut self, axis: usize) -> Expr {
        let name = [
            "llvm.nvvm.read.ptx.sreg.nctaid.x",
            "llvm.nvvm.read.ptx.sreg.nctaid.y",
            "llvm.nvvm.read.ptx.sreg.nctaid.z",
        ][axis];
        let facts = Facts::between(32, 1, i32::MAX.into());
        if !self.info.target.is_amd() {
            return self.special_register(name, facts);
        }
        self.needs.insert(Need::GridSize);
        self.special(name, facts, |emit| {
            let hidden = emit.call("llvm.amdgcn.implicitarg.ptr", &[], emit.context.llvm_pointer_type(CONSTANT));
            let place = emit.offset_pointer(hidden, Err(4 * axis as i32));
            emit.load(place, emit.context.int_type(32), MemoryFlags::default())
        })
    }

    /// The address of the workgroup's shared memory.
    pub fn shared_memory(&mut self) -> Expr {
        // All of it is dynamic, which on AMD starts at 0. LLVM learns that too late to drop the additions of a symbol.
        if self.info.target.is_amd() {
            return self.exprs.constant(32, 0);
        }
        self.needs.insert(Need::SharedMemory);
        self.global_symbol(Self::SHARED_MEMORY, SHARED, Facts::unknown(32))
    }

    /// A pointer to `ZEROS_BYTES` zeros.
    pub fn zeros(&mut self) -> Value {
        self.needs.insert(Need::Zeros);
        let address = self.global_symbol(Self::ZEROS, GLOBAL, Facts::unknown(64));
        let pointer = self.address(address);
        self.hoisted(0, Key::Zeros, |emit| emit.opaque(pointer))
    }

    /// `value` in vector registers, behind empty assembly, so that LLVM makes it once and not wherever it is used.
    pub fn opaque(&mut self, value: Value) -> Value {
        if !self.info.target.is_amd() {
            return value;
        }
        self.through_assembly(value, "=v,0")
    }

    fn through_assembly(&mut self, value: Value, constraints: &str) -> Value {
        let spec = OpSpec::named("llvm.inline_asm").attr("asm_string", self.context.string(""));
        self.builder
            .value(spec.attr("constraints", self.context.string(constraints)).operands(&[value]).result(value.ty()))
    }

    /// Counts the work on `elements` of an op that is spread over blocks. A block ends with a branch that is never
    /// taken, and that AMD's code generator cannot see through.
    pub fn step(&mut self, elements: usize) {
        const ELEMENTS_IN_BLOCK: usize = 32;
        let Some(steps) = self.steps_in_block.map(|steps| steps + elements) else { return };
        self.steps_in_block = Some(steps % ELEMENTS_IN_BLOCK);
        if steps < ELEMENTS_IN_BLOCK {
            return;
        }
        let zero = self.i32(0);
        let hidden = self.through_assembly(zero, "=s,0");
        let (hidden, zero) = (
            self.symbol(Register::Value(hidden), hidden.ty(), self.unknown(hidden.ty(), false)),
            self.exprs.constant(32, 0),
        );
        let never = self.exprs.compare(dotile_expr::Predicate::NotEqual, hidden, zero);
        self.only_if(never, |emit| {
            let idle = emit.number(emit.context.int_type(16), 0);
            emit.call_void("llvm.amdgcn.s.nop", &[idle]);
        });
    }

    /// The word at a 64-bit `index` of a constant table.
    pub fn look_up(&mut self, name: &'static str, table: &'static [u64], index: Value) -> Value {
        self.needs.insert(Need::Table(name, table));
        let (start, index) =
            (self.global_symbol(name, GLOBAL, Facts::unknown(64)), self.expr(Register::Value(index), index.ty()));
        let offset = self.exprs.scale(index, 8);
        let address = self.exprs.add(start, offset);
        let pointer = self.address(address);
        self.load(pointer, self.context.int_type(64), MemoryFlags::default())
    }

    /// The descriptor of a buffer of 2 GiB at `address`. Reads past it give zeros, and writes there are dropped.
    pub fn buffer_resource(&mut self, address: Expr) -> Value {
        self.hoisted(self.exprs.facts(address).variance.scope, Key::Resource(address), |emit| {
            let context = emit.context;
            // The flags select 32-bit data, which raw accesses require but otherwise ignore.
            let (stride, records, flags) = (0, i64::from(i32::MAX) - 1, 0x27000);
            let arguments = [
                emit.address(address),
                emit.number(context.int_type(16), stride),
                emit.number(context.int_type(64), records),
                emit.i32(flags),
            ];
            emit.call("llvm.amdgcn.make.buffer.rsrc", &arguments, context.llvm_pointer_type(BUFFER_RESOURCE))
        })
    }

    /// Waits for the workgroup, and orders its loads and stores. If `global`, it waits for copies into LDS too.
    pub fn barrier(&mut self, global: bool) {
        if !self.info.target.is_amd() {
            let number = self.i32(0);
            return self.call_void("llvm.nvvm.barrier.cta.sync.aligned.all", &[number]);
        }
        // A fence would also wait for the copies that are meant to stay in flight.
        if !global && self.needs.contains(&Need::DirectCopies) {
            self.wait_for_lds();
            return self.call_void("llvm.amdgcn.s.barrier", &[]);
        }
        self.fence("workgroup", false);
        self.call_void("llvm.amdgcn.s.barrier", &[]);
        self.fence("workgroup", true);
    }

    /// Orders the accesses to shared memory of the lanes of one warp.
    pub fn warp_barrier(&mut self) {
        if !self.info.target.is_amd() {
            let all_lanes = self.i32(-1);
            return self.call_void("llvm.nvvm.bar.warp.sync", &[all_lanes]);
        }
        // LLVM 22 lets a direct copy overwrite what the wave is still reading (llvm-project#220288).
        if self.needs.contains(&Need::DirectCopies) {
            self.wait_for_lds();
        }
        self.fence("wavefront", false);
        self.call_void("llvm.amdgcn.wave.barrier", &[]);
        self.fence("wavefront", true);
    }

    fn wait_for_lds(&mut self) {
        let counters = self.i32(WAIT_FOR_LDS);
        self.call_void("llvm.amdgcn.s.waitcnt", &[counters]);
    }

    /// Waits until an AMD wave has at most `count` accesses to global memory in flight.
    pub fn wait_for_memory(&mut self, count: u32) {
        // vmcnt is split over bits 0-3 and 14-15; the other counters stay at their greatest.
        let counters = self.i32((0x0F70 | count & 15 | count >> 4 << 14).into());
        self.call_void("llvm.amdgcn.s.waitcnt", &[counters]);
    }

    /// Waits until every copy into shared memory that this thread has started is there.
    pub fn wait_for_copies(&mut self) {
        if self.info.target.is_amd() {
            self.wait_for_memory(0)
        } else {
            self.call_void("llvm.nvvm.cp.async.wait.all", &[])
        }
    }

    /// What `registers` hold in the lane of this warp that `lane` names.
    pub fn shuffle(&mut self, registers: &[Register], ty: Type, lane: Expr) -> Vec<Register> {
        let word = self.context.int_type(32);
        self.through_words(registers, ty, |emit, value| {
            if emit.info.target.is_amd() {
                let address = emit.exprs.scale(lane, 4);
                let address = emit.integer(address);
                return emit.call("llvm.amdgcn.ds.bpermute", &[address, value], word);
            }
            let arguments = [emit.i32(-1), value, emit.integer(lane), emit.i32(31)];
            emit.call("llvm.nvvm.shfl.sync.idx.i32", &arguments, word)
        })
    }

    /// `expr`, which is the same in every lane of an AMD wave, in a form that LLVM keeps in scalar registers.
    pub fn wave_uniform(&mut self, expr: Expr) -> Expr {
        let thread = self.thread_id();
        let wave_start = self.special("wave", self.exprs.facts(thread).varying(Variance::default()), |emit| {
            let word = emit.context.int_type(32);
            let thread = emit.call("llvm.amdgcn.workitem.id.x", &[], word);
            emit.call("llvm.amdgcn.readfirstlane", &[thread], word)
        });
        self.exprs.substitute(expr, |part| (part == thread).then_some(wave_start))
    }

    /// The lane whose number differs from this one's in `bits`.
    pub fn lane_xor(&mut self, bits: u32) -> Expr {
        let thread = self.thread_id();
        let lane = self.exprs.with_constant(BinaryOp::And, thread, i64::from(self.info.target.wave_size()) - 1);
        self.exprs.with_constant(BinaryOp::Xor, lane, bits.into())
    }

    /// Passes registers of any type through `each`, which takes and returns 32-bit words.
    pub fn through_words(
        &mut self,
        registers: &[Register],
        ty: Type,
        mut each: impl FnMut(&mut Self, Value) -> Value,
    ) -> Vec<Register> {
        let (word, stored) = (self.context.int_type(32), self.stored_type(ty));
        let bytes = stored.element_bytes();
        let mut moved = vec![];
        for chunk in registers.chunks((4 / bytes).max(1) as usize) {
            let mut chunk = self.stored_from(chunk, ty);
            let (count, full) = (chunk.len(), (4 / bytes).max(1) as usize);
            chunk.resize(full, chunk[0]);
            let packed = self.packed(&chunk, stored, self.words(bytes.max(4)));
            let words = self.unpacked(packed, word, bytes.div_ceil(4) as usize).into_iter().map(|register| {
                let value = self.scalar(register, word);
                Register::Value(each(self, value))
            });
            let words: Vec<Register> = words.collect();
            let received = self.vector(&words, word);
            let received = self.unpacked(received, stored, full);
            moved.extend(self.stored_as(&received[..count], ty));
        }
        moved
    }

    /// The type that a register has in memory: a boolean is a byte there, and a pointer an integer.
    pub fn stored_type(&self, ty: Type) -> Type {
        match ty.as_scalar() {
            Some(scalar) if scalar.bits() > 1 => ty,
            _ => self.context.int_type(8 * ty.element_bytes()),
        }
    }

    pub fn stored_from(&mut self, registers: &[Register], ty: Type) -> Vec<Register> {
        let stored = self.stored_type(ty);
        let convert = |&register: &Register| {
            if stored == ty {
                return register;
            }
            let expr = self.expr(register, ty);
            Register::Integer(self.exprs.cast_unsigned(expr, 8 * stored.element_bytes()))
        };
        registers.iter().map(convert).collect()
    }

    /// The registers of type `ty` that values from memory stand for.
    pub fn stored_as(&mut self, registers: &[Register], ty: Type) -> Vec<Register> {
        let stored = self.stored_type(ty);
        let convert = |&register: &Register| {
            if stored == ty {
                return register;
            }
            let (expr, zero) = (self.expr(register, stored), self.exprs.constant(8, 0));
            let is_boolean = ty.int_bits().is_some();
            Register::Integer(if is_boolean {
                self.exprs.compare(dotile_expr::Predicate::NotEqual, expr, zero)
            } else {
                expr
            })
        };
        registers.iter().map(convert).collect()
    }

    /// Stops the kernel unless `condition` holds.
    pub fn trap_unless(&mut self, condition: Expr) {
        let failed = self.exprs.not(condition);
        self.only_if(failed, |emit| emit.call_void("llvm.trap", &[]));
    }

    fn special_register(&mut self, intrinsic: &'static str, facts: Facts) -> Expr {
        self.special(intrinsic, facts, |emit| emit.call(intrinsic, &[], emit.context.int_type(32)))
    }

    fn global_symbol(&mut self, name: &'static str, space: u32, facts: Facts) -> Expr {
        self.special(name, facts, |emit| {
            let spec = OpSpec::named("llvm.mlir.addressof").attr("global_name", emit.context.symbol(name));
            emit.builder.value(spec.result(emit.context.llvm_pointer_type(space)))
        })
    }

    fn special(&mut self, name: &'static str, facts: Facts, make: impl FnOnce(&mut Self) -> Value) -> Expr {
        if let Some(&symbol) = self.specials.get(name) {
            return symbol;
        }
        let value = self.at_entry(make);
        let symbol = self.symbol(Register::Value(value), value.ty(), facts);
        self.specials.insert(name, symbol);
        symbol
    }
}
