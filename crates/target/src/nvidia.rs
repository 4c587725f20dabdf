//! The records of NVIDIA's GPUs. Sizes and features are from the CUDA programming guide and the PTX ISA.

use crate::Scalar::{F8E4M3FN, F8E5M2, F16};
use crate::{
    ConflictRemedy, CopyEngine, CopyPipeline, Features, Gpu, Lds, MatrixUnit, Rates, Registers, Tuning, Vendor, amd,
};

/// The multiprocessors are those of an H100 SXM.
pub(crate) const SM_90: Gpu = Gpu {
    name: "sm_90",
    triton_name: "cuda:90",
    vendor: Vendor::Nvidia,
    generation: 9,
    wave_size: 32,
    compute_units: 132,
    registers: Registers {
        simds: 4,
        per_lane: 512,
        granule: 8,
        most_per_thread: 255,
        addressable: 255,
        wave_slots: 16,
        scalar_per_simd: None,
    },
    lds: Lds { bytes: 227 << 10, granule: 128, banks: 32, wide_read_lanes: None },
    matrix_unit: Some(MatrixUnit::Hopper),
    features: Features {
        fp8_formats: Some([F8E4M3FN, F8E5M2]),
        scaled_fp8_conversions: false,
        bf16_conversion: true,
        bf16_arithmetic: true,
        packed_fma: &[F16],
        packed_dots: &[],
        nan_maximum: true,
        saturating_subtraction: false,
        scalar_unit: false,
        lane_swaps: false,
        transposing_lds_reads: false,
        matrix_lds_reads: true,
        matrix_lds_writes: true,
        async_units: true,
        largest_cluster: 16,
        units_in_clusters: &[132, 132, 112, 112],
        copy_engine: CopyEngine::PerThread,
        copy_bytes: &[16, 8, 4],
        float_atomic_bytes: 16,
        coherent_float_atomics: true,
        bf16_atomics: true,
        buffer_float_atomics: &[],
        buffer_ops: false,
        system_cache_scope: true,
        sched_barriers: false,
        occupancy_hint: false,
        register_limit: true,
        dependent_launch: true,
    },
    // Not measured on this GPU. They only order FMA dots here, and ptxas orders those again.
    latencies: amd::LATENCIES,
    // Fitted to timings on an H200, whose multiprocessors and cache are the same. Memory reached four fifths of the data
    // sheet's bandwidth there. The cache's figure includes what hits in L1.
    rates: Rates {
        product: "H100 SXM",
        is_confirmed: true,
        clock: 1.75e9,
        memory_bandwidth: 2.7e12,
        cache_bytes: 50e6,
        cache_bandwidth: 8000.0,
        unit_bandwidth: 84.0,
        line_cycles: 1.5,
        vector_cycles: 1.0,
        special_cycles: 8.0,
        hit_latency: 350.0,
        miss_latency: 980.0,
        barrier_cycles: 115.0,
        dispatch_cycles: 1.0,
        launch_seconds: 3.8e-6,
    },
    // Fitted on an H100 to the f32 products of `tools/bench/gpu.py`, but for the last two figures, which are AMD's.
    tuning: Tuning {
        small_batch_warps: 2,
        conflict_remedy: ConflictRemedy::Padding,
        copy_pipeline: Some(CopyPipeline { least_element_bytes: 4, stages: 3, skinny_stages: 6, skinny_depth: 4 }),
        ping_pong_bits: None,
        pairs_lds_lanes: true,
        register_bank_conflicts: true,
        results_for_register_limit: Some(64),
        default_stages: 3,
        scattered_store_cost: 8,
        gathers_narrow_stores: true,
        most_useful_waves: 4,
        uncounted_registers: 12,
    },
};

/// The multiprocessors are those of an A100. The tuning is the H100's, and was not measured on this GPU.
pub(crate) const SM_80: Gpu = Gpu {
    name: "sm_80",
    triton_name: "cuda:80",
    generation: 8,
    compute_units: 108,
    lds: Lds { bytes: 163 << 10, ..SM_90.lds },
    matrix_unit: Some(MatrixUnit::Ampere),
    features: Features {
        fp8_formats: None,
        bf16_arithmetic: false,
        matrix_lds_writes: false,
        async_units: false,
        largest_cluster: 1,
        units_in_clusters: &[],
        float_atomic_bytes: 4,
        bf16_atomics: false,
        dependent_launch: false,
        ..SM_90.features
    },
    // From the data sheet of the 80 GB model. A SIMD has half the H100's lanes for f32.
    rates: Rates {
        product: "A100 SXM",
        is_confirmed: false,
        clock: 1.41e9,
        memory_bandwidth: 1.6e12,
        cache_bytes: 40e6,
        vector_cycles: 2.0,
        ..SM_90.rates
    },
    ..SM_90
};
