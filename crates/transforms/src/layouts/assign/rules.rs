//! How the layouts of an op's operands and results follow from the one that is chosen for the op, and back.

use super::accesses::plain;
use super::dots::is_by_warp_group;
use crate::layouts::small_dots::SpreadDot;
use dotile_ir::prelude::*;
use dotile_ir::{BlockAccess, Fp4Upcast, GlobalAccess, Kind, ModuleInfo, Op, ScaledFactor, Type, Value, ops};
use dotile_layout::{Blocked, Distributed, DotOperand, Element, Encoding, Shape, inverse_order};
use std::rc::Rc;

#[derive(Clone)]
pub enum Rule {
    /// All tensors have the chosen layout.
    Same,
    /// The result has it, and the operand lacks this dimension.
    Adds(usize),
    /// The operands have it, and the results lack this dimension.
    Removes(usize),
    /// The operand has it.
    Trans(Vec<usize>),
    /// The operand has it. Each shape is given.
    Reshape([Shape; 2]),
    /// The two halves have it. The second shape is the whole's.
    Join([Shape; 2]),
    Split([Shape; 2]),
    Cat([Shape; 2]),
    /// The bytes have it, and hold pairs along this dimension. The second shape is the result's.
    Unpacks(usize, [Shape; 2]),
    /// A has it.
    Dot,
    /// The plan of a small dot fixes all its layouts.
    SpreadDot(Rc<SpreadDot>),
    /// Nothing is known of the op, so all its tensors have the plain layout.
    Plain,
}

/// What an op asks of an operand.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Need {
    Registers(Type),
    /// A buffer, or else registers of this type.
    Shared(Option<Type>),
}

fn transposed(encoding: &Encoding, shape: &[i64], order: &[usize]) -> Option<Encoding> {
    let Encoding::Blocked(old) = encoding else {
        return Some(Encoding::from(&encoding.distributed(&Shape::new(shape).ok()?).ok()?.transposed(order)));
    };
    let [size_per_thread, threads_per_warp, warps_per_cta] =
        [&old.size_per_thread, &old.threads_per_warp, &old.warps_per_cta]
            .map(|counts| order.iter().map(|&dim| counts[dim]).collect());
    let order = old.order.iter().filter_map(|dim| order.iter().position(|from| from == dim)).collect();
    Some(Encoding::Blocked(Blocked { size_per_thread, threads_per_warp, warps_per_cta, order }))
}

fn sliced(encoding: &Encoding, dim: usize) -> Encoding {
    Encoding::Slice { dim, parent: Box::new(encoding.clone()) }
}

fn unsliced(encoding: &Encoding, wanted: usize) -> Option<Encoding> {
    if let Encoding::Slice { dim, parent } = encoding { (*dim == wanted).then(|| *parent.clone()) } else { None }
}

/// The layout of each half, if the bit that tells them apart is in registers.
fn halved(encoding: &Encoding, [half, whole]: &[Shape; 2]) -> Option<Encoding> {
    let flat = |shape: &Shape| Shape::new(&[shape.elements().into()]).ok();
    let layout = encoding.distributed(whole).ok()?.reshaped(flat(whole)?);
    Some(Encoding::from(&layout.halved(flat(half)?, 0)?.reshaped(half.clone())))
}

fn paired(encoding: &Encoding, [half, whole]: &[Shape; 2]) -> Option<Encoding> {
    Some(Encoding::from(&encoding.distributed(half).ok()?.paired(whole.clone())))
}

/// `layout`, as the dot operand with this other `kWidth` if it is that, since only those get buffers and pipelines.
fn like_operand(layout: &Distributed, model: &Encoding, k_width: impl Fn(u32) -> u32) -> Encoding {
    let Encoding::DotOperand(model) = model else { return Encoding::from(layout) };
    let operand = Encoding::DotOperand(DotOperand { k_width: k_width(model.k_width), ..model.clone() });
    if operand.distributed(&layout.shape).is_ok_and(|own| own == *layout) { operand } else { Encoding::from(layout) }
}

fn unpacked(bytes: &Encoding, dim: usize, [from, to]: &[Shape; 2]) -> Option<Encoding> {
    Some(like_operand(&bytes.distributed(from).ok()?.doubled(to.clone(), dim), bytes, |width| 2 * width))
}

impl Rule {
    pub fn of(op: Op) -> Self {
        let shapes = |a: Value, b: Value| Some([Shape::new(&a.ty().shape()).ok()?, Shape::new(&b.ty().shape()).ok()?]);
        let forward = || shapes(op.operand(0), op.result(0));
        let mut ranks = op
            .operands()
            .chain(op.results())
            .filter(|value| value.ty().is_tensor())
            .map(|value| value.ty().shape().len());
        let rank = ranks.next();
        let rule = match op.kind() {
            Kind::ExpandDims => Some(Self::Adds(ops::ExpandDims(op).axis() as usize)),
            Kind::Reduce => Some(Self::Removes(ops::Combining(op).axis() as usize)),
            Kind::Trans => Some(Self::Trans(ops::Trans(op).order().iter().map(|&dim| dim as usize).collect())),
            Kind::Reshape => forward().map(Self::Reshape),
            Kind::Join => forward().map(Self::Join),
            Kind::Cat => forward().map(Self::Cat),
            Kind::Split => shapes(op.result(0), op.operand(0)).map(Self::Split),
            _ if let Some(upcast) = Fp4Upcast::of(op) => forward()
                .filter(|[from, _]| (upcast.axis as usize) < from.rank())
                .map(|shapes| Self::Unpacks(upcast.axis as usize, shapes)),
            Kind::Dot | Kind::DotScaled => Some(Self::Dot),
            Kind::Constant
            | Kind::Poison
            | Kind::MakeRange
            | Kind::Splat
            | Kind::Broadcast
            | Kind::Unsplat
            | Kind::Scan
            | Kind::Gather
            | Kind::Assert
            | Kind::Print
            | Kind::InlineAsm
            | Kind::MapElementwise
            | Kind::ConvertLayout => Some(Self::Same),
            kind => (kind.is_elementwise() || GlobalAccess::of(op).is_some() || BlockAccess::of(op).is_some())
                .then_some(Self::Same),
        };
        rule.filter(|rule| !matches!(rule, Self::Same) || ranks.all(|own| Some(own) == rank)).unwrap_or(Self::Plain)
    }

