//! Which part of each tensor a workgroup touches: its tile, its steps along K, and their pointers and masks.

use super::domain::{AxisId, Indices, divide};
use super::plan::Plan;
use super::problem::{ROLES, Tensor};
use super::writer::{Frame, Writer};
use dotile_expr::{BinaryOp, Expr, Exprs, Facts, Predicate, Variance};
use dotile_ir::{Role, Value, ops};

pub struct Workgroup<'p> {
    pub plan: &'p Plan,
    /// Its first step along K, and one past its last.
    pub steps: [Expr; 2],
    /// Which part of K it sums.
    pub part: Expr,
    pointers: [Value; 3],
    /// The symbol that counts along each of the dot's dimensions.
    ranges: [Expr; 4],
    /// The index of every leaf but the step. The tile's come first, by role.
    leaves: Vec<(AxisId, Expr)>,
    /// By role: how far the tile has moved back so as to end with the tensor, where it does that.
    overlaps: [Option<Expr>; 4],
}

/// One step along K.
#[derive(Clone, Copy)]
pub struct KStep {
    pub index: Expr,
    /// If this holds, it does not reach past the end of K.
    pub is_whole: Expr,
}

pub struct TileAddresses {
    pub pointers: Value,
    pub mask: Option<Value>,
}

impl<'p> Workgroup<'p> {
    /// `id` numbers the tiles of the output, and the parts of K.
    pub fn new(plan: &'p Plan, writer: &mut Writer, pointers: [Value; 3], id: Value) -> Self {
        let (schedule, tiling) = (&plan.schedule, &plan.tiling);
        let counts = [Role::Batch, Role::M, Role::N].map(|role| {
            let count = writer.exprs.cast(schedule.domain.extent(schedule.role(role).tiles), 32);
            writer.exprs.with_constant(BinaryOp::Max, count, 1)
        });
        let most = counts.iter().fold(i64::from(tiling.split_k * tiling.cluster_size()), |n, &c| {
            n.saturating_mul(writer.exprs.facts(c).max)
        });
        let id = writer.symbol(id, [0, most.min(i32::MAX.into()) - 1]);
        let exprs = &mut writer.exprs;
        let [rows, columns] = tiling.cluster.map(|peers| exprs.constant(32, peers.into()));
        let [rest, row] = divide(exprs, id, rows);
        let [cluster, column] = divide(exprs, rest, columns);
        let mirrored = |[first, m, n]: [Expr; 3]| if tiling.band_of == Role::N { [first, n, m] } else { [first, m, n] };
        let band = tiling.band.div_ceil(tiling.peers_along(tiling.band_of));
        let [part, place @ ..] = locate(exprs, cluster, tiling.split_k, mirrored(counts), band);
        let [batch, m, n] = mirrored(place);

        let ranges = ROLES.map(|role| match tiling.dot_extent(role) {
            1 => exprs.constant(32, 0),
            extent => {
                let facts = Facts::between(32, 0, i64::from(extent) - 1);
                exprs.symbol("range", facts.varying(Variance { scope: 0, per_thread: true }))
            }
        });
        let mut leaves: Vec<_> =
            ROLES.iter().map(|&role| (schedule.role(role).within, ranges[role as usize])).collect();
        if let Some(slice) = schedule.slice {
            leaves[0].1 = exprs.constant(32, 0);
            leaves.push((slice, ranges[0]));
        }
        leaves.extend(ROLES.iter().zip([batch, m, n]).map(|(&role, index)| (schedule.role(role).tiles, index)));
        leaves.extend(
            [(Role::M, row), (Role::N, column)]
                .into_iter()
                .filter_map(|(role, index)| Some((schedule.role(role).peer?, index))),
        );
        leaves.extend(schedule.split.map(|[parts, _]| (parts, part)));

        let overlaps = ROLES.map(|role| {
            let extent = plan.extent_to_end_with(role)?;
            let start = schedule.domain.indices(exprs, &leaves).of(schedule.role(role).whole);
            let (_, start) = exprs.partition(start, |_, variance| variance.per_thread);
            let past = exprs.add_constant(start, i64::from(tiling.extent(role)) - extent as i64);
            let overlap = exprs.with_constant(BinaryOp::Max, past, 0);
            let within = exprs.cast(leaves[role as usize].1, 64);
            leaves[role as usize].1 = exprs.sub(within, overlap);
            Some(exprs.cast(overlap, 32))
        });

        let all = schedule.role(Role::K).tiles;
        let mut count = schedule.domain.extent(schedule.split.map_or(all, |[_, steps]| steps));
        if schedule.split.is_some() && schedule.domain.needs_guard(exprs, all) {
            let part = exprs.cast(part, 64);
            let before = exprs.mul(part, count);
            let left = exprs.sub(schedule.domain.extent(all), before);
            count = exprs.binary(BinaryOp::Min, left, count);
        }
        let facts = exprs.facts(count);
        let bits = if facts.min > -1 << 30 && facts.max < 1 << 30 { 32 } else { 64 };
        let steps = [exprs.constant(bits, 0), exprs.cast(count, bits)];
        Self { plan, steps, part, pointers, ranges, leaves, overlaps }
    }

