//! What the two commands share.

pub mod files;