    /// The tensor of `op` that has the chosen layout.
    pub fn leader(&self, op: Op) -> Option<Value> {
        let mut tensors = op.operands().chain(op.results()).filter(|value| value.ty().is_tensor());
        if matches!(self, Self::Same | Self::Adds(_) | Self::Split(_)) { tensors.next_back() } else { tensors.next() }
    }

    pub fn operand(&self, chosen: &Encoding, index: usize, ty: Type, info: ModuleInfo) -> Option<Need> {
        let encoding = match (self, chosen) {
            (Self::Adds(dim), _) => sliced(chosen, *dim),
            (Self::Split(shapes), _) => paired(chosen, shapes)?,
            (Self::Unpacks(dim, shapes), _) if index > 0 => unpacked(chosen, *dim, shapes)?,
            (Self::Dot, Encoding::DotOperand(a)) => match index {
                0 if is_by_warp_group(a) => return Some(Need::Shared(Some(ty.with_encoding(chosen)))),
                1 if is_by_warp_group(a) => return Some(Need::Shared(None)),
                0 | 1 => Encoding::DotOperand(DotOperand { op_idx: index, ..a.clone() }),
                2 => *a.parent.clone(),
                // `--expand-dots` leaves no dot with only one scale.
                _ => return ScaledFactor::scale_type(ty, index - 3, &a.parent).map(Need::Registers),
            },
            (Self::SpreadDot(dot), _) if index < ops::AnyDot::ACCUMULATOR_OPERAND => dot.factor_layout(index).clone(),
            (Self::SpreadDot(dot), _) => dot.result_layout()?,
            (Self::Plain, _) => plain(&ty.shape(), info),
            _ => chosen.clone(),
        };
        Some(Need::Registers(ty.with_encoding(&encoding)))
    }

    pub fn result(&self, chosen: &Encoding, ty: Type, info: ModuleInfo) -> Option<Type> {
        let encoding = match (self, chosen) {
            (Self::Removes(dim), _) => sliced(chosen, *dim),
            (Self::Trans(order), _) => {
                transposed(chosen, &Vec::from_iter(inverse_order(order).into_iter().map(|dim| ty.shape()[dim])), order)?
            }
            (Self::Reshape([from, to]), _) => Encoding::from(&chosen.distributed(from).ok()?.reshaped(to.clone())),
            (Self::Join(shapes), _) => paired(chosen, shapes)?,
            (Self::Unpacks(dim, shapes), _) => unpacked(chosen, *dim, shapes)?,
            (Self::Cat([half, whole]), _) => {
                let mut layout = chosen.distributed(half).ok()?.resized(whole);
                layout.register.push(Element(half.elements()));
                Encoding::from(&layout)
            }
            (Self::Dot, Encoding::DotOperand(a)) => *a.parent.clone(),
            (Self::SpreadDot(dot), _) => dot.result_layout()?,
            (Self::Plain, _) => plain(&ty.shape(), info),
            _ => chosen.clone(),
        };
        Some(ty.with_encoding(&encoding))
    }

    /// The choice under which an operand has this type.
    pub fn choice_for_operand(&self, ty: Type) -> Option<Encoding> {
        let encoding = ty.encoding()?;
        match self {
            Self::Adds(dim) => unsliced(&encoding, *dim),
            Self::Split(shapes) => halved(&encoding, shapes),
            Self::Unpacks(_, [bytes, _]) if ty.layout().ok()?.shape != *bytes => self.choice_for_result(ty),
            Self::Dot | Self::SpreadDot(_) | Self::Plain => None,
            _ => Some(Encoding::clone(&encoding)),
        }
    }

    /// The choice under which a result has this type.
    pub fn choice_for_result(&self, ty: Type) -> Option<Encoding> {
        let encoding = ty.encoding()?;
        match self {
            Self::Removes(dim) => unsliced(&encoding, *dim),
            Self::Trans(order) => transposed(&encoding, &ty.shape(), &inverse_order(order)),
            Self::Reshape([from, _]) => Some(Encoding::from(&ty.layout().ok()?.reshaped(from.clone()))),
            Self::Join(shapes) => halved(&encoding, shapes),
            Self::Unpacks(dim, [bytes, _]) => {
                Some(like_operand(&ty.layout().ok()?.halved(bytes.clone(), *dim)?, &encoding, |width| width / 2))
            }
            Self::Cat(_) | Self::Dot | Self::SpreadDot(_) | Self::Plain => None,
            _ => Some(Encoding::clone(&encoding)),
        }
    }
}
