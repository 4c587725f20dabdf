//! The plain matrix product that a launch file can expect.

use serde::Deserialize;

use super::number::Number;
use super::tensor::lookup;
use super::{Error, Tensor, Tensors};

const MAX_MULTIPLIES: usize = 1 << 32;
const MAX_OPERAND_ELEMENTS: usize = 1 << 26;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Matmul {
    a: String,
    b: String,
    c: Option<String>,
    #[serde(default)]
    transpose_a: bool,
    #[serde(default)]
    transpose_b: bool,
}

/// An operand as a batch of matrices.
struct Matrices<'t> {
    batch: &'t [usize],
    rows: usize,
    columns: usize,
    is_transposed: bool,
    tensor: &'t Tensor,
}

impl<'t> Matrices<'t> {
    fn new(tensors: &'t Tensors, name: &str, is_transposed: bool) -> Result<Self, Error> {
        let tensor = lookup(tensors, name)?;
        let [ref batch @ .., rows, columns] = *tensor.shape() else {
            return Err(Error::Invalid(format!("`{name}` has the shape {:?}, which is no matrix", tensor.shape())));
        };
        if tensor.values().len() > MAX_OPERAND_ELEMENTS {
            return Err(Error::Limit(format!("an operand of `matmul` has at most {MAX_OPERAND_ELEMENTS} elements")));
        }
        let (rows, columns) = if is_transposed { (columns, rows) } else { (rows, columns) };
        Ok(Matrices { batch, rows, columns, is_transposed, tensor })
    }

    fn index(&self, batch: usize, row: usize, column: usize) -> usize {
        let within = if self.is_transposed { column * self.rows + row } else { row * self.columns + column };
        batch * self.rows * self.columns + within
    }
}

impl Matmul {
    /// `a * b + c`, summed in f64 or, if all are integers, exactly, and then stored like `result`.
    pub fn compute(&self, tensors: &Tensors, result: &Tensor) -> Result<Tensor, Error> {
        let (a, b) =
            (Matrices::new(tensors, &self.a, self.transpose_a)?, Matrices::new(tensors, &self.b, self.transpose_b)?);
        let c = self.c.as_ref().map(|name| Matrices::new(tensors, name, false)).transpose()?.map(|c| c.tensor);
        let (m, n, k) = (a.rows, b.columns, a.columns);
        let shape = [a.batch, &[m, n]].concat();
        if a.batch != b.batch || k != b.rows {
            let describe = |operand: &Matrices| [operand.batch, &[operand.rows, operand.columns]].concat();
            return Err(Error::Invalid(format!("{:?} and {:?} cannot be multiplied", describe(&a), describe(&b))));
        }
        if let Some(other) = c.into_iter().chain([result]).find(|tensor| tensor.shape() != shape) {
            return Err(Error::Invalid(format!("the product has the shape {shape:?}, not {:?}", other.shape())));
        }
        if result.values().len().saturating_mul(k) > MAX_MULTIPLIES {
            return Err(Error::Limit(format!("a `matmul` has at most {MAX_MULTIPLIES} multiplications")));
        }

        let [left, right, start] =
            [Some(a.tensor), Some(b.tensor), c].map(|t| t.map_or(Vec::new(), |t| t.numbers().collect()));
        Tensor::from_numbers(result.dtype(), shape, |index| {
            let (batch, i, j) = (index / (m * n), index / n % m, index % n);
            (0..k).fold(start.get(index).copied().unwrap_or(Number::Integer(0)), |sum, step| {
                match (sum, left[a.index(batch, i, step)], right[b.index(batch, step, j)]) {
                    (Number::Integer(sum), Number::Integer(x), Number::Integer(y)) => {
                        Number::Integer(sum.wrapping_add(x.wrapping_mul(y)))
                    }
                    (sum, x, y) => Number::Float(sum.to_f64() + x.to_f64() * y.to_f64()),
                }
            })
        })
    }
}
