//! The text of an input: what is refused before MLIR sees it, and how errors point into it.

mod kind;
mod message;
mod scan;
mod tokens;

pub use kind::InputKind;
pub(crate) use kind::why_not_one_module;
pub(crate) use message::{Message, from_mlir};
pub use scan::MAX_INPUT_BYTES;
pub(crate) use scan::scan;

/// A place in the input. Both count from 1, and the column counts bytes.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Position {
    pub line: u32,
    pub column: u32,
}

impl Position {
    fn of(text: &str, offset: usize) -> Self {
        let mut lines = text.as_bytes()[..offset].rsplit(|&byte| byte == b'\n');
        let column = lines.next().map_or(0, <[u8]>::len) as u32 + 1;
        Self { line: lines.count() as u32 + 1, column }
    }
}
