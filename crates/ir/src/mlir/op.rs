//! Reading ops, regions, blocks and values. Changes go through a [`Builder`](super::Builder).

use super::{Attr, CACHE, Context, Loc, Type, ffi, handle, owned, string_ref};
use crate::Kind;
use mlir_sys as sys;
use std::iter::successors;
use std::ops::Range;

handle! { Op(MlirOperation), mlirOperationPrint }
handle! { Region(MlirRegion) }
handle! { Block(MlirBlock), mlirBlockPrint }
handle! { Value(MlirValue), mlirValuePrint }

unsafe extern "C" {
    fn dotile_op_is_effect_free(op: sys::MlirOperation) -> bool;
    fn dotile_op_is_dead(op: sys::MlirOperation) -> bool;
    fn dotile_op_is_speculatable(op: sys::MlirOperation) -> bool;
}

fn checked(index: usize, count: usize) -> isize {
    assert!(index < count, "index {index} is past the {count} there are");
    index as isize
}

impl Op {
    pub fn kind(self) -> Kind {
        let name = ffi!(sys::mlirOperationGetName(self.0));
        CACHE.with(|cache| cache.kinds.get(name.ptr as usize, || Kind::from_name(&self.name())))
    }

    pub fn name(self) -> String {
        owned(ffi!(sys::mlirIdentifierStr(sys::mlirOperationGetName(self.0))))
    }

    pub fn context(self) -> Context {
        Context(ffi!(sys::mlirOperationGetContext(self.0)))
    }

    pub fn loc(self) -> Loc {
        Loc(ffi!(sys::mlirOperationGetLocation(self.0)))
    }

    pub fn operand_count(self) -> usize {
        ffi!(sys::mlirOperationGetNumOperands(self.0)) as usize
    }

    pub fn operand(self, index: usize) -> Value {
        Value(ffi!(sys::mlirOperationGetOperand(self.0, checked(index, self.operand_count()))))
    }

    pub fn operands(self) -> impl DoubleEndedIterator<Item = Value> + ExactSizeIterator + Clone {
        (0..self.operand_count()).map(move |index| self.operand(index))
    }

    pub fn result_count(self) -> usize {
        ffi!(sys::mlirOperationGetNumResults(self.0)) as usize
    }

    pub fn result(self, index: usize) -> Value {
        Value(ffi!(sys::mlirOperationGetResult(self.0, checked(index, self.result_count()))))
    }

    pub fn results(self) -> impl DoubleEndedIterator<Item = Value> + ExactSizeIterator + Clone {
        (0..self.result_count()).map(move |index| self.result(index))
    }

    /// An inherent or a discardable attribute.
    pub fn attr(self, name: &str) -> Option<Attr> {
        Attr::nullable(ffi!(sys::mlirOperationGetAttributeByName(self.0, string_ref(name))))
    }

    /// All attributes, the inherent ones included.
    pub fn attrs(self) -> Vec<(String, Attr)> {
        let count = ffi!(sys::mlirOperationGetNumAttributes(self.0));
        (0..count).map(|index| Attr::named(ffi!(sys::mlirOperationGetAttribute(self.0, index)))).collect()
    }

    pub fn region_count(self) -> usize {
        ffi!(sys::mlirOperationGetNumRegions(self.0)) as usize
    }

    pub fn region(self, index: usize) -> Region {
        Region(ffi!(sys::mlirOperationGetRegion(self.0, checked(index, self.region_count()))))
    }

    pub fn regions(self) -> impl DoubleEndedIterator<Item = Region> + ExactSizeIterator + Clone {
        (0..self.region_count()).map(move |index| self.region(index))
    }

    /// The first block of a region that is known to have one.
    pub fn body(self, region: usize) -> Block {
        self.region(region).first_block().expect("the region has a block")
    }

    pub fn successors(self) -> Vec<Block> {
        let count = ffi!(sys::mlirOperationGetNumSuccessors(self.0));
        (0..count).map(|index| Block(ffi!(sys::mlirOperationGetSuccessor(self.0, index)))).collect()
    }

