//! What the readers make of a file. By the time that it is lowered, all its sizes fit together.

use super::activation::Activation;
use crate::builder::recurrent::CellKind;
use crate::graph::Taps;
use crate::model::Stream;

pub struct AudioModel {
    pub inputs: usize,
    pub layers: Vec<Layer>,
    /// Whether it starts as endless silence leaves it. Otherwise histories start as zeros.
    pub settles: bool,
    pub stream: Stream,
}

/// One row of the table.
pub struct Layer {
    pub operation: Operation,
    pub activation: Option<Activation>,
    /// Where the file has it.
    pub source: String,
    /// The file's own count.
    pub params: usize,
}

pub enum Operation {
    /// Leaves all to the activation.
    Identity,
    Convolution(Convolution),
    Recurrent(Recurrent),
    BatchNorm(BatchNorm),
    /// A factor for each input.
    InputGain(Vec<f32>),
    /// Times one number, with its name in the file.
    Scale(&'static str, Vec<f32>),
    /// Adds the first input, after its gain, times 0 or 1.
    AddInput(f32),
    /// Starts an array of a WaveNet, from the channels that the array before it left.
    Rechannel(Convolution),
    /// Adds its activations to the array's sum.
    Residual(Box<Residual>),
    /// Ends an array, by convolving its sum. The next array's sum starts from the result.
    Head(Convolution),
}

/// With one tap, a dense layer.
pub struct Convolution {
    pub outputs: usize,
    pub taps: Taps,
    pub groups: usize,
    /// `[outputs, channels / groups, taps]`, the oldest tap first.
    pub weights: Vec<f32>,
    pub bias: Option<Vec<f32>>,
}

/// Its numbers are as [`CellWeights`](crate::builder::recurrent::CellWeights) has them.
pub struct Recurrent {
    pub kind: CellKind,
    pub cells: usize,
    pub input: Vec<f32>,
    pub hidden: Vec<f32>,
    pub input_bias: Option<Vec<f32>>,
    pub hidden_bias: Option<Vec<f32>>,
    /// The first value of each state. Empty for zeros.
    pub rest: Vec<Vec<f32>>,
}

pub struct BatchNorm {
    pub mean: Vec<f32>,
    pub variance: Vec<f32>,
    /// The weight and the bias.
    pub affine: Option<[Vec<f32>; 2]>,
    pub epsilon: f32,
}

/// A layer of a WaveNet.
pub struct Residual {
    pub dilated: Convolution,
    /// `[outputs, inputs]`: what the audio adds to the convolution.
    pub mixin: Vec<f32>,
    pub activation: Activation,
    /// The activation of the convolution's second half, which multiplies that of the first.
    pub gate: Option<Activation>,
    /// Gives what is added to the channels.
    pub projection: Option<Convolution>,
}
