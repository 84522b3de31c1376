//! Reads named tensors from weight files. Nothing in a file is ever executed.

#[cfg(feature = "safetensors")]
mod safetensors;

use std::rc::Rc;

use crate::error::Refusal;
use crate::text::printable;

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

/// The tensors of a file, whose content decides its format. Their names are unique.
pub fn read(path: &str, bytes: &[u8]) -> Result<Vec<Tensor>, Refusal> {
    #[cfg(feature = "safetensors")]
    if bytes.get(8) == Some(&b'{') {
        return safetensors::read(bytes).map_err(|refusal| Refusal {
            cause: format!("{} {}", printable(path), refusal.cause),
            ..refusal
        });
    }
    Err(Refusal::new(
        format!("{} is not in a known format", printable(path)),
        "save the weights as safetensors",
    ))
}

/// Whether the file is for the ONNX importer, even if only to be refused by it.
pub fn is_onnx(path: &str, bytes: &[u8]) -> bool {
    bytes.get(8) != Some(&b'{')
        && (bytes.first() == Some(&8) || path.to_lowercase().ends_with(".onnx"))
}
