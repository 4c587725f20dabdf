//! Makes tensors anew in other layouts, from their loads up, so that no data moves between threads.
//!
//! Pointers and masks are recomputed too, and a loop gains a carried value for each one that it needs. A buffer that
//! only [holds values](Buffer::holds_values) is looked through. The old ops stay, for [`sweep`] to erase.

use super::buffer::Buffer;
use super::fences::fence;
use super::flow::{Slot, append_slots};
use super::sweep::sweep;
use dotile_ir::{Attr, Builder, Kind, Op, OpSpec, TensorType, Type, Value, ops};
use dotile_layout::{Distributed, Encoding, Linear};
use rustc_hash::FxHashMap;

/// The most tensors that are made anew for one group of dots.
const MAX_NODES: usize = 4096;

/// A value in a new layout, as an index into [`Relayout::nodes`].
type NodeId = usize;

enum Recipe {
    /// The same tensor as another node.
    Same(NodeId),
    /// The value's own op again, with nodes in place of its tensor operands.
    Repeat(Op, Vec<(usize, NodeId)>),
    /// A load of what an asynchronous copy would have put in shared memory.
    Fetch(Op, Vec<(usize, NodeId)>),
    /// A new slot beside this one, with these inputs.
    Carry(Slot, Vec<NodeId>),
    /// The body's argument for the slot of another node.
    Carried(NodeId),
}

#[derive(Default)]
pub struct Relayout {
    nodes: Vec<(Value, Type)>,
    ids: FxHashMap<(Value, Type), NodeId>,
    recipes: Vec<Recipe>,
    bypassed: Vec<Buffer>,
}

/// A `#ttg.linear` layout with these bases.
pub fn linear(layout: &Distributed) -> Encoding {
    let bases = |bases: &[u32]| bases.iter().map(|&basis| layout.shape.coordinates(basis)).collect();
    Encoding::Linear(Linear { register: bases(&layout.register), lane: bases(&layout.lane), warp: bases(&layout.warp) })
}

impl Relayout {
    /// Plans `tensor` in `encoding`. `None` if that is impossible, after which the plan must be dropped.
    pub fn request(&mut self, tensor: Value, encoding: &Encoding) -> Option<NodeId> {
        let id = self.node(tensor, tensor.ty().context().encoding(encoding));
        while self.recipes.len() < self.nodes.len() {
            let (value, ty) = self.nodes[self.recipes.len()];
            let recipe = self.recipe(value, ty).filter(|_| self.nodes.len() <= MAX_NODES)?;
            self.recipes.push(recipe);
        }
        Some(id)
    }

    /// Makes the tensors, hands them to `finish` by the numbers from `request`, and erases what is then unused.
    pub fn apply(self, root: Op, warps: u32, finish: impl FnOnce(&[Value])) {
        let values = self.build(root);
        finish(&values);
        let made = self
            .recipes
            .iter()
            .zip(values)
            .filter(|(recipe, _)| matches!(recipe, Recipe::Repeat(..) | Recipe::Fetch(..)));
        let made = made.filter_map(|(_, value)| value.defining_op());
        let loads: Vec<Op> = made.filter(|op| matches!(op.kind(), Kind::Load | Kind::BufferLoad)).collect();
        loads.iter().copied().for_each(sink_prefetch);
        if warps > 1 {
            fence(root, &loads);
        }
        // A buffer that is still allocated after the sweep is looked up afresh: loops have been rebuilt.
        let allocs: Vec<Op> = self.bypassed.iter().filter(|it| it.has_effects()).map(|it| it.alloc.0).collect();
        sweep(root);
        let unread = allocs.iter().filter_map(|alloc| Buffer::behind(alloc.result(0))).filter(|it| it.loads.is_empty());
        if unread.map(Buffer::abandon).count() > 0 {
            sweep(root);
        }
    }

    fn node(&mut self, value: Value, encoding: Attr) -> NodeId {
        let old = value.ty();
        let element = old.as_memdesc().map_or(old.element(), |view| view.element);
        let key = (value, TensorType { shape: old.shape(), element, encoding: Some(encoding) }.ty());
        *self.ids.entry(key).or_insert_with(|| {
            self.nodes.push(key);
            self.nodes.len() - 1
        })
    }

