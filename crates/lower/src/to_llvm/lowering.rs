//! The map from a function's values to what one thread holds of them.

use super::dot_chains::Tile;
use super::wide_access::PendingFixUp;
use crate::emit::{Emitter, ThreadValue};
use crate::kernel::GlobalScratch;
use crate::tensor_cores::TensorCores;
use dotile_analysis::Alignment;
use dotile_expr::Expr;
use dotile_ir::prelude::*;
use dotile_ir::{Error, Op, Result, Type, Value, ops};
use rustc_hash::{FxHashMap, FxHashSet};
use std::rc::Rc;

/// What one thread holds of a value.
#[derive(Clone)]
pub(super) enum Lowered {
    /// Of a tensor or vector; one for a scalar; none for a token.
    Registers(Rc<[ThreadValue]>),
    View(SharedView),
}

/// A view of shared memory. An element's offset is XORed with `origin`, padded, and added to `base`.
#[derive(Clone, Copy)]
pub(super) struct SharedView {
    /// The byte address of the whole buffer.
    pub base: Expr,
    pub origin: Expr,
}

pub(super) struct Lowering<'a> {
    pub emit: Emitter,
    pub alignment: &'a Alignment,
    pub lowered: FxHashMap<Value, Lowered>,
    pub pending_fix_ups: Vec<PendingFixUp>,
    /// Loads that only the first holder of each element is to make.
    pub single_loads: FxHashSet<Op>,
    /// In a kernel: the address of the launch's scratch memory, and a workgroup's part of it.
    pub scratch: Option<(Expr, GlobalScratch)>,
    /// The ops for which workers wait.
    pub forks: Vec<ops::WarpSpecialize>,
    /// The results and the tiles of the dots that start together with the next op.
    pub joined_dots: Vec<(Value, Vec<Tile>)>,
    /// The address and the count of each mbarrier that is made together with the next op's.
    pub new_mbarriers: Vec<(Value, i64)>,
}

impl<'a> Lowering<'a> {
    pub fn new(emit: Emitter, alignment: &'a Alignment) -> Self {
        Self {
            emit,
            alignment,
            lowered: FxHashMap::default(),
            pending_fix_ups: vec![],
            single_loads: FxHashSet::default(),
            scratch: None,
            forks: vec![],
            joined_dots: vec![],
            new_mbarriers: vec![],
        }
    }

    pub fn tensor_cores(&self) -> Result<&'static dyn TensorCores<Emitter>> {
        let lacking = || Error::unsupported(format!("needs hardware that {} lacks", self.emit.info.target));
        self.emit.isa.tensor_cores().ok_or_else(lacking)
    }

    pub fn registers(&self, value: Value) -> Rc<[ThreadValue]> {
        match &self.lowered[&value] {
            Lowered::Registers(registers) => Rc::clone(registers),
            Lowered::View(_) => unreachable!("the verifier tells tensors from views"),
        }
    }

    pub fn view(&self, value: Value) -> SharedView {
        match self.lowered[&value] {
            Lowered::View(view) => view,
            Lowered::Registers(_) => unreachable!("the verifier tells tensors from views"),
        }
    }

    /// The registers of an integer, boolean or pointer value.
    pub fn exprs(&mut self, value: Value) -> Vec<Expr> {
        let ty = self.type_of(value);
        self.registers(value).iter().map(|&register| self.emit.expr(register, ty)).collect()
    }

    /// A scalar, or the first register of a tensor.
    pub fn expr(&mut self, value: Value) -> Expr {
        self.emit.expr(self.registers(value)[0], self.type_of(value))
    }

    /// The LLVM type of the value's registers.
    pub fn type_of(&self, value: Value) -> Type {
        self.emit.register_type(value.ty())
    }

    pub fn define(&mut self, value: Value, registers: impl IntoIterator<Item = ThreadValue>) {
        self.lowered.insert(value, Lowered::Registers(registers.into_iter().collect()));
    }

    pub fn define_exprs(&mut self, value: Value, exprs: impl IntoIterator<Item = Expr>) {
        self.define(value, exprs.into_iter().map(ThreadValue::Integer));
    }
}

/// How many registers a thread has for a value of this type.
pub(super) fn register_count(ty: Type) -> Result<usize> {
    let element = ty.element();
    if ty.is_token() {
        Ok(0)
    } else if element.as_scalar().is_none()
        && !element.is_index()
        && element.as_descriptor().is_none()
        && element.as_pointer().is_none_or(|(_, space)| !matches!(space, 1 | 4))
    {
        Err(Error::unsupported(format!("has the type {element}, which Dotile does not lower")))
    } else if ty.is_tensor() {
        Ok(ty.layout()?.registers())
    } else {
        Ok(ty.vector_length().unwrap_or(1))
    }
}
