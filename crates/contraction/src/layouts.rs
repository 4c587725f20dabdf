//! The layouts that a kernel asks of the middle end: those that the user has given, and those that make FMA dots fast.

use super::options::{LEAST_MATRIX_SIDE, Overrides, Path, Staging};
use super::problem::{Problem, Tensor};
use super::shared::{self, Staged};
use super::tiling::{Tiling, large_operand};
use dotile_ir::{Error, Result, Role, require};
use dotile_layout::{Blocked, DotOperand, Encoding, Mfma, Shape};
use dotile_target::WIDEST_ACCESS_BYTES;
use dotile_target::{MatrixFamily, Scalar};

/// Where the target pairs lanes in LDS: the lanes along the two fastest dimensions of the result.
const PAIRED_LANES: [u32; 2] = [2, 16];
/// The longer side of the most nearly square block of lanes.
const SQUARE_SIDE: u32 = 8;
/// A thread's part of a tile can be halved along the fastest dimension down from this size, and still be stored wide.
const LONG_RUN: u32 = 16;
/// This many lanes use up a sector of the cache, and more collide in LDS when they transpose.
const SECTOR_LANES: u32 = 8;
/// The widest store of 16-bit elements takes this many rows of a transposed tile.
const MOST_TRANSPOSED_ROWS: u32 = 8;

pub struct Layouts {
    pub accumulator: Encoding,
    pub operands: [OperandLayouts; 2],
    /// The type in which the dot reads its operands.
    pub element: Scalar,
    pub has_given_buffer: bool,
    /// If not, the middle end chooses the store's layout.
    pub is_stored_as_summed: bool,
}

/// What is `None` is left to the middle end.
pub struct OperandLayouts {
    pub loaded: Option<Encoding>,
    pub buffer: Option<Encoding>,
    pub dot: Encoding,
}

struct Chooser<'a> {
    problem: &'a Problem,
    tiling: &'a Tiling,
}

impl Layouts {
    pub fn choose(problem: &Problem, tiling: &Tiling, overrides: &Overrides) -> Result<Self> {
        let chooser = Chooser { problem, tiling };
        let accumulator = match (&overrides.accumulator, tiling.path) {
            (Some(given @ Encoding::Blocked(_)), Path::Fma) | (Some(given @ Encoding::Mfma(_)), Path::Mfma) => {
                chooser.checked("layout", given, Tensor::Out)?
            }
            (Some(_), _) => return Err(Error::invalid("needs a blocked layout for FMA, or an amd_mfma one for MFMA")),
            (None, Path::Fma) => Encoding::Blocked(chooser.fma()),
            (None, _) => Encoding::Mfma(chooser.mfma()?),
        };
        let (input, output) = (problem.contraction.input, problem.contraction.output);
        // Widening an element once, before LDS, is cheaper than in each thread that reads it.
        let widens = input.is_float() && tiling.path == Path::Fma && tiling.staging == Staging::Registers;
        let element = if widens && problem.target.packed_dot(input, output).is_none() { output } else { input };
        let [a, b] = Tensor::OPERANDS.map(|tensor| chooser.operand(tensor, &accumulator, element, overrides));
        let has_given_buffer = overrides.shared.iter().any(Option::is_some);
        // Narrow stores of a thread's run of sums would each fill a part of many sectors.
        let gathers = problem.is_narrow(Tensor::Out) && problem.target.tuning.gathers_narrow_stores;
        let is_fixed = tiling.slices > 1 || overrides.accumulator.is_some();
        let is_stored_as_summed = is_fixed || !gathers;
        Ok(Self { accumulator, has_given_buffer, is_stored_as_summed, operands: [a?, b?], element })
    }
}

