//! The records of AMD's CDNA and RDNA GPUs.
//!
//! Nothing here was measured by this project on the hardware. Sizes and features are from AMD's ISA guides for CDNA 2,
//! 3 and 4 and for RDNA 3 and 4, and from LLVM 22's AMDGPU target.

use crate::Scalar::{BF16, F8E4M3FN, F8E4M3FNUZ, F8E5M2, F8E5M2FNUZ, F16, F32, F64, I8, I32};
use crate::{
    ConflictRemedy, CopyEngine, Features, Gpu, Latencies, Lds, MatrixUnit, PackedDot, Rates, Registers, Tuning, Vendor,
};

/// From the occupancy rules of LLVM's AMDGPU target.
const REGISTERS: Registers = Registers {
    simds: 4,
    per_lane: 512,
    granule: 8,
    most_per_thread: 512,
    addressable: 256,
    wave_slots: 8,
    scalar_per_simd: Some(800),
};

/// Those of gfx942. The issue time and the figures for LDS are from the machine model of AMD's own work on refining
/// Triton's dots, rounded, as is the interval of global reads. The two global latencies are round estimates.
pub(crate) const LATENCIES: Latencies = Latencies {
    issue: 4,
    lds_read: 128,
    global_hit: 320,
    global_miss: 768,
    lds_read_interval: 32,
    lds_write_interval: 64,
    global_read_interval: 64,
};

/// `uncounted_registers` comes from comparing Dotile's estimate of a loop with LLVM's count. The rest is judgement.
const TUNING: Tuning = Tuning {
    small_batch_warps: 4,
    conflict_remedy: ConflictRemedy::Swizzle,
    copy_pipeline: None,
    ping_pong_bits: None,
    pairs_lds_lanes: false,
    register_bank_conflicts: false,
    results_for_register_limit: None,
    default_stages: 2,
    scattered_store_cost: 1,
    gathers_narrow_stores: false,
    most_useful_waves: 4,
    uncounted_registers: 12,
};

/// Those of an MI210. In each record, memory's bandwidth is four fifths of the data sheet's, and the cache's sizes and widths
/// are from AMD's white papers. The clocks of the later GPUs are round estimates of what their power limits allow in a matmul.
/// The last three figures are borrowed from sm_90.
const RATES: Rates = Rates {
    product: "MI210",
    is_confirmed: false,
    clock: 1.7e9,
    memory_bandwidth: 1.3e12,
    cache_bytes: 8e6,
    cache_bandwidth: 4096.0,
    unit_bandwidth: 64.0,
    line_cycles: 2.0,
    vector_cycles: 4.0,
    special_cycles: 16.0,
    hit_latency: LATENCIES.global_hit as f64,
    miss_latency: LATENCIES.global_miss as f64,
    barrier_cycles: 115.0,
    dispatch_cycles: 1.0,
    launch_seconds: 3.8e-6,
};

const F16_DOT: PackedDot = PackedDot { intrinsic: "llvm.amdgcn.fdot2", input: F16, output: F32, step: 2 };
const I8_DOT: PackedDot = PackedDot { intrinsic: "llvm.amdgcn.sdot4", input: I8, output: I32, step: 4 };
const BF16_DOT: PackedDot = PackedDot { intrinsic: "llvm.amdgcn.fdot2.f32.bf16", input: BF16, output: F32, step: 2 };

/// The compute units are those of an MI210.
pub(crate) const GFX90A: Gpu = Gpu {
    name: "gfx90a",
    triton_name: "hip:gfx90a",
    vendor: Vendor::Amd,
    generation: 9,
    wave_size: 64,
    compute_units: 104,
    registers: REGISTERS,
    // The lanes of a wide read are taken to be those of gfx942.
    lds: Lds { bytes: 64 << 10, granule: 512, banks: 32, wide_read_lanes: Some(&[1, 2, 20]) },
    matrix_unit: Some(MatrixUnit::Cdna2),
    features: Features {
        fp8_formats: None,
        scaled_fp8_conversions: false,
        bf16_conversion: false,
        bf16_arithmetic: false,
        packed_fma: &[F16, F32],
        packed_dots: &[F16_DOT, I8_DOT],
        nan_maximum: false,
        saturating_subtraction: true,
        scalar_unit: true,
        lane_swaps: false,
        transposing_lds_reads: false,
        matrix_lds_reads: false,
        matrix_lds_writes: false,
        async_units: false,
        largest_cluster: 1,
        units_in_clusters: &[],
        copy_engine: CopyEngine::PerWave,
        copy_bytes: &[4],
        float_atomic_bytes: 4,
        coherent_float_atomics: false,
        bf16_atomics: false,
        buffer_float_atomics: &[F16, F32, F64],
        buffer_ops: true,
        system_cache_scope: false,
        sched_barriers: true,
        occupancy_hint: true,
        register_limit: false,
        dependent_launch: false,
    },
    latencies: LATENCIES,
    rates: RATES,
    tuning: TUNING,
};

