//! The choices that a user can make in place of the scheduler.

use dotile_ir::prelude::*;
use dotile_ir::{Context, Error, PassOption, PassOptions, Result, Role, require};
use dotile_layout::Encoding;

pub static OPTIONS: &[PassOption] = &[
    PassOption::TARGET,
    PassOption {
        name: "multiple-of",
        help: "powers of two that divide dynamic sizes, as in k=8,n=4; saves checking for them at run time",
    },
    PassOption { name: "dot", help: "the instructions: mfma, fma, or mma for the best that the middle end finds" },
    PassOption { name: "tile", help: "MxNxK: what a workgroup multiplies in one step" },
    PassOption { name: "batch", help: "how many batches share a workgroup" },
    PassOption { name: "slices", help: "over how many groups of threads a tile's K is spread" },
    PassOption {
        name: "split-k",
        help: "over how many workgroups K is spread; above 1, they add into a zeroed output",
    },
    PassOption { name: "band", help: "how many rows of tiles are visited together, column by column" },
    PassOption { name: "band-of", help: "rows, or columns for bands that are visited row by row" },
    PassOption { name: "cluster", help: "MxN: how many neighbouring tiles share their copies of A and B" },
    PassOption { name: "warps", help: "warps in a workgroup" },
    PassOption { name: "staging", help: "how operands reach the dot: direct, or into LDS through registers or async" },
    PassOption { name: "stages", help: "how many steps along K are in flight" },
    PassOption {
        name: "tensor-maps",
        help: "true if the launcher makes the tensor maps that the metadata asks for; allows TMA",
    },
    PassOption { name: "layout", help: "the accumulator's #ttg.blocked or #ttg.amd_mfma layout" },
    PassOption { name: "a-layout", help: "the layout in which A is loaded on its way to LDS" },
    PassOption { name: "b-layout", help: "the layout in which B is loaded on its way to LDS" },
    PassOption { name: "a-shared", help: "A's layout in LDS" },
    PassOption { name: "b-shared", help: "B's layout in LDS" },
];

/// The least M and N of the matrix instructions that a contraction uses.
pub const LEAST_MATRIX_SIDE: u32 = 16;
const MAX_FACTOR: u32 = 1 << 16;
const MAX_LAYOUT_BYTES: usize = 1000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Path {
    Mfma,
    Fma,
    /// The middle end chooses instructions, layouts and a pipeline.
    Mma,
}

/// How operands get from global memory to the dot.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Staging {
    /// Loaded in the dot's own layouts.
    Direct,
    /// Loaded, then stored to LDS.
    Registers,
    /// Copied into LDS buffers that the steps use in turn.
    Async,
}

#[derive(Clone, Debug)]
pub struct Overrides {
    pub multiples: Vec<(String, u32)>,
    pub path: Option<Path>,
    pub tile: Option<[u32; 3]>,
    pub batch: Option<u32>,
    pub slices: Option<u32>,
    pub split_k: Option<u32>,
    pub band: Option<u32>,
    pub band_of: Option<Role>,
    pub cluster: Option<[u32; 2]>,
    pub warps: Option<u32>,
    pub staging: Option<Staging>,
    pub stages: Option<u32>,
    pub has_tensor_maps: bool,
    pub accumulator: Option<Encoding>,
    pub loaded: [Option<Encoding>; 2],
    pub shared: [Option<Encoding>; 2],
}

