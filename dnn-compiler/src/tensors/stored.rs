//! What the readers make of a weight file, whatever its format.

use std::rc::Rc;

use super::policy::Policy;

#[derive(Debug)]
pub struct TensorFile {
    /// There is at least one, and they are sorted by their names, which are unique.
    pub tensors: Vec<StoredTensor>,
    pub writer: Writer,
    pub policy: Option<Policy>,
}

/// A tensor as a file holds it.
#[derive(Clone, Debug, PartialEq)]
pub struct StoredTensor {
    pub name: String,
    pub shape: Vec<usize>,
    pub data: StoredData,
}

/// A tensor's numbers, in row-major order.
#[derive(Clone, Debug, PartialEq)]
pub enum StoredData {
    Float(Rc<[f32]>),
    /// Integers and booleans, each as the nearest `f32`.
    Integer(Rc<[f32]>),
    /// The name of a type that no network uses.
    Other(&'static str),
}

/// The library that a file's format points to.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(not(feature = "pytorch"), allow(dead_code, reason = "only that reader tells them"))]
pub enum Writer {
    Pytorch,
    /// `torch.save` of the user's own dicts of arrays, not of a `state_dict`. The reader joins
    /// their keys with dots, so the names only look like PyTorch's.
    Handwritten,
    Numpy,
    Unknown,
}

/// Where the number at `position` in row-major order is along each axis.
pub fn indices(shape: &[usize], mut position: usize) -> Vec<usize> {
    let mut indices = vec![0; shape.len()];
    for (index, length) in indices.iter_mut().zip(shape).rev() {
        (*index, position) = (position % length, position / length);
    }
    indices
}
