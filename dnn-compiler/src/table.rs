//! The table of steps or layers that rustdoc and `Display` show, and the named inputs and outputs.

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

/// What a file that brings its own graph calls its parts.
pub struct Summary {
    /// The consecutive parts of the flat input.
    pub inputs: Vec<Port>,
    pub outputs: Vec<Port>,
    /// They take the place of the steps, unless the model reads as a chain.
    pub layers: Vec<LayerRow>,
}

/// One named input or output.
#[derive(Clone, Debug, PartialEq)]
pub struct Port {
    /// The name in the file, which need not be an identifier.
    pub name: String,
    pub shape: Vec<usize>,
    pub width: usize,
}

impl Port {
    pub fn new(name: &str, shape: &[usize]) -> Self {
        Self { name: name.to_owned(), shape: shape.to_vec(), width: shape.iter().product() }
    }
}

/// Shapes are the file's own, for one example or one step.
pub struct LayerRow {
    /// As `conv(kernel = [3, 3]) relu`.
    pub layer: String,
    /// From the file, not yet escaped.
    pub name: String,
    pub inputs: Vec<Vec<usize>>,
    pub outputs: Vec<Vec<usize>>,
    /// The parameters of all rows add up to `PARAMS`.
    pub params: usize,
}

impl LayerRow {
    pub const HEADINGS: [&str; 5] = ["layer", "inputs", "outputs", "parameters", "name"];

    pub fn cells(&self) -> [String; 5] {
        let shapes = |all: &[Vec<usize>]| {
            Vec::from_iter(all.iter().map(|dims| format!("{dims:?}"))).join(" ")
        };
        let Self { layer, name, inputs, outputs, params } = self;
        [layer.clone(), shapes(inputs), shapes(outputs), params.to_string(), name.clone()]
    }
}
