//! Choices that measurement made, where the hardware would allow others.

/// How a new buffer in LDS is kept free of bank conflicts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ConflictRemedy {
    Swizzle,
    /// Unlike a swizzle, padding leaves one address and constant offsets, which saves registers.
    Padding,
}

/// A contraction's pipeline of asynchronous copies.
#[derive(Debug)]
pub struct CopyPipeline {
    /// The narrowest element that is copied so. A copy cannot widen its elements, as the FMA path would need.
    pub least_element_bytes: u32,
    pub stages: u32,
    /// Copies in flight take no registers, so a skinny product has more of them, each with this much K in a thread.
    pub skinny_stages: u32,
    pub skinny_depth: u32,
}

#[derive(Debug)]
pub struct Tuning {
    /// The warps of a workgroup that multiplies several small batches.
    pub small_batch_warps: u32,
    pub conflict_remedy: ConflictRemedy,
    /// `None` if contractions stage their operands through registers.
    pub copy_pipeline: Option<CopyPipeline>,
    /// From this many bits in M times N times K on, a loop on two waves per SIMD runs them in ping-pong.
    pub ping_pong_bits: Option<u64>,
    /// Whether LDS serves twice the lanes at once if each shares its address with the lane 1, or 2, away.
    pub pairs_lds_lanes: bool,
    /// Whether a multiply-add stalls when its three operands compete for banks of registers.
    pub register_bank_conflicts: bool,
    /// A contraction with more results than this in a thread states its register limit. Without one, the assembler
    /// saves registers that no other workgroup could use, and orders instructions worse.
    pub results_for_register_limit: Option<u32>,
    /// The stages of a loop whose author has named none, as in Triton.
    pub default_stages: u32,
    /// What each further line of the cache costs a store, in eighths of what it costs a load.
    pub scattered_store_cost: u32,
    /// Whether writes that each fill a part of many sectors are slow enough to be worth a trip through LDS, and its space.
    pub gathers_narrow_stores: bool,
    /// More waves than this on a SIMD seldom help a loop of matrix instructions.
    pub most_useful_waves: u32,
    /// What the code generator takes beyond Dotile's estimate of a loop, for temporaries and for aligned tuples.
    pub uncounted_registers: u32,
}
