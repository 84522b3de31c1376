//! The table of steps or layers that rustdoc and `Display` show, and the named inputs and outputs.

use crate::constants::Count;
use crate::graph::Quantization;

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
    /// Present if the file has integers here, for which callers may have real numbers.
    pub encoding: Option<Encoding>,
}

/// How a file's bytes stand for real numbers.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Encoding {
    pub quantization: Quantization,
    pub is_signed: bool,
}

impl Encoding {
    /// As the file has it.
    pub fn zero_point(self) -> i32 {
        i32::from(self.quantization.zero_point)
            - i32::from(Quantization::of_integers(self.is_signed).zero_point)
    }
}

impl Port {
    pub fn new(name: &str, shape: &[usize]) -> Self {
        Self {
            name: name.to_owned(),
            shape: shape.to_vec(),
            width: shape.iter().product(),
            encoding: None,
        }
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
