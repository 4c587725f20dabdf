//! The ways in which a dot can be spread over threads.
//!
//! Each is named by the layout of A, which has the result's layout as its parent, and the `kWidth`.

use dotile_analysis::shared::widest_elements;
use dotile_ir::ops::{AnyDot, Dot, DotScaled, InputPrecision};
use dotile_ir::prelude::*;
use dotile_ir::{GroupDotPlan, ModuleInfo, ScaledFactor};
use dotile_layout::{Blocked, DotOperand, Encoding, Mfma, NvidiaMma, Wmma};
use dotile_target::{MatrixFamily, MatrixInstruction, MatrixUnit, Scalar};

/// With fewer rows or columns than this, a matrix instruction would mostly multiply padding.
const LEAST_MATRIX_SIDE: u32 = 4;
/// AMD's tuning guide for the MI300X finds the 16x16 instructions faster than the 32x32 ones, which draw more power.
const MFMA_SIDE: u32 = 16;
/// The most neighbours that a thread of an FMA dot takes along each side.
const LONGEST_FMA_RUN: u32 = 4;

pub struct Scheme {
    pub a: DotOperand,
    /// How long one warp keeps its unit busy.
    pub cycles: u32,
}

struct Sizes {
    /// Of the result.
    extents: Vec<u32>,
    k: u32,
    inputs: [Scalar; 2],
    output: Scalar,
    info: ModuleInfo,
}

pub fn is_by_warp_group(a: &DotOperand) -> bool {
    matches!(&*a.parent, Encoding::NvidiaMma(layout) if layout.is_warp_group())
}

/// The layout of the dot's result, if no matrix instruction takes it.
pub fn fma_layout(dot: AnyDot, info: ModuleInfo) -> Option<Blocked> {
    let Encoding::Blocked(layout) = *schemes(dot, info).into_iter().next()?.a.parent else { return None };
    Some(layout)
}

/// All are for one kind of instruction, the fastest that takes the dot.
pub fn schemes(dot: AnyDot, info: ModuleInfo) -> Vec<Scheme> {
    let [a, b, output] = [dot.a(), dot.b(), dot.c()].map(|value| value.ty().scalar().unwrap_or(Scalar::F32));
    let extents: Vec<u32> = dot.c().ty().shape().iter().map(|&extent| extent as u32).collect();
    let scaled = DotScaled::of(dot.0).and_then(|dot| ScaledFactor::both(dot).ok());
    let k = scaled.map_or(dot.a().ty().shape(), |[a, _]| a.shape())[extents.len() - 1] as u32;
    let sizes = Sizes { k, extents, inputs: [a, b], output, info };
    let (is_tf32, [m, n]) =
        (Dot::of(dot.0).is_some_and(|dot| dot.input_precision() == InputPrecision::Tf32), sizes.sides());
    let rows = |family, inputs| {
        let all = info.target.matrix_instructions(family, inputs, is_tf32);
        all.filter(|row| row.output == output && m.min(n) >= LEAST_MATRIX_SIDE).collect::<Vec<_>>()
    };
    let widened = sizes.inputs.map(|scalar| if scalar.is_fp8() { Scalar::F16 } else { scalar });
    let kinds: [&dyn Fn() -> Option<Vec<Scheme>>; 5] = [
        &|| scaled.and_then(|_| sizes.by_scaled_mfma()),
        &|| sizes.by_wmma(rows(MatrixFamily::Wmma, [b, a]).first()?),
        &|| sizes.by_warp_groups(rows(MatrixFamily::WarpGroup, [a, b]).first()?),
        &|| Some(sizes.by_warps(rows(MatrixFamily::Warp, widened).first()?)),
        &|| sizes.by_mfma(&rows(MatrixFamily::Mfma, [b, a])),
    ];
    kinds.into_iter().find_map(|kind| kind()).unwrap_or_else(|| vec![sizes.by_fma()])
}

impl Sizes {
    fn sides(&self) -> [u32; 2] {
        [2, 1].map(|back| self.extents[self.extents.len() - back])
    }

    /// Each way to place the warps. Whole batches come first.
    fn warp_splits(&self) -> Vec<Vec<u32>> {
        let batch: Vec<u32> =
            self.extents[..self.extents.len() - 2].iter().map(|&extent| extent.min(self.info.warps)).collect();
        let left = self.info.warps / batch.iter().product::<u32>();
        (0..=left.ilog2()).map(|bits| [&batch[..], &[left >> bits, 1 << bits]].concat()).collect()
    }

    fn scheme(&self, parent: Encoding, k_width: u32, warps: &[u32], [m, n, k]: [u32; 3], cycles: u32) -> Scheme {
        let tiles = self
            .extents
            .iter()
            .zip(warps)
            .rev()
            .zip([n, m, 1])
            .map(|((extent, warps), side)| extent.div_ceil(warps * side));
        let cycles = tiles.fold(cycles.saturating_mul(self.k.div_ceil(k)), u32::saturating_mul);
        Scheme { a: DotOperand { op_idx: 0, parent: Box::new(parent), k_width }, cycles }
    }

