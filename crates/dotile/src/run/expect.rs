//! What a buffer must hold after the run.

use std::collections::BTreeSet;
use std::fmt;

use serde::Deserialize;

use super::matmul::Matmul;
use super::number::Number;
use super::tensor::lookup;
use super::{Error, Tensor, Tensors, fill};

const EXAMPLES_SHOWN: usize = 5;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ExpectationText {
    buffer: String,
    equals: Option<String>,
    values: Option<Vec<Number>>,
    matmul: Option<Matmul>,
    #[serde(default)]
    atol: f64,
    #[serde(default)]
    rtol: f64,
}

impl ExpectationText {
    /// `tensors` have their initial contents.
    pub fn resolve(self, tensors: &Tensors, arguments: &BTreeSet<String>) -> Result<Expectation, Error> {
        let ExpectationText { buffer, equals, values, matmul, atol, rtol } = self;
        let tensor = lookup(tensors, &buffer)?;
        if !arguments.contains(&buffer) {
            return Err(Error::Invalid(format!("`{buffer}` is not among the arguments")));
        }
        if atol < 0.0 || rtol < 0.0 {
            return Err(Error::Invalid("a tolerance is negative".into()));
        }
        let nan_matches = values.is_some();
        let want = match (equals, values, matmul) {
            (Some(name), None, None) => lookup(tensors, &name)?.clone(),
            (None, Some(values), None) => fill::from_values(tensor.dtype(), tensor.shape().to_vec(), &values)?,
            (None, None, Some(matmul)) => matmul.compute(tensors, tensor)?,
            _ => return Err(Error::Invalid("an expectation has one of `equals`, `values` and `matmul`".into())),
        };
        let expectation = Expectation { buffer, want, atol, rtol, nan_matches };
        expectation.check_shape(tensor)?;
        Ok(expectation)
    }
}

#[derive(Clone, Debug)]
pub struct Expectation {
    pub buffer: String,
    want: Tensor,
    atol: f64,
    rtol: f64,
    /// Only a NaN that is written out counts as an answer.
    nan_matches: bool,
}

impl Expectation {
    /// That a buffer comes out as it did in another run, within the tolerance of `like`.
    pub fn unchanged(buffer: &str, want: Tensor, like: Option<&Expectation>) -> Expectation {
        let (atol, rtol) = like.map_or((0.0, 0.0), |like| (like.atol, like.rtol));
        Expectation { buffer: buffer.to_owned(), want, atol, rtol, nan_matches: true }
    }

    fn check_shape(&self, tensor: &Tensor) -> Result<(), Error> {
        let (name, have, want) = (&self.buffer, tensor.shape(), self.want.shape());
        if have != want {
            return Err(Error::Invalid(format!(
                "`{name}` has the shape {have:?}, and what it should equal has {want:?}"
            )));
        }
        Ok(())
    }

    fn accepts(&self, got: Number, want: Number) -> bool {
        let (distance, magnitude) = (got.distance(want), want.to_f64().abs());
        match magnitude {
            _ if magnitude.is_nan() => self.nan_matches && got.to_f64().is_nan(),
            f64::INFINITY => distance == 0.0,
            _ => distance <= self.atol + self.rtol * magnitude,
        }
    }

    pub fn judge(&self, tensors: &Tensors) -> Result<Option<Mismatch>, Error> {
        let tensor = lookup(tensors, &self.buffer)?;
        self.check_shape(tensor)?;
        let shape = tensor.shape();
        let mut mismatch = Mismatch {
            buffer: self.buffer.clone(),
            count: 0,
            total: tensor.values().len(),
            bounds: vec![(usize::MAX, 0); shape.len()],
            examples: Vec::new(),
        };
        let mut position = vec![0; shape.len()];
        for (mut index, (got, want)) in tensor.numbers().zip(self.want.numbers()).enumerate() {
            if self.accepts(got, want) {
                continue;
            }
            for ((coordinate, extent), (low, high)) in position.iter_mut().zip(shape).zip(&mut mismatch.bounds).rev() {
                (*coordinate, index) = (index % extent, index / extent);
                (*low, *high) = ((*low).min(*coordinate), (*high).max(*coordinate));
            }
            mismatch.count += 1;
            if mismatch.examples.len() < EXAMPLES_SHOWN {
                mismatch.examples.push((position.clone(), got, want));
            }
        }
        Ok((mismatch.count > 0).then_some(mismatch))
    }
}

/// A buffer that differs from what the launch expects. It displays where, and the first few elements.
#[derive(Clone, Debug)]
pub struct Mismatch {
    pub buffer: String,
    /// How many elements differ.
    pub count: usize,
    total: usize,
    /// Along each axis, the first and the last index with a difference.
    bounds: Vec<(usize, usize)>,
    examples: Vec<(Vec<usize>, Number, Number)>,
}

impl fmt::Display for Mismatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Mismatch { buffer, count, total, bounds, examples } = self;
        let bounds: Vec<_> = bounds.iter().map(|(low, high)| format!("{low}:{}", high + 1)).collect();
        write!(
            f,
            "mismatch: {count} of {total} elements of `{buffer}` differ, all within {buffer}[{}]",
            bounds.join(", ")
        )?;
        examples
            .iter()
            .try_for_each(|(position, got, want)| write!(f, "\n  {buffer}{position:?} is {got}, expected {want}"))
    }
}
