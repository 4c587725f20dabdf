//! Loading and storing a workgroup's tiles through descriptors.

use super::addresses::Workgroup;
use super::blocking::{Along, Blocking, Dimension};
use super::writer::Writer;
use dotile_expr::Expr;
use dotile_ir::attributes::{APART, PEERS};
use dotile_ir::prelude::*;
use dotile_ir::{Value, ops};

pub struct Blocks<'b> {
    pub blocking: &'b Blocking,
    pub descriptor: Value,
}

impl Blocks<'_> {
    pub fn load(&self, writer: &mut Writer, workgroup: &Workgroup, step: Expr) -> Value {
        let corner = self.corner(writer, workgroup, step);
        let mut spec = ops::DescriptorLoad::spec(self.descriptor, &corner);
        if self.blocking.peers > 0 {
            spec = spec.attr(PEERS, writer.context().i32(self.blocking.peers.into()));
        }
        let block = writer.value(spec, self.blocking.tile(writer.context()).ty());
        self.turned(writer, workgroup, block)
    }

    pub fn store(&self, writer: &mut Writer, workgroup: &Workgroup, tile: Value) {
        let (corner, block) =
            (self.corner(writer, workgroup, workgroup.steps[0]), self.turned(writer, workgroup, tile));
        let spec = match workgroup.plan.tiling.split_k {
            1 => ops::DescriptorStore::spec(self.descriptor, block, &corner),
            _ => ops::DescriptorReduce::spec(self.descriptor, block, &corner, ops::ReduceKind::Add),
        };
        let follows_strip = self.blocking.dimensions.iter().any(|dimension| dimension.start > 0);
        writer.builder.create(if follows_strip { APART.added_to(spec) } else { spec });
    }

    fn corner(&self, writer: &mut Writer, workgroup: &Workgroup, step: Expr) -> Vec<Value> {
        let (indices, plan) = (workgroup.corner(&mut writer.exprs, step), workgroup.plan);
        let roots = plan.schedule.stored(&plan.problem, self.blocking.tensor);
        let index = |dimension: &Dimension| {
            let axis = match dimension.along {
                Along::Side(role) => plan.schedule.role(role).whole,
                Along::Stored(place) => roots[place],
            };
            let start = writer.exprs.add_constant(indices.of(axis), dimension.start);
            let narrow = writer.exprs.cast(start, 32);
            writer.scalar(narrow)
        };
        self.blocking.dimensions.iter().map(index).collect()
    }

    /// A block may have the dot's two dimensions in the other order.
    fn turned(&self, writer: &mut Writer, workgroup: &Workgroup, tile: Value) -> Value {
        let is_in_order =
            self.blocking.sides().map(|(role, _)| role).eq(self.blocking.tensor.roles()[1..].iter().copied());
        if is_in_order != workgroup.plan.tiling.is_transposed {
            return tile;
        }
        let ty = tile.ty().with_shape(&Vec::from_iter(tile.ty().shape().into_iter().rev()));
        writer.value(ops::Trans::spec(tile, &[1, 0]), ty)
    }
}
