//! Tensor shapes, and elements as bit fields.

use crate::{Element, LayoutError, Result, require};

/// Extents that are all powers of two.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Shape {
    extents: Vec<u32>,
}

impl Shape {
    pub const MAX_ELEMENTS: u32 = 1 << 24;
    pub const MAX_RANK: usize = 24;

    pub fn new(extents: &[i64]) -> Result<Self> {
        let text = || extents.iter().map(i64::to_string).collect::<Vec<_>>().join("x");
        if extents.len() > Self::MAX_RANK {
            return Err(LayoutError::Limit(format!("rank {} is over the limit of {}", extents.len(), Self::MAX_RANK)));
        }
        require!(extents.iter().all(|&n| n > 0 && n.count_ones() == 1), "shape {} must be all powers of two", text());
        if extents.iter().map(|n| n.ilog2()).sum::<u32>() > Self::MAX_ELEMENTS.ilog2() {
            let limit = Self::MAX_ELEMENTS;
            return Err(LayoutError::Limit(format!("shape {} is over the limit of {limit} elements", text())));
        }
        Ok(Self { extents: extents.iter().map(|&n| n as u32).collect() })
    }

    pub(crate) fn from_extents(extents: Vec<u32>) -> Self {
        Self { extents }
    }

    pub fn extents(&self) -> &[u32] {
        &self.extents
    }

    pub fn rank(&self) -> usize {
        self.extents.len()
    }

    /// log2 of the number of elements.
    pub fn bits(&self) -> u32 {
        self.extents.iter().map(|n| n.ilog2()).sum()
    }

    pub fn elements(&self) -> u32 {
        1 << self.bits()
    }

    /// Each bit of an element, from the lowest.
    pub fn element_bits(&self) -> impl Iterator<Item = Element> + use<> {
        (0..self.bits() as usize).map(Element::bit)
    }

    /// Where the coordinate along `dim` starts within an element.
    pub fn shift(&self, dim: usize) -> u32 {
        self.extents[dim + 1..].iter().map(|n| n.ilog2()).sum()
    }

    /// The bits of an element that hold its coordinate along `dim`.
    pub fn mask(&self, dim: usize) -> Element {
        self.along(dim, u32::MAX)
    }

    pub fn coordinate(&self, element: Element, dim: usize) -> u32 {
        (element & self.mask(dim)).0 >> self.shift(dim)
    }

    pub fn coordinates(&self, element: Element) -> Vec<u32> {
        (0..self.rank()).map(|dim| self.coordinate(element, dim)).collect()
    }

    /// The element at `coordinates`, each taken modulo its extent.
    pub fn element(&self, coordinates: &[u32]) -> Element {
        Element(self.extents.iter().zip(coordinates).fold(0, |element, (n, c)| element << n.ilog2() | c & (n - 1)))
    }

    /// The element that is at `coordinate` (modulo the extent) along `dim`, and at 0 elsewhere.
    pub fn along(&self, dim: usize, coordinate: u32) -> Element {
        Element((coordinate & (self.extents[dim] - 1)) << self.shift(dim))
    }

    /// The shape whose dimension `i` is this one's `order[i]`.
    pub fn transposed(&self, order: &[usize]) -> Self {
        Self { extents: order.iter().map(|&dim| self.extents[dim]).collect() }
    }

    /// Where `element` is in the transposed shape.
    pub fn transpose_element(&self, element: Element, order: &[usize]) -> Element {
        Element(order.iter().fold(0, |moved, &dim| moved << self.extents[dim].ilog2() | self.coordinate(element, dim)))
    }
}

/// The order that undoes a transposition by `order`.
pub fn inverse_order(order: &[usize]) -> Vec<usize> {
    (0..order.len()).filter_map(|dim| order.iter().position(|&from| from == dim)).collect()
}

impl std::fmt::Display for Shape {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.extents.iter().map(u32::to_string).collect::<Vec<_>>().join("x"))
    }
}
