//! The transforms that turn a contraction's axes into workgroups, steps along K, and a tile.

use super::domain::{AxisId, Domain, Factor};
use super::problem::{Problem, ROLES, Tensor};
use super::tiling::Tiling;
use dotile_expr::{Expr, Exprs, Facts, Replacements};
use dotile_ir::{Contraction, Error, Result, Role};

/// What became of the axes of one role.
#[derive(Clone, Copy, Debug)]
pub struct Tiled {
    /// The merged axis that was cut into tiles.
    pub whole: AxisId,
    /// Counts the tiles, and the role's other axes with them.
    pub tiles: AxisId,
    /// The workgroup's place in its cluster, if that spans several tiles of this role. `tiles` then counts clusters.
    pub peer: Option<AxisId>,
    /// The dot's dimension.
    pub within: AxisId,
}

pub struct Schedule {
    pub domain: Domain,
    /// Each dynamic axis of the contraction, with the symbol for its extent.
    pub sizes: Vec<(usize, Expr)>,
    /// The workgroup's part of K and the step within it, if K is split over workgroups.
    pub split: Option<[AxisId; 2]>,
    /// The thread's part of a tile's K, if that is sliced.
    pub slice: Option<AxisId>,
    roots: Vec<AxisId>,
    tiled: [Tiled; 4],
}

impl Schedule {
    pub fn new(problem: &Problem, tiling: &Tiling) -> Result<(Self, Exprs)> {
        let (mut exprs, mut domain) = (Exprs::default(), Domain::default());
        let axes = &problem.contraction.axes;
        let extents: Vec<Vec<Expr>> = (0..axes.len()).map(|axis| operand_extents(problem, &mut exprs, axis)).collect();
        let root = |(axis, extents): (&dotile_ir::ContractionAxis, &Vec<Expr>)| {
            domain.root(&axis.name, extents[0], axis.role == Role::K)
        };
        let roots: Vec<AxisId> = axes.iter().zip(&extents).map(root).collect();
        let one = exprs.constant(64, 1);
        // A role without axes gets one of extent 1, which no tensor stores.
        let stand_ins = ROLES.map(|role| {
            problem.group(role).tiled.is_empty().then(|| domain.root(&format!("({role:?})"), one, role == Role::K))
        });

        let mut tiled = ROLES.map(|role| {
            let group = problem.group(role);
            let mut merged = |domain: &mut Domain, axes: &[usize], innermost: Option<AxisId>| {
                let axes = axes.iter().map(|&axis| roots[axis]).chain(innermost).rev();
                axes.reduce(|inner, outer| domain.merge(&mut exprs, [outer, inner])).expect("a role has an axis")
            };
            let whole = merged(&mut domain, &group.tiled, stand_ins[role as usize]);
            let names = ["tiles", "tile", "cluster", "peer"].map(|part| format!("{role:?}.{part}"));
            let [side, peers] = [tiling.extent(role), tiling.peers_along(role)];
            let spanned = if peers > 1 { &names[2] } else { &names[1] };
            let [tiles, within] = domain.split(&mut exprs, whole, Factor::Inner(side * peers), [&names[0], spanned]);
            let shared =
                (peers > 1).then(|| domain.split(&mut exprs, within, Factor::Inner(side), [&names[3], &names[1]]));
            let (peer, within) = shared.map_or((None, within), |[peer, within]| (Some(peer), within));
            let outer = group.outer.iter().rev().map(|&axis| roots[axis]);
            let tiles = outer.fold(tiles, |inner, outer| domain.merge(&mut exprs, [outer, inner]));
            Tiled { whole, tiles, peer, within }
        });
        let k = &mut tiled[Role::K as usize];
        let split = (tiling.split_k > 1)
            .then(|| domain.split(&mut exprs, k.tiles, Factor::Outer(tiling.split_k), ["K.parts", "K.steps"]));
        let slice = (tiling.slices > 1).then(|| {
            let names = ["K.slices", "K.slice"];
            let [slice, within] = domain.split(&mut exprs, k.within, Factor::Outer(tiling.slices), names);
            k.within = within;
            slice
        });
        let [batch, m, n, k] = tiled;
        let units = (0..axes.len()).filter(|&axis| axes[axis].extent == Some(1)).map(|axis| roots[axis]);
        let grid =
            split.map(|[part, _]| part).into_iter().chain([batch.tiles, m.tiles, n.tiles]).chain(n.peer).chain(m.peer);
        let step = split.map_or(k.tiles, |[_, step]| step);
        let tile = slice.into_iter().chain(tiled.map(|role| role.within));
        domain.reorder(&units.chain(grid).chain([step]).chain(tile).collect::<Vec<_>>());

        // An axis took A's extent, which B may know better.
        let equal = Replacements::of_equal(&exprs, &extents).map_err(|error| Error::invalid(error.to_string()))?;
        let domain = domain.replay(&mut exprs, |exprs, extent| equal.apply(exprs, extent));
        let dynamic = (0..axes.len()).filter(|&axis| axes[axis].extent.is_none());
        let sizes = dynamic.map(|axis| (axis, domain.extent(roots[axis]))).collect();
        Ok((Self { domain, sizes, split, slice, roots, tiled }, exprs))
    }

    pub fn role(&self, role: Role) -> Tiled {
        self.tiled[role as usize]
    }

    /// The roots along which the tensor varies, in the order of memory.
    pub fn stored(&self, problem: &Problem, tensor: Tensor) -> Vec<AxisId> {
        problem.stored(tensor).into_iter().map(|axis| self.roots[axis]).collect()
    }
}

/// The extent that each operand gives an axis, unless it broadcasts.
fn operand_extents(problem: &Problem, exprs: &mut Exprs, index: usize) -> Vec<Expr> {
    let axis = &problem.contraction.axes[index];
    let facts = Facts::between(64, 0, Contraction::MAX_ELEMENTS).multiple_of(problem.multiples[index].into());
    let given = axis.operands.iter().flatten().filter(|at| at.extent != Some(1) || axis.extent == Some(1));
    let extent = |at: &dotile_ir::OperandAxis| match at.extent {
        Some(extent) => exprs.constant(64, extent),
        None => exprs.symbol(&axis.name, facts),
    };
    given.map(extent).collect()
}
