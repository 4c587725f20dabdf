//! What the two commands share.

pub mod files;
mod place;
mod staging;
