//! Tensors in safetensors files.

use std::io;
use std::path::Path;

use safetensors::tensor::TensorView;
use safetensors::{Dtype as Stored, SafeTensors};

use super::{Dtype, Error, Tensor, Tensors};

const STORED_AS: [(Dtype, Stored); 15] = [
    (Dtype::I1, Stored::BOOL),
    (Dtype::I8, Stored::I8),
    (Dtype::I16, Stored::I16),
    (Dtype::I32, Stored::I32),
    (Dtype::I64, Stored::I64),
    (Dtype::U8, Stored::U8),
    (Dtype::U16, Stored::U16),
    (Dtype::U32, Stored::U32),
    (Dtype::U64, Stored::U64),
    (Dtype::F16, Stored::F16),
    (Dtype::Bf16, Stored::BF16),
    (Dtype::F32, Stored::F32),
    (Dtype::F64, Stored::F64),
    (Dtype::F8E5M2, Stored::F8_E5M2),
    (Dtype::F8E4M3Fn, Stored::F8_E4M3),
];

/// Reads every tensor of a safetensors file.
pub fn read_tensors(path: &Path) -> Result<Tensors, Error> {
    let read = || {
        let contents = read_regular_file(path).map_err(|error| match error.kind() {
            io::ErrorKind::OutOfMemory => Error::Limit("there is not enough memory to read it".into()),
            _ => Error::Invalid(error.to_string()),
        })?;
        let file = SafeTensors::deserialize(&contents)
            .map_err(|error| Error::Invalid(format!("not a safetensors file: {error}")))?;
        file.iter()
            .map(|(name, view)| Ok((name.to_owned(), copy(&view).map_err(|error| error.at(format!("`{name}`")))?)))
            .collect::<Result<Tensors, Error>>()
    };
    read().map_err(|error| error.at(path.display()))
}

/// A device or a pipe might never end.
fn read_regular_file(path: &Path) -> io::Result<Vec<u8>> {
    if path.metadata()?.is_file() { std::fs::read(path) } else { Err(io::Error::other("not a regular file")) }
}

fn copy(view: &TensorView) -> Result<Tensor, Error> {
    let Some(&(dtype, _)) = STORED_AS.iter().find(|(_, stored)| *stored == view.dtype()) else {
        return Err(Error::Unsupported(format!("the type {}; store its bits as U8", view.dtype())));
    };
    let mut tensor = Tensor::zeros(dtype, view.shape().to_vec())?;
    tensor.bytes_mut().copy_from_slice(view.data());
    Ok(tensor)
}

/// The contents of a safetensors file. The format has no FNUZ types, so those are stored as U8 bits.
pub fn serialize_tensors(tensors: &Tensors) -> Result<Vec<u8>, Error> {
    let views = tensors.iter().map(|(name, tensor)| {
        let stored = STORED_AS.iter().find(|(dtype, _)| *dtype == tensor.dtype()).map_or(Stored::U8, |row| row.1);
        Ok((name, TensorView::new(stored, tensor.shape().to_vec(), tensor.bytes())?))
    });
    let serialized = views.collect::<Result<Vec<_>, _>>().and_then(|views| safetensors::serialize(views, None));
    serialized.map_err(|error| Error::Invalid(format!("the tensors cannot be stored: {error}")))
}