    pub fn block(self) -> Option<Block> {
        Block::nullable(ffi!(sys::mlirOperationGetBlock(self.0)))
    }

    pub fn parent(self) -> Option<Op> {
        Op::nullable(ffi!(sys::mlirOperationGetParentOperation(self.0)))
    }

    /// This op, its parent, and so on outwards.
    pub fn ancestors(self) -> impl Iterator<Item = Op> {
        successors(Some(self), |op| op.parent())
    }

    pub fn next(self) -> Option<Op> {
        self.block().and_then(|_| Op::nullable(ffi!(sys::mlirOperationGetNextInBlock(self.0))))
    }

    /// Whether both are in one block, and this one comes first.
    pub fn is_before(self, other: Op) -> bool {
        let together = self.block().is_some() && self.block() == other.block();
        together && ffi!(sys::mlirOperationIsBeforeInBlock(self.0, other.0))
    }

    /// This op and all within it, in program order, each before its regions.
    pub fn walk(self) -> Vec<Op> {
        let (mut found, mut pending) = (vec![], vec![self]);
        while let Some(op) = pending.pop() {
            found.push(op);
            let start = pending.len();
            pending.extend(op.regions().flat_map(Region::blocks).flat_map(Block::ops));
            pending[start..].reverse();
        }
        found
    }

    /// The ops of one kind that [`walk`](Self::walk) finds. Others may be erased while these are visited.
    pub fn all(self, kind: Kind) -> Vec<Op> {
        self.walk().into_iter().filter(|op| op.kind() == kind).collect()
    }

    /// Whether it touches no memory and has no other effect.
    pub fn is_effect_free(self) -> bool {
        ffi!(dotile_op_is_effect_free(self.0))
    }

    /// Whether it may also run where the program would not have run it.
    pub fn is_speculatable(self) -> bool {
        ffi!(dotile_op_is_speculatable(self.0))
    }

    /// Whether erasing it would change nothing.
    pub fn is_dead(self) -> bool {
        ffi!(dotile_op_is_dead(self.0))
    }

    /// Runs the verifiers, which report through the context's diagnostics.
    pub fn verify(self) -> bool {
        ffi!(sys::mlirOperationVerify(self.0))
    }

    /// The operands of one group, by `operandSegmentSizes`.
    pub fn sized_group(self, group: usize) -> Range<usize> {
        let sizes = self.attr("operandSegmentSizes").and_then(Attr::as_ints).unwrap_or_default();
        let start = sizes.iter().take(group).sum::<i64>() as usize;
        start..start + sizes.get(group).map_or(0, |&size| size as usize)
    }

    /// The operands of one of `groups` groups, when only the group `flexible` can have other than one.
    pub(crate) fn flexible_group(self, group: usize, flexible: usize, groups: usize) -> Range<usize> {
        let size = self.operand_count() + 1 - groups;
        let start = if group > flexible { group + size - 1 } else { group };
        start..start + if group == flexible { size } else { 1 }
    }
}

impl Region {
    pub fn first_block(self) -> Option<Block> {
        Block::nullable(ffi!(sys::mlirRegionGetFirstBlock(self.0)))
    }

    pub fn blocks(self) -> impl Iterator<Item = Block> {
        successors(self.first_block(), |block| Block::nullable(ffi!(sys::mlirBlockGetNextInRegion(block.0))))
    }
}

impl Block {
    pub fn first_op(self) -> Option<Op> {
        Op::nullable(ffi!(sys::mlirBlockGetFirstOperation(self.0)))
    }

    /// Collect these before changing the block.
    pub fn ops(self) -> impl Iterator<Item = Op> {
        successors(self.first_op(), |op| op.next())
    }

    pub fn terminator(self) -> Option<Op> {
        Op::nullable(ffi!(sys::mlirBlockGetTerminator(self.0)))
    }

    /// The terminator's operands.
    pub fn yielded(self) -> Vec<Value> {
        self.terminator().map(|op| op.operands().collect()).unwrap_or_default()
    }

