//! A contraction as a batched matrix product: which axes make up each of its four dimensions, and how they lie in memory.

use super::options::Overrides;
use dotile_ir::{Contraction, Error, Result, Role};
use dotile_target::{Scalar, Target, WIDEST_ACCESS_BYTES};

/// A run of axes below this size is short, unless whole tiles of the least size cover it.
const SHORT_RUN: u64 = 64;
const LEAST_TILE: u64 = 16;
pub const ROLES: [Role; 4] = [Role::Batch, Role::M, Role::N, Role::K];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Tensor {
    A,
    B,
    Out,
}

impl Tensor {
    pub const ALL: [Self; 3] = [Self::A, Self::B, Self::Out];
    pub const OPERANDS: [Self; 2] = [Self::A, Self::B];

    pub fn name(self) -> &'static str {
        ["a", "b", "out"][self as usize]
    }

    /// In the order of a dot's dimensions.
    pub fn roles(self) -> [Role; 3] {
        match self {
            Self::A => [Role::Batch, Role::M, Role::K],
            Self::B => [Role::Batch, Role::K, Role::N],
            Self::Out => [Role::Batch, Role::M, Role::N],
        }
    }
}

/// The axes of one role, outermost first, by their places in [`Contraction::axes`].
#[derive(Clone, Debug, Default)]
pub struct Group {
    /// Those that a tile does not span: each index is another workgroup, or another step along K.
    pub outer: Vec<usize>,
    /// Those that are merged and then cut into tiles.
    pub tiled: Vec<usize>,
}

#[derive(Clone)]
pub struct Problem {
    pub contraction: Contraction,
    pub target: Target,
    /// For each axis, a power of two that divides its extent.
    pub multiples: Vec<u32>,
    /// Whether the target has descriptors, and the launcher makes them.
    pub has_tensor_maps: bool,
    groups: [Group; 4],
}

impl Problem {
    pub fn new(contraction: Contraction, target: Target, overrides: &Overrides) -> Result<Self> {
        let known = |extent: i64| 1 << extent.trailing_zeros().min(20);
        let mut multiples: Vec<u32> = contraction.axes.iter().map(|axis| axis.extent.map_or(1, known)).collect();
        for (name, multiple) in &overrides.multiples {
            let Some(axis) = contraction.axes.iter().position(|axis| axis.name == *name) else {
                let names: Vec<_> = contraction.axes.iter().map(|axis| axis.name.as_str()).collect();
                return Err(Error::invalid(format!("has no axis {name:?}; its axes are {}", names.join(", "))));
            };
            match contraction.axes[axis].extent {
                Some(extent) if extent % i64::from(*multiple) != 0 => {
                    return Err(Error::invalid(format!("has {name} = {extent}, which is no multiple of {multiple}")));
                }
                _ => multiples[axis] = multiples[axis].max(*multiple),
            }
        }
        let has_tensor_maps = overrides.has_tensor_maps && target.features.async_units;
        let mut problem = Self { contraction, target, multiples, has_tensor_maps, groups: Default::default() };
        problem.groups = ROLES.map(|role| problem.group_axes(role));
        Ok(problem)
    }

    /// Whether every extent is known, and none is 0.
    pub fn is_static(&self) -> bool {
        self.contraction.axes.iter().all(|axis| axis.extent > Some(0))
    }

    pub fn group(&self, role: Role) -> &Group {
        &self.groups[role as usize]
    }

    pub fn element(&self, tensor: Tensor) -> Scalar {
        if tensor == Tensor::Out { self.contraction.stored } else { self.contraction.input }
    }

    /// The tensor's axes in the order of memory, without those of extent 1.
    pub fn stored(&self, tensor: Tensor) -> Vec<usize> {
        let axes = &self.contraction.axes;
        let position = |axis: usize| match tensor {
            Tensor::Out => (axes[axis].role != Role::K && axes[axis].extent != Some(1)).then_some(axis),
            _ => axes[axis].operands[tensor as usize].filter(|at| at.extent != Some(1)).map(|at| at.position),
        };
        let mut stored: Vec<usize> = (0..axes.len()).filter(|&axis| position(axis).is_some()).collect();
        stored.sort_by_key(|&axis| position(axis));
        stored
    }