    fn tensor_operands(&mut self, op: Op, encoding: Attr) -> Vec<(usize, NodeId)> {
        let tensors = op.operands().enumerate().filter(|(_, operand)| operand.ty().is_tensor());
        tensors.map(|(index, operand)| (index, self.node(operand, encoding))).collect()
    }

    fn recipe(&mut self, value: Value, ty: Type) -> Option<Recipe> {
        let encoding = ty.as_tensor()?.encoding?;
        if let Some(slot) = Slot::of(value).filter(|slot| slot.op.kind() != Kind::Select) {
            if value.defining_op().is_none() {
                return Some(Recipe::Carried(self.node(slot.op.result(slot.index), encoding)));
            }
            let inputs = slot.inputs().into_iter().map(|(user, operand)| self.node(user.operand(operand), encoding));
            return Some(Recipe::Carry(slot, inputs.collect()));
        }
        if value.ty().as_memdesc().is_some() {
            let writer = self.bypassed.iter().find_map(|buffer| buffer.writer(value))?;
            return match writer.kind() {
                Kind::LocalAlloc | Kind::LocalStore => Some(Recipe::Same(self.node(writer.operand(0), encoding))),
                _ => Some(Recipe::Fetch(writer, self.tensor_operands(writer, encoding))),
            };
        }
        let op = value.defining_op()?;
        let operand_encoding = match op.kind() {
            Kind::ConvertLayout | Kind::InThreadTranspose => {
                return Some(Recipe::Same(self.node(op.operand(0), encoding)));
            }
            Kind::LocalLoad => {
                let view = op.operand(0);
                if !self.bypassed.iter().any(|buffer| buffer.views.contains(&view)) {
                    self.bypassed.push(Buffer::behind(view).filter(Buffer::holds_values)?);
                }
                return Some(Recipe::Same(self.node(view, encoding)));
            }
            Kind::ExpandDims => {
                let (dim, parent) = (ops::ExpandDims(op).axis() as usize, Box::new(Encoding::clone(&*ty.encoding()?)));
                op.context().encoding(&Encoding::Slice { dim, parent })
            }
            Kind::Trans => {
                let order = ops::Trans(op).order();
                let back = (0..order.len()).map(|dim| order.iter().position(|&from| from == dim as i64));
                op.context().encoding(&linear(&ty.layout().ok()?.transposed(&back.collect::<Option<Vec<_>>>()?)))
            }
            Kind::Constant if value.constant()?.splat_value().is_some() => encoding,
            Kind::Load if !ops::Load(op).is_volatile() => encoding,
            Kind::BufferLoad | Kind::Splat | Kind::MakeRange | Kind::Broadcast => encoding,
            kind if kind.is_elementwise() && op.result_count() == 1 => encoding,
            _ => return None,
        };
        Some(Recipe::Repeat(op, self.tensor_operands(op, operand_encoding)))
    }