impl Overrides {
    pub fn read(context: Context, options: &PassOptions) -> Result<Self> {
        let count = |name| read(options, name, "a number from 1 to 65536", count);
        let power = |name| read(options, name, "a power of two up to 65536", power_of_two);
        let layout = |name| layout(context, options, name);
        let multiple = |pair: &str| pair.split_once('=').and_then(|(name, n)| Some((name.into(), power_of_two(n)?)));
        let multiples = |text: &str| text.split(',').map(multiple).collect();
        let staging = [("direct", Staging::Direct), ("registers", Staging::Registers), ("async", Staging::Async)];
        Ok(Self {
            multiples: read(options, "multiple-of", "axes and powers of two, as in k=8,n=4", multiples)?
                .unwrap_or_default(),
            path: read(
                options,
                "dot",
                "mfma, fma or mma",
                word(&[("mfma", Path::Mfma), ("fma", Path::Fma), ("mma", Path::Mma)]),
            )?,
            tile: read(
                options,
                "tile",
                "three powers of two, as in 128x64x32, or with a multiple of 16 for M or N",
                tile,
            )?,
            batch: power("batch")?,
            slices: power("slices")?,
            split_k: count("split-k")?,
            band: count("band")?,
            band_of: read(options, "band-of", "rows or columns", word(&[("rows", Role::M), ("columns", Role::N)]))?,
            cluster: read(options, "cluster", "two powers of two, as in 2x1", |text| sides(text, power_of_two))?,
            warps: power("warps")?,
            staging: read(options, "staging", "direct, registers or async", word(&staging))?,
            stages: count("stages")?,
            has_tensor_maps: read(options, "tensor-maps", "true or false", |text| text.parse().ok())?.unwrap_or(false),
            accumulator: layout("layout")?,
            loaded: [layout("a-layout")?, layout("b-layout")?],
            shared: [layout("a-shared")?, layout("b-shared")?],
        })
    }

    /// Whether any is a choice that the middle end would make itself.
    pub fn fixes_layouts(&self) -> bool {
        self.has_layouts() || self.staging.is_some() || self.slices > Some(1)
    }

    /// Whether an FMA kernel's tile is still open, and may be fed by copies.
    pub fn leaves_copied_tile_open(&self) -> bool {
        let may_copy = self.staging.is_none_or(|staging| staging == Staging::Async);
        self.tile.is_none() && may_copy && !self.has_layouts() && self.slices <= Some(1)
    }

    fn has_layouts(&self) -> bool {
        [&self.accumulator].into_iter().chain(&self.loaded).chain(&self.shared).any(Option::is_some)
    }
}

/// Options that [`Overrides::read`] accepts, with each layout as MLIR prints it. The user's own text could hold a
/// comment, and so any character.
pub fn respelled(context: Context, options: &PassOptions) -> PassOptions {
    let given = OPTIONS.iter().filter_map(|option| Some((option.name, options.text(option.name)?)));
    given.fold(PassOptions::default(), |all, (name, text)| {
        let layout =
            (name.ends_with("layout") || name.ends_with("shared")).then(|| context.try_parse_attr(text)).flatten();
        all.with(name, layout.map_or_else(|| text.into(), |layout| layout.to_string()))
    })
}

fn read<T>(options: &PassOptions, name: &str, wanted: &str, parse: impl Fn(&str) -> Option<T>) -> Result<Option<T>> {
    let refusal = |text: &str| Error::invalid(format!("was given {name}={text}, which must be {wanted}"));
    options.text(name).map(|text| parse(text).ok_or_else(|| refusal(text))).transpose()
}

fn sides<const N: usize>(text: &str, side: fn(&str) -> Option<u32>) -> Option<[u32; N]> {
    text.split('x').map(side).collect::<Option<Vec<_>>>()?.try_into().ok()
}

fn tile(text: &str) -> Option<[u32; 3]> {
    let suits = |whole: u32, cut: u32| {
        whole.is_power_of_two() && (cut.is_power_of_two() || cut.is_multiple_of(LEAST_MATRIX_SIDE))
    };
    sides(text, count).filter(|&[m, n, k]| k.is_power_of_two() && (suits(m, n) || suits(n, m)))
}

fn count(text: &str) -> Option<u32> {
    text.parse().ok().filter(|count| (1..=MAX_FACTOR).contains(count))
}

fn power_of_two(text: &str) -> Option<u32> {
    count(text).filter(|count| count.is_power_of_two())
}

fn word<T: Copy>(words: &[(&str, T)]) -> impl Fn(&str) -> Option<T> {
    move |text| words.iter().find(|(word, _)| *word == text).map(|&(_, value)| value)
}

fn layout(context: Context, options: &PassOptions, name: &str) -> Result<Option<Encoding>> {
    // The parser recurses as deep as the text nests.
    let length = options.text(name).map_or(0, str::len);
    require!(length <= MAX_LAYOUT_BYTES, "was given a {name} of {length} bytes; the limit is {MAX_LAYOUT_BYTES}");
    read(options, name, "a layout attribute", |text| {
        Some(Encoding::clone(&*context.try_parse_attr(text)?.as_encoding()?))
    })
}
