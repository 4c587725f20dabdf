//! How shared memory serves a wave.

use crate::Target;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LdsOp {
    Read,
    Write,
}

impl Target {
    /// The number of 4-byte banks.
    pub fn lds_banks(self) -> u32 {
        if self == Self::Gfx950 { 64 } else { 32 }
    }

    /// The lanes served together with lane 0 by an access of `bytes` a lane, as the XOR span of these lane numbers.
    /// Only lanes of one group can conflict, and every other group is this one XOR a constant.
    pub fn lds_lane_group(self, op: LdsOp, bytes: u32) -> Vec<u32> {
        match (self, op, bytes) {
            (Self::Gfx90a | Self::Gfx942, LdsOp::Read, 16) => vec![1, 2, 20],
            (Self::Gfx950, LdsOp::Read, 16) => vec![1, 2, 12, 20],
            _ => (0..(self.lds_banks() * 4 / bytes.max(4)).ilog2()).map(|bit| 1 << bit).collect(),
        }
    }

    /// How many times longer than the least possible one access takes, given each lane's byte address.
    pub fn lds_conflict_ways(self, op: LdsOp, bytes: u32, address: impl Fn(u32) -> u64) -> u32 {
        let group = self
            .lds_lane_group(op, bytes)
            .iter()
            .fold(vec![0], |lanes: Vec<u32>, basis| lanes.iter().flat_map(|lane| [*lane, lane ^ basis]).collect());
        let ways = |leader: u32| {
            let first_words = group.iter().map(|lane| address(lane ^ leader) / 4);
            let mut words: Vec<u64> = first_words.flat_map(|word| word..word + u64::from(bytes.div_ceil(4))).collect();
            words.sort_unstable();
            words.dedup();
            let mut per_bank = vec![0; self.lds_banks() as usize];
            words.iter().for_each(|word| per_bank[(word % u64::from(self.lds_banks())) as usize] += 1);
            per_bank.into_iter().max().unwrap_or(1)
        };
        let leaders = (0..self.wave_size()).filter(|&lane| group.iter().all(|other| lane ^ other >= lane));
        leaders.map(ways).max().unwrap_or(1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stride_of_one_row_of_banks_serializes_a_group() {
        assert_eq!(Target::Gfx942.lds_conflict_ways(LdsOp::Read, 4, |lane| u64::from(lane) * 4), 1);
        assert_eq!(Target::Gfx942.lds_conflict_ways(LdsOp::Read, 4, |lane| u64::from(lane) * 128), 32);
        assert_eq!(Target::Gfx950.lds_conflict_ways(LdsOp::Read, 16, |lane| u64::from(lane) * 256), 16);
    }

    #[test]
    fn lanes_share_a_read_of_one_word() {
        assert_eq!(Target::Sm90.lds_conflict_ways(LdsOp::Read, 16, |_| 64), 1);
    }
}