    /// Nodes form cycles round loops, so every op is made with its old operands first and connected afterwards.
    fn build(&self, root: Op) -> Vec<Value> {
        let builder = &mut Builder::before(root);
        let mut made: Vec<Option<Value>> = vec![None; self.nodes.len()];
        let mut connections = vec![];
        let mut carriers: Vec<(Op, Vec<_>)> = vec![];
        for (id, (recipe, &(_, ty))) in self.recipes.iter().zip(&self.nodes).enumerate() {
            match recipe {
                Recipe::Repeat(op, inputs) | Recipe::Fetch(op, inputs) => {
                    builder.loc = op.loc();
                    let is_fetch = matches!(recipe, Recipe::Fetch(..));
                    let new = if is_fetch {
                        fetch(builder.set_after(*op), *op, ty)
                    } else {
                        repeat(builder.set_after(*op), *op, ty)
                    };
                    for (index, operand) in new.operands().enumerate() {
                        let input = inputs.iter().find(|(old, _)| op.operand(*old) == operand);
                        connections.extend(input.map(|&(_, input)| ((new, index), input)));
                    }
                    made[id] = Some(new.result(0));
                }
                Recipe::Carry(slot, inputs) => match carriers.iter_mut().find(|(op, _)| *op == slot.op) {
                    Some((_, added)) => added.push((id, inputs)),
                    None => carriers.push((slot.op, vec![(id, inputs)])),
                },
                Recipe::Same(_) | Recipe::Carried(_) => {}
            }
        }
        for (old, added) in carriers {
            let first = old.result_count();
            let op = append_slots(builder, old, &added.iter().map(|&(id, _)| self.nodes[id].1).collect::<Vec<_>>());
            for (index, (id, inputs)) in (first..).zip(added) {
                made[id] = Some(op.result(index));
                connections.extend(Slot { op, index }.inputs().into_iter().zip(inputs.iter().copied()));
            }
        }
        let value = |mut id: NodeId| {
            while let Recipe::Same(other) = self.recipes[id] {
                id = other;
            }
            match self.recipes[id] {
                Recipe::Carried(result) => Slot::of(made[result]?)?.outputs().pop(),
                _ => made[id],
            }
        };
        let values: Vec<Value> = (0..made.len()).map(|id| value(id).expect("every node has been made")).collect();
        connections.into_iter().for_each(|((op, index), id)| builder.set_operand(op, index, values[id]));
        values
    }
}

fn repeat(builder: &mut Builder, op: Op, ty: Type) -> Op {
    let mut spec = OpSpec::like(op).operands(&op.operands().collect::<Vec<_>>()).result(ty);
    if let Some(element) = op.result(0).constant().and_then(Attr::splat_value) {
        spec = spec.attr("value", element.splat(ty));
    }
    if let Some(load) = ops::BufferLoad::of(op) {
        spec = with_contiguity(spec, load.contiguity(), load.offsets(), ty);
    }
    builder.create(spec)
}

fn fetch(builder: &mut Builder, copy: Op, ty: Type) -> Op {
    let spec = if let Some(copy) = ops::BufferLoadToLocal::of(copy) {
        let spec = ops::BufferLoad::spec(copy.ptr(), copy.offsets(), copy.stride(), copy.mask(), copy.other());
        with_contiguity(spec, copy.contiguity(), copy.offsets(), ty)
    } else {
        let copy = ops::AsyncCopy(copy);
        // A copy fills what it masks off with zeros, where a load would leave it undefined.
        let other = copy.mask().map(|_| copy.other().unwrap_or_else(|| builder.constant(ty, Attr::number(ty, 0))));
        ops::Load::spec(copy.src(), copy.mask(), other)
    };
    let hints = copy.attrs().into_iter().filter(|(name, _)| matches!(name.as_str(), "cachePolicy" | "isVolatile"));
    builder.create(hints.fold(spec, |spec, (name, value)| spec.attr(&name, value)).result(ty))
}

/// `contiguity` speaks of a thread's first registers, so it holds as far as both layouts agree on those.
fn with_contiguity(spec: OpSpec, contiguity: i64, offsets: Value, ty: Type) -> OpSpec {
    let shared = match (offsets.ty().layout(), ty.layout()) {
        (Ok(old), Ok(new)) => old.register.iter().zip(&new.register).take_while(|(old, new)| old == new).count(),
        _ => 0,
    };
    spec.attr("contiguity", ty.context().i32(contiguity.min(1 << shared)))
}

/// Moves a load for the next iteration to the end of this one, where it can reuse the registers of the current tile.
fn sink_prefetch(load: Op) {
    let Some(end) = load.result(0).only_user().filter(|&user| user.kind() == Kind::Yield && load.is_before(user))
    else {
        return;
    };
    let leaves_global_memory_alone = |op: Op| {
        use Kind::*;
        matches!(op.kind(), Load | BufferLoad | LocalLoad | LocalStore | LocalAlloc | AsyncCopy | BufferLoadToLocal)
            || matches!(op.kind(), AsyncCommit | AsyncWait)
            || op.is_effect_free()
    };
    if std::iter::successors(load.next(), |op| op.next()).all(leaves_global_memory_alone) {
        Builder::before(end).move_before(load, end);
    }
}