/// The compute units are those of an MI300X. The lanes of a wide read are AMD's measurement, in nod-ai/amd-shark-ai.
pub(crate) const GFX942: Gpu = Gpu {
    name: "gfx942",
    triton_name: "hip:gfx942",
    compute_units: 304,
    rates: Rates {
        product: "MI300X",
        clock: 1.4e9,
        memory_bandwidth: 4.2e12,
        cache_bytes: 32e6,
        cache_bandwidth: 16384.0,
        ..RATES
    },
    matrix_unit: Some(MatrixUnit::Cdna3),
    // A 16-bit tile of 256x128x64, from which on Triton's AMD back end takes ping-pong for the MI300X.
    tuning: Tuning { ping_pong_bits: Some(1 << 25), ..TUNING },
    features: Features {
        fp8_formats: Some([F8E4M3FNUZ, F8E5M2FNUZ]),
        coherent_float_atomics: true,
        bf16_atomics: true,
        system_cache_scope: true,
        ..GFX90A.features
    },
    ..GFX90A
};

/// The compute units are those of an MI355X. The lanes of a wide read are from the same measurement.
pub(crate) const GFX950: Gpu = Gpu {
    name: "gfx950",
    triton_name: "hip:gfx950",
    compute_units: 256,
    rates: Rates { product: "MI355X", clock: 1.8e9, memory_bandwidth: 6.4e12, ..GFX942.rates },
    lds: Lds { bytes: 160 << 10, granule: 1280, banks: 64, wide_read_lanes: Some(&[1, 2, 12, 20]) },
    matrix_unit: Some(MatrixUnit::Cdna4),
    features: Features {
        fp8_formats: Some([F8E4M3FN, F8E5M2]),
        scaled_fp8_conversions: true,
        bf16_conversion: true,
        // The instruction for f32 exists, but is reported to be faulty.
        packed_fma: &[F16],
        packed_dots: &[F16_DOT, I8_DOT, BF16_DOT],
        nan_maximum: true,
        lane_swaps: true,
        transposing_lds_reads: true,
        copy_bytes: &[16, 4],
        buffer_float_atomics: &[F16, BF16, F32, F64],
        ..GFX942.features
    },
    tuning: TUNING,
    ..GFX942
};

/// The compute units are those of an RX 7900 XTX. Each is half of a workgroup processor.
pub(crate) const GFX1100: Gpu = Gpu {
    name: "gfx1100",
    triton_name: "hip:gfx1100",
    rates: Rates {
        product: "RX 7900 XTX",
        clock: 2.3e9,
        memory_bandwidth: 0.77e12,
        cache_bytes: 6e6,
        cache_bandwidth: 3072.0,
        vector_cycles: 1.0,
        special_cycles: 4.0,
        ..RATES
    },
    generation: 11,
    wave_size: 32,
    compute_units: 96,
    registers: Registers {
        simds: 2,
        per_lane: 1536,
        granule: 24,
        most_per_thread: 256,
        addressable: 256,
        wave_slots: 16,
        scalar_per_simd: None,
    },
    lds: Lds { wide_read_lanes: None, ..GFX90A.lds },
    matrix_unit: Some(MatrixUnit::Rdna3),
    features: Features {
        packed_fma: &[F16],
        packed_dots: &[F16_DOT, I8_DOT, BF16_DOT],
        copy_bytes: &[],
        buffer_float_atomics: &[F32],
        ..GFX90A.features
    },
    latencies: Latencies { issue: 1, ..LATENCIES },
    ..GFX90A
};

/// The compute units are those of an RX 9070 XT.
pub(crate) const GFX1201: Gpu = Gpu {
    name: "gfx1201",
    triton_name: "hip:gfx1201",
    rates: Rates { product: "RX 9070 XT", clock: 2.4e9, memory_bandwidth: 0.51e12, cache_bytes: 8e6, ..GFX1100.rates },
    generation: 12,
    compute_units: 64,
    matrix_unit: Some(MatrixUnit::Rdna4),
    features: Features {
        fp8_formats: Some([F8E4M3FN, F8E5M2]),
        nan_maximum: true,
        coherent_float_atomics: true,
        bf16_atomics: true,
        buffer_float_atomics: &[F16, BF16, F32],
        system_cache_scope: true,
        ..GFX1100.features
    },
    ..GFX1100
};

/// The compute units are those of an RX 9060 XT.
pub(crate) const GFX1200: Gpu = Gpu {
    name: "gfx1200",
    triton_name: "hip:gfx1200",
    rates: Rates {
        product: "RX 9060 XT",
        memory_bandwidth: 0.26e12,
        cache_bytes: 4e6,
        cache_bandwidth: 1536.0,
        ..GFX1201.rates
    },
    compute_units: 32,
    ..GFX1201
};
