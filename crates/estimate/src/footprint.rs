//! The memory that one access of a workgroup touches.

use crate::integers::Separable;

const SECTOR_BYTES: i64 = dotile_target::SECTOR_BYTES as i64;
pub const LINE_BYTES: i64 = dotile_target::CACHE_LINE_BYTES as i64;
const MOST_LINES: usize = 512;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Footprint {
    /// In whole sectors.
    pub bytes: f64,
    pub lines: f64,
}

impl Footprint {
    pub fn dense(bytes: f64) -> Self {
        Self { bytes, lines: (bytes / LINE_BYTES as f64).max(1.0) }
    }

    /// The dimension with the least stride gives a row. The distinct offsets along the others count the rows.
    pub fn of(addresses: &Separable, element_bytes: i64) -> Self {
        let distinct = |values: &[i64]| {
            let mut values = values.to_vec();
            values.sort_unstable();
            values.dedup();
            values
        };
        let mut dims: Vec<Vec<i64>> =
            addresses.terms.iter().map(|(_, values)| distinct(values)).filter(|values| values.len() > 1).collect();
        dims.sort_by_key(|values| std::cmp::Reverse(values[1].wrapping_sub(values[0])));
        let row = dims.pop().unwrap_or(vec![0]);
        let pieces = |size: i64| {
            let mut rows = 1.0;
            let mut span =
                1 + row.windows(2).filter(|pair| pair[0].div_euclid(size) != pair[1].div_euclid(size)).count();
            // Short rows that follow each other share a piece.
            let mut reach = row[row.len() - 1].wrapping_sub(row[0]).saturating_add(element_bytes);
            for values in dims.iter().rev() {
                if rows == 1.0 && values[1].wrapping_sub(values[0]) == reach && reach < size {
                    reach *= values.len() as i64;
                    span = (reach / size).max(1) as usize;
                } else {
                    rows *= values.len() as f64;
                }
            }
            rows * span as f64
        };
        Self { bytes: pieces(SECTOR_BYTES) * SECTOR_BYTES as f64, lines: pieces(LINE_BYTES) }
    }
}

/// One offset from the first element for each line of a tile, or for the first `MOST_LINES`.
pub fn line_pattern(addresses: &Separable) -> Vec<i64> {
    addresses.terms.iter().fold(vec![0], |offsets, (_, values)| {
        let mut steps = Vec::from_iter(values.iter().map(|value| value.wrapping_sub(values[0]) & -LINE_BYTES));
        steps.sort_unstable();
        steps.dedup();
        offsets.iter().flat_map(|offset| steps.iter().map(|step| offset.wrapping_add(*step))).take(MOST_LINES).collect()
    })
}

/// The share of the elements that a mask lets through.
pub fn active_share(mask: &Separable) -> f64 {
    let share = |values: &[i64]| values.iter().filter(|&&failed| failed == 0).count() as f64 / values.len() as f64;
    if mask.base == 0 { mask.terms.iter().map(|(_, values)| share(values)).product() } else { 0.0 }
}

#[test]
fn strides_and_repeats_decide_the_footprint() {
    let tile = |strides: [i64; 2]| {
        let terms =
            strides.into_iter().enumerate().map(|(dim, stride)| (dim, (0..8).map(|index| index * stride).collect()));
        let Footprint { bytes, lines } = Footprint::of(&Separable { base: 0, terms: terms.collect() }, 4);
        (bytes, lines)
    };
    assert_eq!(tile([4096, 4]), (256.0, 8.0));
    assert_eq!(tile([4, 32]), (256.0, 2.0));
    assert_eq!(tile([4096, 64]), (2048.0, 32.0));
    assert_eq!(tile([0, 4]), (32.0, 1.0));
}
