//! Gives every tensor a layout, once and by cost over the whole function.
//!
//! ```text
//! %x = load %p        proposes a layout in which its lanes read neighbours
//! %d = dot %x, ...    proposes those of its matrix instruction, or of FMA with K over lanes
//! %h = truncf %d      takes whichever is cheaper: converting after it moves half the bytes
//! store %q, %h
//! ```
//!
//! Tensors that follow from ranges and scalars, such as `%p` and `%q`, are computed anew in each layout that is asked of them.
//! Every other op is a node of a `graph`, and has one layout. Each proposal spreads as far as the `rules` carry it. A minimum
//! `cut` then finds the best set of nodes to adopt it, given the `cost` of each op and of each conversion.

mod accesses;
mod cost;
mod cut;
mod dots;
mod given;
mod graph;
mod pass;
mod rewrite;
mod rules;
mod search;
mod small_dots;

pub use dots::fma_layout;
pub use pass::{ASSIGN_LAYOUTS, assign_layouts};
pub use rewrite::retype;
