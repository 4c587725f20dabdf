//! What a GPU's instructions can do.

use crate::Scalar;

/// An instruction that adds several products to one sum.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PackedDot {
    /// It takes A, B, the sum, and whether to clamp the result.
    pub intrinsic: &'static str,
    pub input: Scalar,
    pub output: Scalar,
    /// How many consecutive k one instruction consumes.
    pub step: u32,
}

/// Who chooses where a copy from global memory lands in LDS.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CopyEngine {
    /// Each thread gives an address of its own.
    PerThread,
    /// A wave gives one address, and its lanes fill the bytes from there on, in order.
    PerWave,
}

#[derive(Debug)]
pub struct Features {
    /// The E4M3 and E5M2 formats that the hardware converts and multiplies.
    pub fp8_formats: Option<[Scalar; 2]>,
    /// Whether fp8 converts straight to f16 and bf16, with a scale.
    pub scaled_fp8_conversions: bool,
    /// Whether one instruction rounds f32 to bf16.
    pub bf16_conversion: bool,
    /// Whether bf16 is added and multiplied without going through f32.
    pub bf16_arithmetic: bool,
    /// The types of which one instruction does two multiply-adds.
    pub packed_fma: &'static [Scalar],
    pub packed_dots: &'static [PackedDot],
    /// Whether one instruction gives the f32 maximum or minimum that is a NaN if either operand is.
    pub nan_maximum: bool,
    /// Whether one instruction subtracts 32-bit integers and saturates.
    pub saturating_subtraction: bool,
    /// Whether values that are the same in all lanes have registers and arithmetic of their own. An address can then
    /// be a scalar base plus a 32-bit offset for each lane.
    pub scalar_unit: bool,
    /// Whether one instruction swaps registers between groups of 16 or of 32 lanes.
    pub lane_swaps: bool,
    /// Whether an LDS read can transpose elements of one or two bytes among 16 lanes.
    pub transposing_lds_reads: bool,
    /// Whether one instruction reads 8x8 matrices of 16-bit pieces from LDS, plain or transposed, for a whole wave.
    pub matrix_lds_reads: bool,
    /// The same for writes.
    pub matrix_lds_writes: bool,
    /// Whether it has bulk tensor copies (TMA), the mbarriers that they signal, and warp groups that trade registers.
    pub async_units: bool,
    /// The most workgroups that can run as a cluster, and reach each other's LDS.
    pub largest_cluster: u32,
    /// The compute units that clusters of 1, 2, 4 and 8 workgroups can fill at once. A cluster lies within one group of units,
    /// and the groups differ in size from chip to chip.
    pub units_in_clusters: &'static [u32],
    pub copy_engine: CopyEngine,
    /// The bytes a lane that one copy from global memory to LDS can move, from the most down.
    pub copy_bytes: &'static [u32],
    /// The bytes a lane that one atomic sum of floats can take.
    pub float_atomic_bytes: u32,
    /// Whether those sums work on fine-grained memory too. If not, they do nothing there, in silence.
    pub coherent_float_atomics: bool,
    /// Whether an instruction that takes a pointer can add bf16 atomically.
    pub bf16_atomics: bool,
    /// The floats that a buffer instruction can add atomically.
    pub buffer_float_atomics: &'static [Scalar],
    /// Whether it has accesses that take a base and 32-bit offsets, and check their range.
    pub buffer_ops: bool,
    /// Whether an access can ask to be coherent with the whole system, and not only with the GPU.
    pub system_cache_scope: bool,
    /// Whether the code generator obeys `rocdl.sched.barrier`.
    pub sched_barriers: bool,
    /// Whether it takes a number of waves to make room for, as Triton's `waves_per_eu`.
    pub occupancy_hint: bool,
    /// Whether it takes a limit on a thread's registers, as Triton's `maxnreg`.
    pub register_limit: bool,
    /// Whether a kernel can start before the previous one in its stream has ended.
    pub dependent_launch: bool,
}
