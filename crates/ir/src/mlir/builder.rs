//! Every change to the IR.

use super::{Attr, Block, Context, Loc, Op, Region, Type, Value, ffi, string_ref, types};
use crate::Kind;
use mlir_sys as sys;
use std::borrow::Cow;

/// An op to be made.
#[derive(Clone)]
pub struct OpSpec {
    name: Cow<'static, str>,
    operands: Vec<sys::MlirValue>,
    group_sizes: Option<Vec<i64>>,
    results: Vec<Type>,
    attrs: Vec<sys::MlirNamedAttribute>,
    successors: Vec<sys::MlirBlock>,
    regions: usize,
}

impl OpSpec {
    pub fn new(kind: Kind) -> Self {
        Self::named(kind.name())
    }

    pub fn named(name: impl Into<Cow<'static, str>>) -> Self {
        let name = name.into();
        Self {
            name,
            operands: vec![],
            group_sizes: None,
            results: vec![],
            attrs: vec![],
            successors: vec![],
            regions: 0,
        }
    }

    /// An op with the name and attributes of `op`. Add as many operands as it has, and its result types.
    pub fn like(op: Op) -> Self {
        op.attrs().iter().fold(Self::named(op.name()), |spec, (name, value)| spec.attr(name, *value))
    }

    pub fn operands(mut self, values: &[Value]) -> Self {
        self.operands.extend(values.iter().map(|value| value.0));
        self
    }

    pub fn operand_groups(self, groups: &[&[Value]]) -> Self {
        groups.iter().fold(self, |spec, group| spec.operands(group))
    }

    /// Operands of an op that has `operandSegmentSizes`.
    pub fn sized_operands(mut self, groups: &[&[Value]]) -> Self {
        self.group_sizes = Some(groups.iter().map(|group| group.len() as i64).collect());
        self.operand_groups(groups)
    }

    pub fn result(self, ty: Type) -> Self {
        self.results(&[ty])
    }

    pub fn results(mut self, types: &[Type]) -> Self {
        self.results.extend(types);
        self
    }

    /// Sets an attribute, in place of any with that name.
    pub fn attr(mut self, name: &str, value: Attr) -> Self {
        let entry = value.with_name(name);
        self.attrs.retain(|other| other.name.ptr != entry.name.ptr);
        self.attrs.push(entry);
        self
    }

    pub fn successors(mut self, blocks: &[Block]) -> Self {
        self.successors.extend(blocks.iter().map(|block| block.0));
        self
    }

    /// That many empty regions; [`Builder::add_block`] fills them.
    pub fn regions(mut self, count: usize) -> Self {
        self.regions = count;
        self
    }
}

/// Makes ops at an insertion point, and changes existing ones. Within a pattern, it tells the rewrite driver.
pub struct Builder {
    raw: sys::MlirRewriterBase,
    is_owned: bool,
    /// The location of new ops.
    pub loc: Loc,
}

impl Drop for Builder {
    fn drop(&mut self) {
        if self.is_owned {
            ffi!(sys::mlirIRRewriterDestroy(self.raw));
        }
    }
}

impl Builder {
    /// A builder that inserts before `op`, with its location.
    pub fn before(op: Op) -> Self {
        Self { raw: ffi!(sys::mlirIRRewriterCreateFromOp(op.0)), is_owned: true, loc: op.loc() }
    }

    pub(super) fn for_pattern(raw: sys::MlirRewriterBase, op: Op) -> Self {
        Self { raw, is_owned: false, loc: op.loc() }
    }

    pub fn context(&self) -> Context {
        self.loc.context()
    }

    pub fn set_before(&mut self, op: Op) -> &mut Self {
        ffi!(sys::mlirRewriterBaseSetInsertionPointBefore(self.raw, op.0));
        self
    }

    pub fn set_after(&mut self, op: Op) -> &mut Self {
        ffi!(sys::mlirRewriterBaseSetInsertionPointAfter(self.raw, op.0));
        self
    }

    /// After the value's op, or at the start of its block.
    pub fn set_after_value(&mut self, value: Value) -> &mut Self {
        ffi!(sys::mlirRewriterBaseSetInsertionPointAfterValue(self.raw, value.0));
        self
    }

    pub fn set_start(&mut self, block: Block) -> &mut Self {
        ffi!(sys::mlirRewriterBaseSetInsertionPointToStart(self.raw, block.0));
        self
    }

    pub fn set_end(&mut self, block: Block) -> &mut Self {
        ffi!(sys::mlirRewriterBaseSetInsertionPointToEnd(self.raw, block.0));
        self
    }

    pub fn create(&mut self, mut spec: OpSpec) -> Op {
        if let Some(sizes) = spec.group_sizes.take() {
            spec = spec.attr("operandSegmentSizes", self.context().i32s(&sizes));
        }
        let results = types::raw(&spec.results);
        let regions: Vec<_> = (0..spec.regions).map(|_| ffi!(sys::mlirRegionCreate())).collect();
        let mut state = ffi!(sys::mlirOperationStateGet(string_ref(&spec.name), self.loc.0));
        // SAFETY: each list is copied by its call, and creating the op takes over the state and the new regions.
        let op = unsafe {
            let state = &raw mut state;
            sys::mlirOperationStateAddOperands(state, spec.operands.len() as isize, spec.operands.as_ptr());
            sys::mlirOperationStateAddResults(state, results.len() as isize, results.as_ptr());
            sys::mlirOperationStateAddAttributes(state, spec.attrs.len() as isize, spec.attrs.as_ptr());
            sys::mlirOperationStateAddSuccessors(state, spec.successors.len() as isize, spec.successors.as_ptr());
            sys::mlirOperationStateAddOwnedRegions(state, regions.len() as isize, regions.as_ptr());
            sys::mlirOperationCreate(state)
        };
        Op(ffi!(sys::mlirRewriterBaseInsert(self.raw, op)))
    }