    /// The product of the extents, counting an empty one as 1; `None` if any is dynamic.
    pub fn size(&self, axes: &[usize]) -> Option<u64> {
        axes.iter().map(|&axis| Some(self.contraction.axes[axis].extent?.max(1) as u64)).product()
    }

    /// The extent that the tiles of `role` must cover.
    pub fn extent(&self, role: Role) -> Option<u64> {
        self.size(&self.group(role).tiled)
    }

    /// The tensor's roles, from the one that is fastest in memory to the slowest.
    pub fn order(&self, tensor: Tensor) -> [Role; 3] {
        let (stored, mut roles) = (self.stored(tensor), tensor.roles());
        roles.sort_by_key(|&role| stored.iter().position(|axis| self.group(role).tiled.last() == Some(axis)));
        roles.reverse();
        roles
    }

    /// How many neighbours along the tensor's fastest role are always one aligned access.
    pub fn vector(&self, tensor: Tensor) -> u32 {
        let (stored, tiled) = (self.stored(tensor), &self.group(self.order(tensor)[0]).tiled);
        let run = stored.iter().rev().zip(tiled.iter().rev()).take_while(|(stored, tiled)| stored == tiled);
        let widest = WIDEST_ACCESS_BYTES / self.element(tensor).bytes();
        run.fold(1, |width, (&axis, _)| (width * self.multiples[axis]).min(widest))
    }

    /// Whether the tensor's rows are too unaligned for the widest access.
    pub fn is_narrow(&self, tensor: Tensor) -> bool {
        self.vector(tensor) * self.element(tensor).bytes() < WIDEST_ACCESS_BYTES
    }

    /// The same problem for those dynamic sizes that would let the operands be loaded wider, if there are any.
    pub fn aligned(&self) -> Option<Self> {
        let mut aligned = self.clone();
        for tensor in Tensor::OPERANDS {
            let last = self.stored(tensor).pop().filter(|&axis| self.contraction.axes[axis].extent.is_none());
            if let Some(axis) = last.filter(|&axis| self.multiples[axis] == 1) {
                aligned.multiples[axis] = WIDEST_ACCESS_BYTES / self.element(tensor).bytes();
            }
        }
        Tensor::OPERANDS.iter().any(|&tensor| aligned.vector(tensor) > self.vector(tensor)).then_some(aligned)
    }

    fn group_axes(&self, role: Role) -> Group {
        let tensors = Tensor::ALL.into_iter().filter(|tensor| tensor.roles().contains(&role));
        let tensors: Vec<Vec<usize>> = tensors.map(|tensor| self.stored(tensor)).collect();
        let has_role = |axis: &usize| self.contraction.axes[*axis].role == role;
        // A tensor that ends in this role decides the order, so that its accesses are wide.
        let leader = tensors.iter().find(|stored| stored.last().is_some_and(has_role)).unwrap_or(&tensors[0]);
        let mut outer: Vec<usize> = leader.iter().copied().filter(has_role).collect();
        let adjacent = |pair: &[usize]| tensors.iter().all(|stored| stored.windows(2).any(|other| other == pair));
        let run = outer.windows(2).rposition(|pair| !adjacent(pair)).map_or(0, |gap| gap + 1);
        // Merging across a gap costs a division for each element, which pays only if tiles would be mostly empty.
        let is_short = self.size(&outer[run..]).is_some_and(|size| size < SHORT_RUN && size % LEAST_TILE != 0);
        let tiled = outer.split_off(if is_short && self.size(&outer).is_some() { 0 } else { run });
        Group { outer, tiled }
    }
}