    pub fn frame(&self, tensor: Tensor) -> Frame {
        // The slices are summed before the output is stored.
        let skipped = usize::from(tensor == Tensor::Out && self.plan.tiling.slices > 1);
        let roles = &self.plan.tiling.roles(tensor)[skipped..];
        Frame {
            shape: roles.iter().map(|&role| self.plan.tiling.dot_extent(role).into()).collect(),
            ranges: roles.iter().map(|&role| self.ranges[role as usize]).collect(),
        }
    }

    /// Whether the last step, and no other, may reach past the end of K.
    pub fn has_ragged_end(&self, exprs: &Exprs) -> bool {
        self.is_guarded(exprs, Role::K) && self.plan.problem.group(Role::K).outer.is_empty()
    }

    pub fn is_guarded(&self, exprs: &Exprs, role: Role) -> bool {
        self.plan.schedule.domain.needs_guard(exprs, self.plan.schedule.role(role).whole)
    }

    /// An operand's tile. Past the edge of M, N or the batch it repeats the tile's first elements, which costs the loop
    /// nothing and changes only results that are not stored. Past the end of K it is masked.
    pub fn operand(&self, writer: &mut Writer, tensor: Tensor, frame: &Frame, step: KStep) -> TileAddresses {
        let (Plan { problem, schedule, tiling, .. }, exprs) = (self.plan, &mut writer.exprs);
        let mut leaves = self.leaves_at(step.index);
        let (indices, mut mask) = (schedule.domain.indices(exprs, &leaves), exprs.boolean(true));
        for role in tensor.roles() {
            if !self.is_guarded(exprs, role) || self.overlaps[role as usize].is_some() {
                continue;
            }
            let (within, limit) = self.edge(exprs, &indices, role);
            if role == Role::K {
                let whole = exprs.constant(32, tiling.k.into());
                let limit = exprs.select(step.is_whole, whole, limit);
                mask = exprs.compare(Predicate::Less, within, limit);
                continue;
            }
            let vector = if problem.order(tensor)[0] == role { problem.vector(tensor) } else { 1 };
            // Lanes of a copy that read one address take turns, so as few as possible repeat the same element.
            let is_only_tile = |extent: &u64| (1..tiling.extent(role).into()).contains(extent);
            let inside = problem.extent(role).filter(is_only_tile).map_or(vector, |extent| 1 << extent.ilog2());
            let repeated = exprs.with_constant(BinaryOp::RemUnsigned, within, inside.min(tiling.extent(role)).into());
            let is_inside = exprs.compare(Predicate::Less, within, limit);
            leaves[role as usize].1 = exprs.select(is_inside, within, repeated);
        }
        let indices = schedule.domain.indices(exprs, &leaves);
        self.access(writer, tensor, frame, &indices, mask)
    }

    pub fn output(&self, writer: &mut Writer, frame: &Frame) -> TileAddresses {
        let exprs = &mut writer.exprs;
        let indices = self.plan.schedule.domain.indices(exprs, &self.leaves);
        let mut mask = exprs.boolean(true);
        for role in Tensor::Out.roles() {
            let is_own = match self.overlaps[role as usize] {
                Some(overlap) => exprs.compare(Predicate::LessOrEqual, overlap, self.ranges[role as usize]),
                None if self.is_guarded(exprs, role) => {
                    let (within, limit) = self.edge(exprs, &indices, role);
                    exprs.compare(Predicate::Less, within, limit)
                }
                None => continue,
            };
            mask = exprs.binary(BinaryOp::And, mask, is_own);
        }
        self.access(writer, Tensor::Out, frame, &indices, mask)
    }

    /// The index of every axis at the first element of the step's tiles.
    pub fn corner(&self, exprs: &mut Exprs, step: Expr) -> Indices {
        let mut leaves = self.leaves_at(step);
        leaves[..ROLES.len()].iter_mut().for_each(|(_, index)| *index = exprs.constant(32, 0));
        self.plan.schedule.domain.indices(exprs, &leaves)
    }

