//! How values travel through structured control flow.

use crate::{Kind, Value, ops};

impl Value {
    /// The values that an `scf` op hands on to this result or block argument; none for any other value.
    pub fn incoming(self) -> Vec<Value> {
        let (index, result_of) = (self.index(), self.defining_op());
        let owner = result_of.unwrap_or_else(|| self.block().parent());
        let yielded = |region, index| Some(owner.region(region).first_block()?.terminator()?.operand(index));
        let sources = match owner.kind() {
            Kind::For if result_of.is_none() && index == 0 => [None, None],
            Kind::For => {
                let index = index - usize::from(result_of.is_none());
                [Some(owner.operand(ops::For::FIRST_INIT + index)), yielded(0, index)]
            }
            Kind::If => [yielded(0, index), yielded(1, index)],
            Kind::While if result_of.is_none() && self.block() == owner.body(0) => {
                [Some(owner.operand(index)), yielded(1, index)]
            }
            Kind::While => [yielded(0, index + 1), None],
            _ => [None, None],
        };
        sources.into_iter().flatten().collect()
    }
}