    fn by_warp_groups(&self, row: &MatrixInstruction) -> Option<Vec<Scheme>> {
        let ([m, n], [rows, least, k], bytes) = (self.sides(), row.shape, self.inputs[0].bytes());
        let fits = u64::from(m + n) * u64::from(self.k * bytes) <= self.info.target.lds.bytes.into();
        (fits && self.extents.len() == 2 && m >= rows && n >= least && self.k >= k).then_some(())?;
        let scheme = |warps: Vec<u32>| {
            let tile = [rows / GroupDotPlan::WARPS, (n / warps[1]).clamp(least, GroupDotPlan::MOST_COLUMNS), k];
            let layout =
                NvidiaMma { version: 3, version_minor: 0, warps_per_cta: warps.clone(), instr_shape: tile.into() };
            // Each instruction also reads its part of A, which takes as long as this many columns do.
            let cycles = row.cycles(self.info.target.matrix_unit) * (tile[1] + rows / 2) / least;
            self.scheme(Encoding::NvidiaMma(layout), 4 / bytes, &warps, tile, cycles)
        };
        let splits = self.warp_splits().into_iter().filter(|warps| warps[0] >= GroupDotPlan::WARPS);
        Some(splits.map(scheme).collect::<Vec<_>>()).filter(|schemes| !schemes.is_empty())
    }

    fn by_warps(&self, row: &MatrixInstruction) -> Vec<Scheme> {
        let ([m, n, _], least) = (row.shape, (4 / self.inputs[0].bytes()).max(1));
        // A wider run suits an operand that is narrower in memory.
        let widths =
            Vec::from_iter([least, 2 * least].into_iter().filter(|&width| width == least || 8 * width <= self.k));
        self.each_way(row, &widths, |warps| {
            let instr_shape = [1, m, n][3 - warps.len()..].to_vec();
            Encoding::NvidiaMma(NvidiaMma { version: 2, version_minor: 0, warps_per_cta: warps.into(), instr_shape })
        })
    }

    fn by_mfma(&self, rows: &[&MatrixInstruction]) -> Option<Vec<Scheme>> {
        let square = || rows.iter().filter(|row| row.shape[0] == MFMA_SIDE);
        let row = square().filter(|row| row.shape[2] <= self.k).max_by_key(|row| row.shape[2]);
        let row = row.or(square().min_by_key(|row| row.shape[2]).filter(|row| row.shape[2] <= 2 * self.k))?;
        let (lanes, results) =
            (self.mfma(row, &[]).lanes_along_k(), if self.output.bytes() == 8 { 1 } else { row.results_per_lane() });
        let mut widths = vec![
            widest_elements(self.inputs[0].bytes()).min(self.k / lanes).max(1),
            results.min(self.k / lanes).max(1),
        ];
        widths.dedup();
        Some(self.each_way(row, &widths, |warps| Encoding::Mfma(self.mfma(row, warps))))
    }

    fn by_scaled_mfma(&self) -> Option<Vec<Scheme>> {
        let row = self
            .info
            .target
            .scaled_instructions()
            .filter(|row| row.shape[2] <= self.k)
            .min_by_key(|row| row.shape[0])?;
        Some(self.each_way(row, &[ScaledFactor::K_WIDTH], |warps| Encoding::Mfma(self.mfma(row, warps))))
    }

    fn by_wmma(&self, row: &MatrixInstruction) -> Option<Vec<Scheme>> {
        let version =
            self.info.target.matrix_unit.and_then(MatrixUnit::wmma_version).filter(|_| 2 * self.k >= Wmma::SIDE)?;
        Some(self.each_way(row, &[row.k_base()], |warps| Encoding::Wmma(Wmma::new(version, true, warps))))
    }

    fn mfma(&self, row: &MatrixInstruction, warps: &[u32]) -> Mfma {
        Mfma {
            version: self.info.target.mfma_version().unwrap_or(0),
            warps_per_cta: warps.into(),
            instr_shape: row.shape,
            // A thread then holds neighbours along N, as a store and the next dot want them.
            is_transposed: true,
            tiles_per_warp: vec![1; warps.len()],
            element_bit_width: self.output.bits(),
        }
    }

    fn each_way(&self, row: &MatrixInstruction, k_widths: &[u32], layout: impl Fn(&[u32]) -> Encoding) -> Vec<Scheme> {
        let (splits, cycles) = (self.warp_splits(), row.cycles(self.info.target.matrix_unit));
        let ways = k_widths.iter().flat_map(|&width| splits.iter().map(move |warps| (width, warps)));
        ways.map(|(width, warps)| self.scheme(layout(warps), width, warps, row.shape, cycles)).collect()
    }

    /// Each thread's part is nearly square, since a square needs the fewest operands, and so is each warp's.
    fn by_fma(&self) -> Scheme {
        let (rank, mut left) = (self.extents.len(), self.extents.clone());
        let mut spread = |count: u32, prefers_batch: bool| {
            let mut taken = vec![1; rank];
            for _ in 0..count.ilog2() {
                let side = if left[rank - 1] >= left[rank - 2] { rank - 1 } else { rank - 2 };
                let dim = if rank == 3 && left[0] > 1 && (prefers_batch || left[side] == 1) { 0 } else { side };
                (taken[dim], left[dim]) = (2 * taken[dim], (left[dim] / 2).max(1));
            }
            taken
        };
        let (warps_per_cta, threads_per_warp) =
            (spread(self.info.warps, true), spread(self.info.target.wave_size, false));
        let size_per_thread =
            (0..rank).map(|dim| if dim + 2 < rank { 1 } else { left[dim].min(LONGEST_FMA_RUN) }).collect();
        let layout = Blocked { size_per_thread, threads_per_warp, warps_per_cta, order: (0..rank).rev().collect() };
        Scheme { a: DotOperand { op_idx: 0, parent: Box::new(Encoding::Blocked(layout)), k_width: 0 }, cycles: 0 }
    }
}