    fn leaves_at(&self, step: Expr) -> Vec<(AxisId, Expr)> {
        let schedule = &self.plan.schedule;
        let steps = schedule.split.map_or(schedule.role(Role::K).tiles, |[_, steps]| steps);
        [&self.leaves[..], &[(steps, step)]].concat()
    }

    /// An element's place in the tile along `role`, and the place where the tensor ends, both in 32 bits.
    fn edge(&self, exprs: &mut Exprs, indices: &Indices, role: Role) -> (Expr, Expr) {
        let whole = self.plan.schedule.role(role).whole;
        let (within, start) = exprs.partition(indices.of(whole), |_, variance| variance.per_thread);
        let mut left = exprs.sub(self.plan.schedule.domain.extent(whole), start);
        let facts = exprs.facts(left);
        if i32::try_from(facts.min).is_err() || i32::try_from(facts.max).is_err() {
            left = exprs.with_constant(BinaryOp::Min, left, self.plan.tiling.extent(role).into());
        }
        (exprs.cast(within, 32), exprs.cast(left, 32))
    }

    fn access(
        &self,
        writer: &mut Writer,
        tensor: Tensor,
        frame: &Frame,
        indices: &Indices,
        mask: Expr,
    ) -> TileAddresses {
        let (schedule, domain, exprs) = (&self.plan.schedule, &self.plan.schedule.domain, &mut writer.exprs);
        let is_masked = exprs.as_constant(mask).is_none_or(|truth| truth == 0);
        let offset = domain.offset(exprs, &schedule.stored(&self.plan.problem, tensor), indices);
        let (mut within, start) = exprs.partition(offset, |_, variance| variance.per_thread);
        // Offsets of 32 bits leave the upper half of an address to the scalar unit.
        let facts = exprs.facts(within);
        if facts.is_non_negative() && facts.max < 1 << 28 {
            within = exprs.cast(within, 32);
        }
        let (base, start) = (self.pointers[tensor as usize], writer.scalar(start));
        let first = writer.value(ops::AddPtr::spec(base, start), base.ty());
        let (ty, within) = (frame.ty(base.ty()), writer.tensor(within, frame));
        let first = writer.value(ops::Splat::spec(first), ty);
        let pointers = writer.value(ops::AddPtr::spec(first, within), ty);
        TileAddresses { pointers, mask: is_masked.then(|| writer.tensor(mask, frame)) }
    }
}

/// The part of K, the batch, the row and the column of workgroup `id`. Rows go in bands, each walked column by column,
/// so that workgroups that run together share rows of A and columns of B in the L2 cache.
fn locate(exprs: &mut Exprs, id: Expr, parts: u32, [batches, rows, columns]: [Expr; 3], band: u32) -> [Expr; 4] {
    let zero = exprs.constant(32, 0);
    let outermost = |exprs: &mut Exprs, index: Expr, count: Expr, each: Expr| match exprs.as_constant(count) {
        Some(1) => [zero, index],
        _ => divide(exprs, index, each),
    };
    let (per_batch, parts) = (exprs.mul(rows, columns), exprs.constant(32, parts.into()));
    let per_part = exprs.mul(batches, per_batch);
    let [part, id] = outermost(exprs, id, parts, per_part);
    let [batch, id] = outermost(exprs, id, batches, per_batch);
    if band == 1 || exprs.as_constant(columns) == Some(1) {
        let [row, column] = outermost(exprs, id, rows, columns);
        return [part, batch, row, column];
    }
    let height = exprs.with_constant(BinaryOp::Min, rows, band.into());
    let per_band = exprs.mul(height, columns);
    let [bands_before, id] = divide(exprs, id, per_band);
    let first_row = exprs.scale(bands_before, band.into());
    let left = exprs.sub(rows, first_row);
    let [column, row] = if let Some(rows) = exprs.as_constant(rows) {
        // Two divisions by constants are quicker than one by a variable.
        let (last, is_last) =
            (exprs.constant(32, (rows - 1) % i64::from(band) + 1), exprs.compare(Predicate::Less, left, height));
        let [in_last, in_others] = [last, height].map(|height| divide(exprs, id, height));
        [0, 1].map(|part| exprs.select(is_last, in_last[part], in_others[part]))
    } else {
        let height = exprs.binary(BinaryOp::Min, left, height);
        divide(exprs, id, height)
    };
    [part, batch, exprs.add(first_row, row), column]
}
