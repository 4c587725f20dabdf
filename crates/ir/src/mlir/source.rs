//! Finding the place in the input of an op whose own location names a line of Python.
//!
//! Parsing only lists the ops. Their places are worked out after a failure, by parsing again.

use super::{Context, Loc, Op, ffi, string_ref};
use crate::input::{Message, Position};
use crate::{Error, Kind};
use mlir_sys as sys;
use std::cell::OnceCell;

unsafe extern "C" {
    fn dotile_parse(context: sys::MlirContext, text: sys::MlirStringRef, name: sys::MlirStringRef) -> sys::MlirModule;
    fn dotile_locate_ops(context: sys::MlirContext, text: sys::MlirStringRef, positions: *mut Position, count: usize);
}

const MAX_NOTES: usize = 64;

/// An op as it was parsed. It may have been erased since, so `op` is only ever compared.
struct Parsed {
    op: Op,
    kind: Kind,
    loc: Loc,
}

pub(super) struct Source {
    context: Context,
    pub(super) name: String,
    /// The text and a NUL, at which the parser stops.
    terminated: String,
    ops: Vec<Parsed>,
    positions: OnceCell<Vec<Position>>,
}

impl Source {
    pub(super) fn new(context: Context, name: &str, text: &str) -> Self {
        let terminated = [text.strip_prefix('\u{feff}').unwrap_or(text), "\0"].concat();
        Self { context, name: name.into(), terminated, ops: vec![], positions: OnceCell::new() }
    }

    pub(super) fn text(&self) -> &str {
        &self.terminated[..self.terminated.len() - 1]
    }

    /// Parses without verifying. Ops outside a module are put in one.
    pub(super) fn parse(&mut self) -> Option<sys::MlirModule> {
        let module = ffi!(dotile_parse(self.context.0, string_ref(self.text()), string_ref(&self.name)));
        if module.ptr.is_null() {
            return None;
        }
        let ops = Op(ffi!(sys::mlirModuleGetOperation(module))).walk();
        self.ops = ops.into_iter().map(|op| Parsed { op, kind: op.kind(), loc: op.loc() }).collect();
        Some(module)
    }

    /// Gives each op a location of its own, since MLIR's errors have nothing else to tell ops apart by. No op may
    /// have been erased yet.
    pub(super) fn number_locations(&mut self) {
        for (number, parsed) in self.ops.iter_mut().enumerate() {
            parsed.loc = parsed.loc.named(&number.to_string());
            ffi!(sys::mlirOperationSetLocation(parsed.op.0, parsed.loc.0));
        }
    }

    /// The error, then its notes.
    pub(super) fn messages(&self, error: &Error) -> Vec<Message> {
        let notes = error.notes.iter().take(MAX_NOTES);
        let notes = notes.map(|(loc, text)| Message { is_note: true, ..self.message(Some(*loc), None, text.clone()) });
        std::iter::once(self.message(error.location, error.op, error.to_string())).chain(notes).collect()
    }

    fn message(&self, loc: Option<Loc>, op: Option<Op>, text: String) -> Message {
        let line = loc.and_then(Loc::source_line);
        let (inside, origin) =
            if line.as_ref().is_some_and(|line| line.file == self.name) { (line, None) } else { (None, line) };
        let position = loc.and_then(|loc| self.find(loc, op, &text)).map(|index| self.positions()[index]);
        let position = position.or(inside.map(|line| Position { line: line.line, column: line.column }));
        Message { is_note: false, position: position.filter(|position| position.line > 0), origin, text }
    }

    /// The parsed op that an error is most likely about. An op that a pass made has the location of the one it replaced.
    fn find(&self, loc: Loc, op: Option<Op>, text: &str) -> Option<usize> {
        let named = text.split('\'').nth(1).map(Kind::from_name);
        let likeness = |parsed: &Parsed| (Some(parsed.op) == op, Some(parsed.kind) == named);
        let here = self.ops.iter().enumerate().filter(|(_, parsed)| parsed.loc == loc);
        let (index, best) = here.rev().max_by_key(|(_, parsed)| likeness(parsed))?;
        (likeness(best).0 || loc != self.context.unknown_loc()).then_some(index)
    }

    fn positions(&self) -> &[Position] {
        self.positions.get_or_init(|| {
            let mut positions = vec![Position::default(); self.ops.len()];
            ffi!(dotile_locate_ops(self.context.0, string_ref(self.text()), positions.as_mut_ptr(), positions.len()));
            positions
        })
    }
}
