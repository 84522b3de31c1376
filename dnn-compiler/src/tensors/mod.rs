//! Reads named tensors from weight files. Nothing in a file is ever executed.
//!
//! The cause of each refusal made in the modules below continues a sentence that [`read`] starts
//! with the file's path.

#![cfg_attr(
    not(any(feature = "safetensors", feature = "npz", feature = "pytorch")),
    allow(dead_code, reason = "no reader makes tensors")
)]

#[cfg(any(feature = "npz", feature = "pytorch"))]
mod archive;
mod collector;
#[cfg(any(feature = "npz", feature = "pytorch"))]
mod dtype;
mod format;
#[cfg(feature = "npz")]
mod npz;
#[cfg(feature = "pytorch")]
mod pytorch;
#[cfg(feature = "safetensors")]
mod safetensors;
#[cfg(all(test, feature = "safetensors", feature = "npz", feature = "pytorch"))]
mod tests;
mod view;

use std::fmt::Display;
use std::rc::Rc;

use self::format::Format;
use crate::error::Refusal;
use crate::files::SAVE_LESS;
use crate::text::{printable, quoted};

#[derive(Clone, Debug, PartialEq)]
pub struct Tensor {
    pub name: String,
    pub shape: Vec<usize>,
    pub data: Data,
}

/// A tensor's numbers, in row-major order.
#[derive(Clone, Debug, PartialEq)]
pub enum Data {
    Float(Rc<[f32]>),
    /// Integers and booleans, each as the nearest `f32`.
    Integer(Rc<[f32]>),
    /// The name of a type that no network uses.
    Other(&'static str),
}

/// The tensors of a file, whose content decides its format. There is at least one, and they are
/// sorted by their names, which are unique.
pub fn read(path: &str, bytes: &[u8]) -> Result<Vec<Tensor>, Refusal> {
    let tensors = match Format::of(path, bytes) {
        #[cfg(feature = "safetensors")]
        Format::Safetensors => safetensors::read(bytes),
        #[cfg(feature = "npz")]
        Format::Npz => npz::read(bytes),
        #[cfg(feature = "pytorch")]
        Format::Pytorch => pytorch::read_archive(bytes),
        #[cfg(feature = "pytorch")]
        Format::LegacyPytorch => pytorch::read_legacy(bytes),
        other => Err(other.refusal()),
    };
    tensors.map_err(|Refusal { cause, help }| {
        Refusal::new(format!("{} {cause}", printable(path)), help)
    })
}

/// Whether the file is for the ONNX importer, even if only to be refused by it.
pub fn is_onnx(path: &str, bytes: &[u8]) -> bool {
    Format::of(path, bytes) == Format::Onnx
}

/// The library that a file's format points to.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(not(feature = "pytorch"), allow(dead_code, reason = "only that reader tells them"))]
pub enum Writer {
    Pytorch,
    /// `torch.save` of arrays in dicts that no module made. The dots in their names are ours.
    Handwritten,
    Numpy,
    Unknown,
}

pub fn writer(path: &str, bytes: &[u8]) -> Writer {
    match Format::of(path, bytes) {
        #[cfg(feature = "pytorch")]
        Format::Pytorch => pytorch::archive_writer(bytes),
        #[cfg(feature = "pytorch")]
        Format::LegacyPytorch => pytorch::legacy_writer(bytes),
        Format::Npz => Writer::Numpy,
        _ => Writer::Unknown,
    }
}

/// Where the number at `position` in row-major order is along each axis.
pub fn indices(shape: &[usize], mut position: usize) -> Vec<usize> {
    let mut indices = vec![0; shape.len()];
    for (index, length) in indices.iter_mut().zip(shape).rev() {
        (*index, position) = (position % length, position / length);
    }
    indices
}

/// Ends each advice to take the weights out of a model, since they are seldom all of it.
const CHECK_THE_REST: &str = "then write all that the model does as a chain, with any scaling of \
                              its inputs and outputs, and confirm it with `check`";

fn named_twice(name: &str) -> Refusal {
    let cause = format!("holds two tensors named {}", quoted(name));
    Refusal::new(cause, "save each tensor under a name of its own")
}

fn damaged(detail: impl Display) -> Refusal {
    Refusal::new(format!("is damaged: {detail}"), "save or copy the file again")
}

fn truncated(detail: impl Display) -> Refusal {
    Refusal::new(format!("is truncated: {detail}"), "save or copy the file again")
}

fn too_large(cause: impl Into<String>) -> Refusal {
    Refusal::new(cause, SAVE_LESS)
}
