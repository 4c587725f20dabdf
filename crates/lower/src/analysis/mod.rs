//! What the lowering needs to know beforehand. Each analysis sees one function, in which calls have been inlined.

mod barriers;
mod lds;
mod pass;
mod views;

use dotile_analysis::{dataflow, program};

pub use barriers::{WITHIN_WARP, insert_barriers};
pub use dotile_analysis::{AccessPlan, Alignment, GlobalAccess, WidthLimit};
pub use lds::{LdsBuffer, LdsPlan};
pub use pass::INSERT_BARRIERS;
