//! Values that loops, branches and selections pass on unchanged.

use dotile_ir::{Builder, Kind, Op, OpSpec, Type, Value, ops};

/// One operand of an op.
pub type Use = (Op, usize);

/// One result of an `scf.for`, an `scf.if` or a choice between whole values: it is always one of its inputs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Slot {
    pub op: Op,
    pub index: usize,
}

impl Slot {
    /// The slot out of which `value` comes.
    pub fn of(value: Value) -> Option<Self> {
        match value.defining_op() {
            Some(op) => {
                let passes_on = matches!(op.kind(), Kind::For | Kind::If) || is_choice(op);
                passes_on.then(|| Self { op, index: value.index() })
            }
            None => {
                let op = ops::For::of(value.block().parent())?.0;
                Some(Self { op, index: value.index().checked_sub(1)? })
            }
        }
    }

    /// The slot into which an operand goes.
    pub fn fed_by((user, operand): Use) -> Option<Self> {
        match user.kind() {
            Kind::For => Some(Self { op: user, index: operand.checked_sub(ops::For::FIRST_INIT)? }),
            Kind::Yield => {
                let op = user.parent().filter(|op| matches!(op.kind(), Kind::For | Kind::If))?;
                Some(Self { op, index: operand })
            }
            _ => (is_choice(user) && operand > 0).then_some(Self { op: user, index: 0 }),
        }
    }

    /// For a loop, the initial value comes first.
    pub fn inputs(self) -> Vec<Use> {
        let yields = self.op.regions().filter_map(|region| Some((region.first_block()?.terminator()?, self.index)));
        match self.op.kind() {
            Kind::For => [(self.op, ops::For::FIRST_INIT + self.index)].into_iter().chain(yields).collect(),
            Kind::If => yields.collect(),
            _ => vec![(self.op, 1), (self.op, 2)],
        }
    }

    /// The result and, for a loop, then the body's argument.
    pub fn outputs(self) -> Vec<Value> {
        let argument = ops::For::of(self.op).map(|it| it.body().argument(self.index + 1));
        [self.op.result(self.index)].into_iter().chain(argument).collect()
    }
}

fn is_choice(op: Op) -> bool {
    op.kind() == Kind::Select && !op.operand(0).ty().is_tensor()
}

/// Replaces a loop or a branch by one with more slots, whose inputs the caller must then set.
pub fn append_slots(builder: &mut Builder, op: Op, types: &[Type]) -> Op {
    let unset = vec![op.operand(0); types.len()];
    let results: Vec<Type> = op.results().map(Value::ty).chain(types.iter().copied()).collect();
    let mut spec = OpSpec::like(op).operands(&op.operands().collect::<Vec<_>>()).results(&results);
    builder.loc = op.loc();
    if let Some(old) = ops::For::of(op) {
        spec = spec.operands(&unset);
        types.iter().for_each(|&ty| _ = builder.add_argument(old.body(), ty));
    }
    let wider = builder.set_before(op).create(spec.regions(op.region_count()));
    for (old, new) in op.regions().zip(wider.regions()) {
        builder.move_blocks(old, new);
        if let Some(end) = new.first_block().and_then(|block| block.terminator()) {
            builder.set_operands(end, &end.operands().chain(unset.iter().copied()).collect::<Vec<_>>());
        }
    }
    builder.replace(op, &wider.results().take(op.result_count()).collect::<Vec<_>>());
    wider
}
