//! Replacing extents that are known to be equal by one representative.
//!
//! ```
//! use dotile_expr::{Exprs, Facts, Replacements};
//!
//! let mut exprs = Exprs::default();
//! let [in_a, in_b] = ["k", "j"].map(|name| exprs.symbol(name, Facts::unknown(64)));
//! let twice = exprs.scale(in_b, 2);
//! let equal = Replacements::of_equal(&exprs, &[vec![in_b, in_a]])?;
//! let replaced = equal.apply(&mut exprs, twice);
//! assert_eq!(exprs.display(replaced).to_string(), "2 * k");
//! # Ok::<(), dotile_expr::ReplacementError>(())
//! ```

use crate::{Expr, Exprs};
use rustc_hash::{FxHashMap, FxHashSet};

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ReplacementError {
    #[error("{old} cannot be replaced by {new}, which depends on it")]
    Cycle { old: String, new: String },
    #[error("the constant {constant} cannot equal {other}")]
    Constant { constant: i64, other: String },
}

/// A map from values to values in which nothing leads back to itself.
#[derive(Clone, Debug, Default)]
pub struct Replacements(FxHashMap<Expr, Expr>);

impl Replacements {
    /// Replaces the members of each group by its simplest: a constant, then a symbol, then the one of fewest
    /// operations, then the oldest. Groups that share a member are one group.
    pub fn of_equal(exprs: &Exprs, groups: &[Vec<Expr>]) -> Result<Self, ReplacementError> {
        let mut classes: Vec<Vec<Expr>> = vec![];
        for group in groups {
            let touching = classes.extract_if(.., |class| class.iter().any(|member| group.contains(member)));
            let class = touching.flatten().chain(group.iter().copied()).collect();
            classes.push(class);
        }
        let mut replacements = Self::default();
        for mut class in classes {
            class.sort_by_cached_key(|&x| (exprs.as_constant(x).is_none(), exprs.reachable(x).len(), x));
            class.dedup();
            for &old in class.iter().skip(1) {
                replacements.insert(exprs, old, class[0])?;
            }
        }
        Ok(replacements)
    }

    /// Fails if `old` is a constant, or if `new` leads to `old`, by its definition or through other replacements.
    pub fn insert(&mut self, exprs: &Exprs, old: Expr, new: Expr) -> Result<(), ReplacementError> {
        let text = |expr| exprs.display(expr).to_string();
        if let Some(constant) = exprs.as_constant(old) {
            return Err(ReplacementError::Constant { constant, other: text(new) });
        }
        let (mut seen, mut pending) = (FxHashSet::default(), vec![new]);
        while let Some(next) = pending.pop() {
            if next == old {
                return Err(ReplacementError::Cycle { old: text(old), new: text(new) });
            }
            if seen.insert(next) {
                pending.extend(exprs.node(next).operands().into_iter().chain(self.0.get(&next).copied()));
            }
        }
        self.0.insert(old, new);
        Ok(())
    }

    /// `expr` with every replacement made, within the replacements too.
    pub fn apply(&self, exprs: &mut Exprs, expr: Expr) -> Expr {
        // No chain of replacements is longer than the map.
        (0..self.0.len()).fold(expr, |expr, _| exprs.substitute(expr, |part| self.0.get(&part).copied()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{BinaryOp, Facts, Node};

    fn symbols(exprs: &mut Exprs) -> [Expr; 2] {
        ["i0", "i1"].map(|name| exprs.symbol(name, Facts::unknown(64)))
    }

    /// `ceilDiv(x, 1)` as code that does not simplify would build it.
    fn unsimplified_split(exprs: &mut Exprs, x: Expr) -> Expr {
        let one = exprs.constant(64, 1);
        exprs.intern(Node::Binary(BinaryOp::CeilDiv, x, one), 64)
    }

    #[test]
    fn an_extent_beats_what_is_built_from_it_in_either_order() {
        let mut exprs = Exprs::default();
        let [i0, _] = symbols(&mut exprs);
        let split = unsimplified_split(&mut exprs, i0);
        for group in [vec![i0, split], vec![split, i0]] {
            let equal = Replacements::of_equal(&exprs, &[group]).unwrap();
            assert_eq!([i0, split].map(|x| equal.apply(&mut exprs, x)), [i0, i0]);
        }
    }

    #[test]
    fn a_simpler_extent_beats_an_older_one() {
        let mut exprs = Exprs::default();
        let [i0, _] = symbols(&mut exprs);
        let older = exprs.with_constant(BinaryOp::CeilDiv, i0, 3);
        let input = exprs.symbol("i2", Facts::unknown(64));
        let equal = Replacements::of_equal(&exprs, &[vec![older, input]]).unwrap();
        assert_eq!(equal.apply(&mut exprs, older), input);
    }

    #[test]
    fn a_constant_wins_through_overlapping_groups_and_is_never_replaced() {
        let mut exprs = Exprs::default();
        let [i0, i1] = symbols(&mut exprs);
        let [eight, nine] = [8, 9].map(|n| exprs.constant(64, n));
        let area = exprs.mul(i0, i1);
        let equal = Replacements::of_equal(&exprs, &[vec![i0, i1], vec![i1, eight]]).unwrap();
        let area = equal.apply(&mut exprs, area);
        assert_eq!(exprs.as_constant(area), Some(64));
        let error = Replacements::of_equal(&exprs, &[vec![i0, eight], vec![nine, i0]]).unwrap_err();
        assert_eq!(error.to_string(), "the constant 9 cannot equal 8");
    }

    #[test]
    fn replacing_a_value_by_its_dependent_is_an_error() {
        let mut exprs = Exprs::default();
        let [i0, _] = symbols(&mut exprs);
        let split = unsimplified_split(&mut exprs, i0);
        let error = Replacements::default().insert(&exprs, i0, split).unwrap_err();
        assert_eq!(error.to_string(), "i0 cannot be replaced by ceilDiv(i0, 1), which depends on it");
    }

    #[test]
    fn two_replacements_cannot_form_a_cycle_together() {
        let mut exprs = Exprs::default();
        let [x, y] = symbols(&mut exprs);
        let (of_y, of_x) = (exprs.scale(y, 2), exprs.add_constant(x, 1));
        let mut map = Replacements::default();
        map.insert(&exprs, x, of_y).unwrap();
        assert!(matches!(map.insert(&exprs, y, of_x), Err(ReplacementError::Cycle { .. })));
    }
}
