//! What the lowering asks of a vendor whose matrix instructions and copies have units of their own. As in `isa`, `E` is
//! the emitter.

use dotile_expr::Expr;
use dotile_ir::ops::{ReduceKind, TensorMapCreate};
use dotile_ir::{MatrixDescriptor, Result, Type, Value};
use dotile_target::MatrixInstruction;

pub(crate) trait TensorCores<E>:
    WarpMatrices<E> + GroupDots<E> + Mbarriers<E> + BulkCopies<E> + WarpGroups<E> + Clusters<E>
{
}

impl<E, T: WarpMatrices<E> + GroupDots<E> + Mbarriers<E> + BulkCopies<E> + WarpGroups<E> + Clusters<E>> TensorCores<E>
    for T
{
}

/// Instructions in which one warp works on small matrices. All values are words, or else f64.
pub(crate) trait WarpMatrices<E> {
    /// Takes A, B and C.
    fn issue(&self, emit: &mut E, instruction: &MatrixInstruction, operands: [Vec<Value>; 3]) -> Vec<Value>;
    /// Each lane points to one `row`, and gets a word of each of the `count` matrices.
    fn read_matrices(&self, emit: &mut E, row: Value, count: usize, is_transposed: bool) -> Vec<Value>;
    fn write_matrices(&self, emit: &mut E, row: Value, words: &[Value], is_transposed: bool);
}

/// An operand of a warp group's instruction.
#[derive(Clone, PartialEq)]
pub(crate) enum GroupFactor {
    Words(Vec<Value>),
    Shared { descriptor: Expr, is_transposed: bool },
}

/// What an instruction adds its products to.
#[derive(Clone)]
pub(crate) enum GroupSums {
    Zeros {
        ty: Type,
        count: usize,
    },
    /// The words count as zeros unless the condition holds.
    Words(Vec<Value>, Expr),
}

pub(crate) trait GroupDots<E> {
    /// The descriptor of the tile that starts `offset` bytes after `address`.
    fn matrix_descriptor(&self, emit: &mut E, form: &MatrixDescriptor, address: Expr, offset: u32) -> Expr;
    /// Hands the registers that have been written so far to the instructions that follow.
    fn begin_dots(&self, emit: &mut E);
    fn start_dot(
        &self,
        emit: &mut E,
        instruction: &MatrixInstruction,
        n: u32,
        factors: &[GroupFactor; 2],
        sums: GroupSums,
    ) -> Vec<Value>;
    fn commit_dots(&self, emit: &mut E);
    /// Returns `sums`, as values that nothing can use before the wait.
    fn wait_for_dots(&self, emit: &mut E, pendings: i64, sums: &[Value]) -> Vec<Value>;
    /// Orders the thread's accesses to shared memory before those of the asynchronous units.
    fn proxy_fence(&self, emit: &mut E);
}

#[derive(Clone, Copy)]
pub(crate) enum MbarrierAction {
    Init {
        count: i64,
    },
    Invalidate,
    Expect {
        bytes: i64,
    },
    Arrive {
        count: i64,
    },
    /// The barrier is an address in the cluster.
    ArriveAtPeer {
        count: i64,
    },
    ArriveAfterCopies {
        is_counted: bool,
    },
    Wait {
        parity: Value,
    },
}

pub(crate) trait Mbarriers<E> {
    /// In each thread where `condition` holds.
    fn mbarrier(&self, emit: &mut E, action: MbarrierAction, barrier: Value, condition: Expr) -> Result<()>;
}

#[derive(Clone, Copy)]
pub(crate) enum BulkDirection {
    /// `receivers` has a bit for each workgroup of the cluster that gets the box.
    Load {
        barrier: Value,
        receivers: Option<Value>,
    },
    Store,
    Reduce(ReduceKind),
}

/// The copy of one box.
pub(crate) struct BulkCopy {
    pub direction: BulkDirection,
    pub map: Value,
    /// From the contiguous dimension on.
    pub coordinates: Vec<Value>,
    pub buffer: Value,
}

pub(crate) trait BulkCopies<E> {
    /// Holds in one lane of each warp, and always in the same.
    fn elect(&self, emit: &mut E) -> Expr;
    fn start_bulk_copy(&self, emit: &mut E, copy: BulkCopy, condition: Expr);
    fn commit_bulk_stores(&self, emit: &mut E);
    fn wait_for_bulk_stores(&self, emit: &mut E, pendings: i64, only_reads: bool);
    /// One whole warp puts the map together in `scratch`. `operands` are those of `op`.
    fn write_tensor_map(&self, emit: &mut E, op: TensorMapCreate, scratch: Expr, operands: &dyn Fn(Value) -> Value);
    fn acquire_tensor_map(&self, emit: &mut E, map: Value);
}

pub(crate) trait WarpGroups<E> {
    /// Waits for every warp of the launch, whatever code each is in.
    fn meet_all_partitions(&self, emit: &mut E);
    /// All four warps of a group must do this together. It waits until other groups have given up enough.
    fn resize_registers(&self, emit: &mut E, from: u32, to: u32);
}

pub(crate) trait Clusters<E> {
    /// The two halves of a barrier of all threads in the cluster, which orders all their accesses, or only the making of mbarriers.
    fn arrive_at_cluster(&self, emit: &mut E, for_mbarriers: bool);
    fn wait_for_cluster(&self, emit: &mut E);
    /// The address in the cluster of the same place in the shared memory of workgroup `rank`.
    fn peer_address(&self, emit: &mut E, own: Value, rank: Value) -> Value;
    /// An integer of that many bytes.
    fn read_peer(&self, emit: &mut E, address: Value, bytes: u32) -> Value;
}
