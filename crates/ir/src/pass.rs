//! How a pass describes itself.

use crate::{Error, Op, Result};
use std::fmt::Display;
use std::str::FromStr;

/// A pass is a function of the IR and its options. The op is a module, or a function within one.
#[repr(C)]
pub struct PassInfo {
    pub name: &'static str,
    pub summary: &'static str,
    pub options: &'static [PassOption],
    pub run: fn(Op, &PassOptions) -> Result<()>,
}

pub struct PassOption {
    pub name: &'static str,
    pub help: &'static str,
}

impl PassOption {
    /// Read by [`ModuleInfo::of`](crate::ModuleInfo::of).
    pub const TARGET: Self = Self { name: "target", help: "gfx90a, gfx942, gfx950 or sm_90; by default the module's" };
}

/// The options that were given, as text.
#[derive(Clone, Debug, Default)]
pub struct PassOptions(Vec<(&'static str, String)>);

impl PassOptions {
    pub fn with(mut self, name: &'static str, value: impl ToString) -> Self {
        self.0.push((name, value.to_string()));
        self
    }

    pub fn text(&self, name: &str) -> Option<&str> {
        self.0.iter().rev().find(|(given, _)| *given == name).map(|(_, value)| value.as_str())
    }

    pub fn get<T: FromStr<Err: Display>>(&self, name: &str) -> Result<Option<T>> {
        let parse = |text: &str| text.parse().map_err(|why| Error::invalid(format!("option {name}={text}: {why}")));
        self.text(name).map(parse).transpose()
    }
}