    /// Creates an op, and returns its first result.
    pub fn value(&mut self, spec: OpSpec) -> Value {
        self.create(spec).result(0)
    }

    /// An `arith.constant`.
    pub fn constant(&mut self, ty: Type, value: Attr) -> Value {
        self.value(OpSpec::new(Kind::Constant).attr("value", value).result(ty))
    }

    /// A copy of `op`, regions included, with the same operands.
    pub fn copy(&mut self, op: Op) -> Op {
        Op(ffi!(sys::mlirRewriterBaseClone(self.raw, op.0)))
    }

    /// Appends a block to `region`. The insertion point stays.
    pub fn add_block(&mut self, region: Region, arguments: &[Type]) -> Block {
        let block = Block(ffi!(sys::mlirBlockCreate(0, std::ptr::null(), std::ptr::null())));
        ffi!(sys::mlirRegionAppendOwnedBlock(region.0, block.0));
        arguments.iter().for_each(|&ty| _ = self.add_argument(block, ty));
        block
    }

    pub fn add_argument(&mut self, block: Block, ty: Type) -> Value {
        Value(ffi!(sys::mlirBlockAddArgument(block.0, ty.0, self.loc.0)))
    }

    /// Moves the ops of `source` to the end of `destination`, with `arguments` for its arguments, and erases it.
    pub fn merge_block(&mut self, source: Block, destination: Block, arguments: &[Value]) {
        assert_eq!(arguments.len(), source.argument_count());
        let values: Vec<_> = arguments.iter().map(|value| value.0).collect();
        ffi!(sys::mlirRewriterBaseMergeBlocks(
            self.raw,
            source.0,
            destination.0,
            values.len() as isize,
            values.as_ptr()
        ));
    }

    /// Gives `destination` the blocks of `source` in place of its own.
    pub fn move_blocks(&mut self, source: Region, destination: Region) {
        ffi!(sys::mlirRegionTakeBody(destination.0, source.0));
    }

    /// Moves `block` to the end of its region.
    pub fn move_block_to_end(&mut self, block: Block) {
        let region = block.region();
        ffi!(sys::mlirBlockDetach(block.0));
        ffi!(sys::mlirRegionAppendOwnedBlock(region.0, block.0));
    }

    /// Erases `op`, and gives its users `values` instead.
    pub fn replace(&mut self, op: Op, values: &[Value]) {
        assert_eq!(values.len(), op.result_count());
        op.results().zip(values).for_each(|(result, &value)| self.replace_uses(result, value));
        self.erase(op);
    }

    pub fn replace_uses(&mut self, from: Value, to: Value) {
        ffi!(sys::mlirRewriterBaseReplaceAllUsesWith(self.raw, from.0, to.0));
    }

    /// Erases an op whose results are unused. If the insertion point was before it, it moves on to the next op.
    pub fn erase(&mut self, op: Op) {
        assert!(op.results().all(Value::is_unused), "{} is still used", op.name());
        ffi!(sys::mlirRewriterBaseEraseOp(self.raw, op.0));
    }

    /// Erases each op within `root` that has no use and no effect, and those that only such ops used.
    pub fn erase_dead(&mut self, root: Op) {
        for op in root.walk().into_iter().skip(1).rev() {
            if op.is_dead() {
                self.erase(op);
            }
        }
    }

    pub fn move_before(&mut self, op: Op, anchor: Op) {
        ffi!(sys::mlirRewriterBaseMoveOpBefore(self.raw, op.0, anchor.0));
    }

    pub fn move_after(&mut self, op: Op, anchor: Op) {
        ffi!(sys::mlirRewriterBaseMoveOpAfter(self.raw, op.0, anchor.0));
    }

    pub fn set_operand(&mut self, op: Op, index: usize, value: Value) {
        assert!(index < op.operand_count());
        self.modify(op, || ffi!(sys::mlirOperationSetOperand(op.0, index as isize, value.0)));
    }

    /// For an op without `operandSegmentSizes`.
    pub fn set_operands(&mut self, op: Op, values: &[Value]) {
        let values: Vec<_> = values.iter().map(|value| value.0).collect();
        self.modify(op, || ffi!(sys::mlirOperationSetOperands(op.0, values.len() as isize, values.as_ptr())));
    }

    pub fn set_attr(&mut self, op: Op, name: &str, value: Attr) {
        self.modify(op, || ffi!(sys::mlirOperationSetAttributeByName(op.0, string_ref(name), value.0)));
    }

    /// Removes a discardable attribute.
    pub fn remove_attr(&mut self, op: Op, name: &str) {
        self.modify(op, || _ = ffi!(sys::mlirOperationRemoveDiscardableAttributeByName(op.0, string_ref(name))));
    }

    pub fn set_type(&mut self, value: Value, ty: Type) {
        let owner = value.defining_op().unwrap_or_else(|| value.block().parent());
        self.modify(owner, || ffi!(sys::mlirValueSetType(value.0, ty.0)));
    }

    pub fn set_loc(&mut self, op: Op, loc: Loc) {
        ffi!(sys::mlirOperationSetLocation(op.0, loc.0));
    }

    fn modify(&mut self, op: Op, change: impl FnOnce()) {
        ffi!(sys::mlirRewriterBaseStartOpModification(self.raw, op.0));
        change();
        ffi!(sys::mlirRewriterBaseFinalizeOpModification(self.raw, op.0));
    }
}
