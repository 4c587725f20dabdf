//! What the lowering needs to know beforehand. Each analysis sees one function, in which calls have been inlined.

mod alignment;
mod barriers;
mod dataflow;
mod lds;
mod program;
mod views;

pub use alignment::{AccessPlan, Alignment, GlobalAccess, WidthLimit};
pub use barriers::{WITHIN_WARP, insert_barriers};
pub use lds::{LdsBuffer, LdsPlan};
