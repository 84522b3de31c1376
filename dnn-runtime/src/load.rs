//! Loads a network that is declared `like` an example. `dnn-compiler` does the reading.

use alloc::string::String;
use core::fmt;
use std::path::{Path, PathBuf};

use bytemuck::{Pod, must_cast_slice_mut};
use dnn_compiler::load::{Example, Source};
use dnn_compiler::model::Stream;

use crate::kernel::Int16Weights;
use crate::layer::Dense;

/// Why `from_file` or `from_bytes` refused a file.
///
/// Its text names the file and the cause, such as the first difference from the example:
///
/// ```text
/// cannot load runs/latest.onnx: its step 2 is `tanh` from 64 to 64, but the example's is `relu` from 64 to 64
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LoadError {
    path: Option<PathBuf>,
    cause: String,
}

impl LoadError {
    /// The file, unless its bytes were given.
    #[must_use]
    pub fn path(&self) -> Option<&Path> {
        self.path.as_deref()
    }
}

impl fmt::Display for LoadError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let path = self.path().unwrap_or("the model".as_ref());
        write!(f, "cannot load {}: {}", path.display(), self.cause)
    }
}

impl core::error::Error for LoadError {}

/// A field of a network that is loaded.
pub trait Loadable {
    /// A layer's biases and weights, or a vector and nothing.
    fn bytes(&mut self) -> [&mut [u8]; 2];
}

impl<const N: usize> Loadable for [f32; N] {
    fn bytes(&mut self) -> [&mut [u8]; 2] {
        [must_cast_slice_mut(self), &mut []]
    }
}

impl<W: Pod, const I: usize, const O: usize, const T: usize, const B: usize, const N: usize>
    Loadable for Dense<W, I, O, T, B, N>
{
    fn bytes(&mut self) -> [&mut [u8]; 2] {
        [must_cast_slice_mut(&mut self.bias), must_cast_slice_mut(&mut self.weights)]
    }
}

impl<const COLUMNS: usize, const WEIGHTS: usize> Loadable for Int16Weights<COLUMNS, WEIGHTS> {
    fn bytes(&mut self) -> [&mut [u8]; 2] {
        [must_cast_slice_mut(&mut self.floats), must_cast_slice_mut(&mut self.weights)]
    }
}

/// Fills a network's fields, and gives what the file says about a stream.
pub fn load(
    example: Example,
    source: Source,
    fields: &mut [[&mut [u8]; 2]],
) -> Result<Stream, LoadError> {
    let path = if let Source::File(path) = source { Some(path) } else { None };
    example
        .load(source, fields)
        .map_err(|cause| LoadError { path: path.map(Path::to_path_buf), cause })
}
