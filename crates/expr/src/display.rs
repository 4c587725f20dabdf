//! Expressions as text.

use crate::{BinaryOp, Expr, Exprs, Node, Sum};
use std::fmt::{self, Display, Formatter};

impl Exprs {
    pub fn display(&self, expr: Expr) -> impl Display {
        fmt::from_fn(move |f| self.write(expr, f))
    }

    fn write(&self, expr: Expr, f: &mut Formatter<'_>) -> fmt::Result {
        let name = match self.node(expr) {
            Node::Symbol(number) => return f.write_str(&self.names[*number]),
            Node::Sum(sum) => return self.write_sum(sum, f),
            &Node::Binary(BinaryOp::Mul, x, y) => return write!(f, "{} * {}", self.factor(x), self.factor(y)),
            Node::Binary(op, ..) => format!("{op:?}"),
            Node::Compare(predicate, ..) => format!("{predicate:?}"),
            Node::Select(..) => "Where".into(),
            Node::SignExtend(_) | Node::Truncate(_) => format!("I{}", self.bits(expr)),
            Node::ZeroExtend(_) => format!("U{}", self.bits(expr)),
        };
        let operands: Vec<_> = self.node(expr).operands().iter().map(|&x| self.display(x).to_string()).collect();
        write!(f, "{}{}({})", name[..1].to_lowercase(), &name[1..], operands.join(", "))
    }

    fn factor(&self, expr: Expr) -> String {
        let text = self.display(expr).to_string();
        if matches!(self.node(expr), Node::Sum(_)) { format!("({text})") } else { text }
    }

    fn write_sum(&self, sum: &Sum, f: &mut Formatter<'_>) -> fmt::Result {
        let terms = sum.terms.iter().map(|&(term, factor)| (Some(term), factor));
        let constant = (sum.constant != 0 || sum.terms.is_empty()).then_some((None, sum.constant));
        for (place, (term, factor)) in terms.chain(constant).enumerate() {
            f.write_str([["", "-"], [" + ", " - "]][usize::from(place > 0)][usize::from(factor < 0)])?;
            match (term, factor.unsigned_abs()) {
                (None, size) => write!(f, "{size}")?,
                (Some(term), 1) => self.write(term, f)?,
                (Some(term), size) => write!(f, "{size} * {}", self.display(term))?,
            }
        }
        Ok(())
    }
}