impl Chooser<'_> {
    fn extents(&self, tensor: Tensor) -> Vec<u32> {
        self.tiling.roles(tensor).into_iter().map(|role| self.tiling.dot_extent(role)).collect()
    }

    /// The dimensions of the tensor's tile, from the one that is fastest in memory.
    fn order(&self, tensor: Tensor) -> Vec<usize> {
        let mut order = self.problem.order(tensor).to_vec();
        if self.tiling.slices > 1 {
            order.retain(|&role| role != Role::Batch);
            order.insert(order.iter().position(|&role| role == Role::K).map_or(2, |k| k + 1), Role::Batch);
        }
        let roles = self.tiling.roles(tensor);
        order.into_iter().filter_map(|role| roles.iter().position(|&other| other == role)).collect()
    }

    fn is_fastest(&self, tensor: Tensor, role: Role) -> bool {
        self.tiling.roles(tensor)[self.order(tensor)[0]] == role
    }

    /// Whether an operand that lies along K is copied element by element, to lie along M or N in LDS. Neighbours
    /// along K would land in one bank of registers, where the many multiply-adds of one thread collide.
    fn transposes(&self, tensor: Tensor) -> bool {
        let is_busy = self.tiling.is_compute_bound(self.problem.target) && self.problem.element(tensor).bytes() == 4;
        self.tiling.staging == Staging::Async && is_busy && self.is_fastest(tensor, Role::K)
    }

    fn staged_order(&self, tensor: Tensor) -> Vec<usize> {
        let mut order = self.order(tensor);
        order.swap(0, self.transposes(tensor).into());
        order
    }

    fn checked(&self, option: &str, given: &Encoding, tensor: Tensor) -> Result<Encoding> {
        let shape = Shape::new(&self.tiling.shape(tensor))?;
        require!(
            !given.is_shared() && given.rank() == shape.rank(),
            "needs a {option} for registers that hold {shape}"
        );
        let layout = given.distributed(&shape)?;
        let (lanes, warps) = (1 << layout.lane.len(), 1 << layout.warp.len());
        let wanted = (self.problem.target.wave_size, self.tiling.warps);
        require!(
            (lanes, warps) == wanted,
            "was given a {option} for {warps} warps of {lanes}, but has {} of {}",
            wanted.1,
            wanted.0
        );
        Ok(given.clone())
    }

    /// How `count` workers share the output's tile, none taking less than `least` rows or columns: whole batches first,
    /// then so that each one's piece is nearly square, since a square needs the fewest operands.
    fn share_out(&self, count: u32, least: u32) -> Vec<u32> {
        let extents = self.extents(Tensor::Out);
        let (m, n) = (extents.len() - 2, extents.len() - 1);
        let mut workers = vec![1; extents.len()];
        workers[0] = if m > 0 { extents[0].min(count) } else { 1 };
        let long = if large_operand(self.problem).1 == Role::M { m } else { n };
        let preferred = if self.is_fastest(Tensor::Out, Role::M) { [m, n] } else { [n, m] };
        while workers.iter().product::<u32>() < count {
            let each = |dim: usize| extents[dim] / workers[dim];
            let dim = match preferred {
                // Threads that share the large operand would each load it.
                _ if self.tiling.slices > 1 && each(long) > 1 => long,
                [wide, other] if each(wide) > each(other).max(least) => wide,
                [wide, other] if least == 1 && each(wide) == each(other) && each(wide) >= LONG_RUN => wide,
                [_, other] => other,
            };
            workers[dim] *= 2;
        }
        workers
    }

    fn fma(&self) -> Blocked {
        let (wave, extents) = (self.problem.target.wave_size, self.extents(Tensor::Out));
        let threads = self.share_out(wave * self.tiling.warps, 1);
        let roles = self.tiling.roles(Tensor::Out);
        let mut order = self.order(Tensor::Out);
        let (mut lanes, batch) = (vec![1; order.len()], order.len().wrapping_sub(3));
        if self.tiling.staging == Staging::Direct {
            // Neighbouring lanes load neighbours of the large operand.
            let (large, _) = large_operand(self.problem);
            let fastest = self.order(large).into_iter().map(|dim| self.tiling.roles(large)[dim]);
            let fastest: Vec<Role> = fastest.collect();
            order.sort_by_key(|&dim| fastest.iter().position(|&role| role == roles[dim]).unwrap_or(usize::MAX));
        } else if self.problem.target.tuning.pairs_lds_lanes
            && !order[..2].contains(&batch)
            && threads[order[0]] >= PAIRED_LANES[1]
            && threads[order[1]] >= PAIRED_LANES[0]
        {
            // Neighbouring lanes then share their addresses in one operand.
            order.swap(0, 1);
            [lanes[order[0]], lanes[order[1]]] = PAIRED_LANES;
        } else if order[0] != batch {
            // A warp reads least from LDS if its lanes cover a near square.
            lanes[order[0]] = threads[order[0]].min(SQUARE_SIDE);
            lanes[order[1]] = threads[order[1]].min(wave / lanes[order[0]]);
        }
        for &dim in &order {
            lanes[dim] = threads[dim].min(lanes[dim] * wave / lanes.iter().product::<u32>());
        }
        let run = |dim: usize| {
            let along = [Tensor::A, Tensor::B, Tensor::Out]
                .into_iter()
                .filter(|&tensor| self.tiling.roles(tensor)[self.staged_order(tensor)[0]] == roles[dim]);
            let widest =
                along.map(|tensor| WIDEST_ACCESS_BYTES / self.problem.element(tensor).bytes()).max().unwrap_or(1);
            widest.min(extents[dim] / threads[dim]).max(1)
        };
        Blocked {
            size_per_thread: (0..order.len()).map(run).collect(),
            warps_per_cta: threads.iter().zip(&lanes).map(|(threads, lanes)| threads / lanes).collect(),
            threads_per_warp: lanes,
            order,
        }
    }

    fn mfma(&self) -> Result<Mfma> {
        let (target, input, extents) = (self.problem.target, self.problem.contraction.input, self.extents(Tensor::Out));
        let warps = self.share_out(self.tiling.warps, LEAST_MATRIX_SIDE);
        let side = extents.iter().zip(&warps).rev().take(2).map(|(extent, warps)| extent / warps).min().unwrap_or(0);
        let fits = |&[m, _, k]: &[u32; 3]| {
            (LEAST_MATRIX_SIDE..=side.max(LEAST_MATRIX_SIDE)).contains(&m) && k <= self.tiling.k
        };
        let shapes =
            || target.matrix_instructions(MatrixFamily::Mfma, [input; 2], false).map(|instruction| instruction.shape);
        let Some(instr_shape) = shapes().filter(fits).max() else {
            let least = shapes().filter(|[m, ..]| *m == LEAST_MATRIX_SIDE).map(|[.., k]| k).min().unwrap_or(0);
            return Err(Error::invalid(format!("needs a tile whose K is at least {least} for an MFMA of {input}")));
        };
        Ok(Mfma {
            version: target.mfma_version().unwrap_or(0),
            tiles_per_warp: vec![1; warps.len()],
            warps_per_cta: warps,
            instr_shape,
            // Transposed, a thread holds neighbours along N, except in 64-bit results, where lanes do so untransposed.
            is_transposed: self.is_fastest(Tensor::Out, Role::M) == (input == Scalar::F64),
            element_bit_width: self.problem.contraction.output.bits(),
        })
    }

    fn operand(&self, tensor: Tensor, parent: &Encoding, element: Scalar, given: &Overrides) -> Result<OperandLayouts> {
        let index = tensor as usize;
        let k_width = match parent {
            Encoding::Mfma(mfma) if mfma.blocks() > 1 => (mfma.instr_shape[2] / mfma.blocks()).max(1),
            Encoding::Mfma(mfma) => {
                let needed = (mfma.instr_shape[2] / mfma.lanes_along_k()).max(1);
                (WIDEST_ACCESS_BYTES / element.bytes()).min(self.tiling.k / mfma.lanes_along_k()).max(needed)
            }
            _ => 0,
        };
        let dot = Encoding::DotOperand(DotOperand { op_idx: index, parent: Box::new(parent.clone()), k_width });
        let option = |suffix| format!("{}-{suffix}", ["a", "b"][index]);
        if self.tiling.staging == Staging::Direct {
            let unused = given.loaded[index].is_some() || given.shared[index].is_some();
            require!(!unused, "has no use for {} or {} with staging=direct", option("layout"), option("shared"));
            return Ok(OperandLayouts { loaded: Some(dot.clone()), buffer: None, dot });
        }
        let loaded =
            given.loaded[index].as_ref().map(|layout| self.checked(&option("layout"), layout, tensor)).transpose()?;
        let shape = Shape::new(&self.tiling.shape(tensor))?;
        if let Some(layout) = &given.shared[index] {
            let fits = layout.is_shared() && layout.rank() == shape.rank();
            require!(fits, "needs a {} for a buffer of {shape} in LDS", option("shared"));
        }
        if self.tiling.path == Path::Mfma {
            return Ok(OperandLayouts { loaded, buffer: given.shared[index].clone(), dot });
        }
        let loads = loaded
            .map_or_else(|| self.coalesced(tensor).into_iter().map(Encoding::Blocked).collect(), |layout| vec![layout]);
        let staged = Staged {
            target: self.problem.target,
            element,
            read: dot.distributed(&shape)?.into(),
            order: self.staged_order(tensor),
            copy_width: (self.tiling.staging == Staging::Async).then(|| self.vector(tensor)),
        };
        let (loaded, buffer) = shared::cheapest(&staged, loads, given.shared[index].as_ref())?;
        Ok(OperandLayouts { loaded: Some(loaded), buffer: Some(buffer), dot })
    }

    /// How many elements one load or copy takes.
    fn vector(&self, tensor: Tensor) -> u32 {
        let is_contiguous = self.is_fastest(tensor, self.problem.order(tensor)[0]);
        if is_contiguous && !self.transposes(tensor) { self.problem.vector(tensor) } else { 1 }
    }

    /// Layouts in which neighbouring lanes load neighbouring vectors. In all but the first, a thread has several rows
    /// in a row, and so can store them transposed.
    fn coalesced(&self, tensor: Tensor) -> Vec<Blocked> {
        let (extents, order, wave) = (self.extents(tensor), self.order(tensor), self.problem.target.wave_size);
        let each = (extents.iter().product::<u32>() / (wave * self.tiling.warps)).max(1);
        let vector = self.vector(tensor).min(extents[order[0]]).min(each);
        // A thread's run along the two fastest dimensions, and the most lanes along the fastest.
        let mut choices = vec![([vector, 1], if self.transposes(tensor) { SECTOR_LANES } else { u32::MAX })];
        if self.tiling.staging == Staging::Registers {
            let rows = (each / vector).min(extents[order[1]]).min(MOST_TRANSPOSED_ROWS);
            choices.extend([u32::MAX, SECTOR_LANES, SECTOR_LANES / 2].map(|lanes| ([vector, rows], lanes)));
        }
        choices.dedup();
        let is_narrow = self.vector(tensor) * self.problem.element(tensor).bytes() < WIDEST_ACCESS_BYTES;
        let is_narrow_copy = is_narrow && self.tiling.staging == Staging::Async;
        let layout = |(run, most_lanes): ([u32; 2], u32)| {
            let mut sizes = vec![1; order.len()];
            [sizes[order[0]], sizes[order[1]]] = run;
            let mut left: Vec<u32> = extents.iter().zip(&sizes).map(|(extent, size)| extent / size).collect();
            let mut spread = |mut count: u32, most_along_fastest: u32| {
                let mut taken = vec![1; order.len()];
                for &dim in &order {
                    let room = if dim == order[0] { left[dim].min(most_along_fastest) } else { left[dim] };
                    taken[dim] = if Some(&dim) == order.last() { count } else { count.min(room) };
                    (count, left[dim]) = (count / taken[dim], (left[dim] / taken[dim]).max(1));
                }
                taken
            };
            let threads_per_warp = spread(wave, most_lanes);
            // With narrow copies, warps take other rows, so that one address serves a thread's whole row.
            let warps_per_cta = spread(self.tiling.warps, if is_narrow_copy { 1 } else { u32::MAX });
            Blocked { size_per_thread: sizes, threads_per_warp, warps_per_cta, order: order.clone() }
        };
        choices.into_iter().map(layout).collect()
    }
}
