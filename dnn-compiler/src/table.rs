//! The table of steps that rustdoc and `Display` show, and the named inputs and outputs.

use crate::constants::Count;

pub struct TableRow {
    /// The step as a chain would spell it, without its width: `relu`, `layer_norm(0.001)`.
    pub step: String,
    pub inputs: Count,
    pub outputs: Count,
    /// Names from the file, not yet escaped.
    pub tensors: Vec<String>,
    /// The parameters of all rows add up to `PARAMS`.
    pub params: Count,
}

/// The consecutive parts of the flat input and of the flat output.
pub struct Ports {
    pub inputs: Vec<Port>,
    pub outputs: Vec<Port>,
}

/// One named input or output of an ONNX model.
#[derive(Clone, Debug, PartialEq)]
pub struct Port {
    /// The name in the file, which need not be an identifier.
    pub name: String,
    pub width: usize,
}
