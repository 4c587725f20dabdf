//! Linear algebra on vectors of at most 32 bits.

/// The XOR of the bases that the set bits of `input` select.
pub fn apply(bases: &[u32], input: u32) -> u32 {
    bases.iter().take(32).enumerate().filter(|(bit, _)| input >> bit & 1 == 1).fold(0, |sum, (_, basis)| sum ^ basis)
}

/// The space that a list of vectors spans, which can tell how a member is made of them.
#[derive(Clone, Debug, Default)]
pub struct Span {
    /// Independent vectors with distinct leading bits, each with the set of listed vectors that sum to it.
    rows: Vec<(u32, u64)>,
    listed: u32,
}

impl Span {
    pub fn of<'a>(vectors: impl IntoIterator<Item = &'a u32>) -> Self {
        let mut span = Self::default();
        for &vector in vectors {
            span.push(vector);
        }
        span
    }

    /// Lists one more vector, and tells whether that made the space larger.
    pub fn push(&mut self, vector: u32) -> bool {
        let (rest, parts) = self.reduce(vector);
        if rest != 0 {
            self.rows.push((rest, parts ^ 1u64.checked_shl(self.listed).unwrap_or(0)));
        }
        self.listed += 1;
        rest != 0
    }

    pub fn rank(&self) -> usize {
        self.rows.len()
    }

    pub fn contains(&self, vector: u32) -> bool {
        self.reduce(vector).0 == 0
    }

    /// Which of the listed vectors sum to `vector`, as a bit set. Where there is a choice, earlier ones are used.
    pub fn solve(&self, vector: u32) -> Option<u64> {
        let (rest, parts) = self.reduce(vector);
        (rest == 0).then_some(parts)
    }

    fn reduce(&self, mut vector: u32) -> (u32, u64) {
        let mut parts = 0;
        for &(row, row_parts) in &self.rows {
            if vector ^ row < vector {
                vector ^= row;
                parts ^= row_parts;
            }
        }
        (vector, parts)
    }
}