    pub fn argument_count(self) -> usize {
        ffi!(sys::mlirBlockGetNumArguments(self.0)) as usize
    }

    pub fn argument(self, index: usize) -> Value {
        Value(ffi!(sys::mlirBlockGetArgument(self.0, checked(index, self.argument_count()))))
    }

    pub fn arguments(self) -> impl DoubleEndedIterator<Item = Value> + ExactSizeIterator + Clone {
        (0..self.argument_count()).map(move |index| self.argument(index))
    }

    pub fn region(self) -> Region {
        Region::nullable(ffi!(sys::mlirBlockGetParentRegion(self.0))).expect("blocks are always in a region")
    }

    pub fn parent(self) -> Op {
        Op::nullable(ffi!(sys::mlirBlockGetParentOperation(self.0))).expect("blocks are always in an op")
    }
}

impl Value {
    pub fn ty(self) -> Type {
        Type(ffi!(sys::mlirValueGetType(self.0)))
    }

    pub fn loc(self) -> Loc {
        Loc(ffi!(sys::mlirValueGetLocation(self.0)))
    }

    pub fn defining_op(self) -> Option<Op> {
        ffi!(sys::mlirValueIsAOpResult(self.0)).then(|| Op(ffi!(sys::mlirOpResultGetOwner(self.0))))
    }

    /// Its place among the op's results, or the block's arguments.
    pub fn index(self) -> usize {
        match self.defining_op() {
            Some(_) => ffi!(sys::mlirOpResultGetResultNumber(self.0)) as usize,
            None => ffi!(sys::mlirBlockArgumentGetArgNumber(self.0)) as usize,
        }
    }

    /// The block of which it is an argument, or that holds its op.
    pub fn block(self) -> Block {
        match self.defining_op() {
            Some(op) => op.block().expect("ops with results are always in a block"),
            None => Block(ffi!(sys::mlirBlockArgumentGetOwner(self.0))),
        }
    }

    /// Each user, with the number of its operand, in no particular order. Collect these before changing uses.
    pub fn uses(self) -> impl Iterator<Item = (Op, usize)> {
        let present = |operand: sys::MlirOpOperand| (!operand.ptr.is_null()).then_some(operand);
        let next = move |&operand: &sys::MlirOpOperand| present(ffi!(sys::mlirOpOperandGetNextUse(operand)));
        successors(present(ffi!(sys::mlirValueGetFirstUse(self.0))), next).map(|operand| {
            (Op(ffi!(sys::mlirOpOperandGetOwner(operand))), ffi!(sys::mlirOpOperandGetOperandNumber(operand)) as usize)
        })
    }

    pub fn users(self) -> impl Iterator<Item = Op> {
        self.uses().map(|(op, _)| op)
    }

    pub fn is_unused(self) -> bool {
        self.uses().next().is_none()
    }

    /// The op that holds the only use.
    pub fn only_user(self) -> Option<Op> {
        let mut users = self.users();
        users.next().filter(|_| users.next().is_none())
    }

    /// The attribute of the `arith.constant` that defines it.
    pub fn constant(self) -> Option<Attr> {
        self.defining_op().filter(|op| op.kind() == Kind::Constant)?.attr("value")
    }

    /// Its value, sign-extended, if it is a constant integer or a tensor of one such.
    pub fn constant_int(self) -> Option<i64> {
        self.constant().and_then(|value| value.splat_value().unwrap_or(value).as_int())
    }

    /// The same for floats.
    pub fn constant_float(self) -> Option<f64> {
        self.constant().and_then(|constant| constant.splat_value().unwrap_or(constant).as_float())
    }

    /// Whether it is a constant with no bit set.
    pub fn is_constant_zero(self) -> bool {
        let element = self.constant().map(|value| value.splat_value().unwrap_or(value));
        element.is_some_and(|value| value.as_int() == Some(0) || value.as_float().map(f64::to_bits) == Some(0))
    }
}
