//! A model that is put together layer by layer, as `nn.Sequential` is.

use anyhow::Result;
use fastrand::Rng;

use super::conv::{Conv, ConvTranspose, MaxPool};
use super::recurrent::RecurrentLayers;
use super::sliding::{Slide, Windows};
use crate::matrix::{add, transpose};
use crate::onnx::{Attribute, Graph, Spelling, Value};
use crate::streams::Cell;
use crate::{Activation, Dense, Model, Norm};

/// Layers with random weights. Convolutions, pools and norms take the channels first. Dense and
/// recurrent layers take the features last.
pub struct Stack {
    rng: Rng,
    input: Vec<usize>,
    output: Vec<usize>,
    layers: Vec<Layer>,
    multiply_adds: usize,
}

enum Layer {
    Relu,
    Sigmoid,
    BatchNorm { norm: Norm, positions: usize },
    Conv(Conv),
    ConvTranspose(ConvTranspose),
    MaxPool(MaxPool),
    GlobalAverage { positions: usize },
    Flatten,
    Dense { dense: Dense, is_on_vector: bool },
    Recurrent(RecurrentLayers),
    LastStep { width: usize },
    Sum([Stack; 2]),
}

impl Stack {
    pub fn new(rng: &mut Rng, input: &[usize]) -> Self {
        let (input, output) = (input.to_vec(), input.to_vec());
        Self { rng: rng.fork(), input, output, layers: Vec::new(), multiply_adds: 0 }
    }

    /// The channels that the next layer gets.
    pub fn channels(&self) -> usize {
        self.output[0]
    }

    /// The lengths of the axes after them.
    pub fn lengths(&self) -> &[usize] {
        &self.output[1..]
    }

    pub fn relu(&mut self) -> &mut Self {
        self.push(Layer::Relu)
    }

    pub fn sigmoid(&mut self) -> &mut Self {
        self.push(Layer::Sigmoid)
    }

    /// One that has no convolution before it to be folded into.
    pub fn batch_norm(&mut self) -> &mut Self {
        let norm = Norm::random_batch(&mut self.rng, self.output[0]);
        self.push(Layer::BatchNorm { norm, positions: self.lengths().iter().product() })
    }

    /// `slides` has one for each axis, or one for all.
    pub fn conv(&mut self, channels: usize, slides: &[Slide]) -> Result<&mut Self> {
        self.grouped_conv(channels, 1, slides)
    }

    pub fn depthwise_conv(&mut self, slides: &[Slide]) -> Result<&mut Self> {
        self.grouped_conv(self.channels(), self.channels(), slides)
    }

    /// Undoes the change of size that `slides` made to axes of these lengths.
    pub fn conv_transpose(
        &mut self,
        channels: usize,
        slides: &[Slide],
        lengths: &[usize],
    ) -> Result<&mut Self> {
        let windows = Windows::new(lengths, slides)?;
        let conv = ConvTranspose::random(&mut self.rng, [self.output[0], channels], windows);
        self.output = [&[channels], lengths].concat();
        self.multiply_adds += conv.multiply_adds();
        Ok(self.push(Layer::ConvTranspose(conv)))
    }

    /// Over windows of `taps` along each axis, which do not overlap.
    pub fn max_pool(&mut self, taps: usize) -> Result<&mut Self> {
        let windows = Windows::new(self.lengths(), &[Slide::padded(taps, 0).strided(taps)])?;
        self.output.splice(1.., windows.counts());
        Ok(self.push(Layer::MaxPool(MaxPool(windows))))
    }

    /// Gives a vector, with the mean of each channel.
    pub fn global_average(&mut self) -> &mut Self {
        let positions = self.output.drain(1..).product();
        self.push(Layer::GlobalAverage { positions }).flatten()
    }

    pub fn flatten(&mut self) -> &mut Self {
        self.output = vec![self.outputs()];
        self.push(Layer::Flatten)
    }

    pub fn dense(&mut self, outputs: usize, activation: Activation) -> &mut Self {
        let last = self.output.len() - 1;
        let dense = Dense::random(&mut self.rng, self.output[last], outputs, activation);
        self.multiply_adds += self.outputs() * outputs;
        self.output[last] = outputs;
        self.push(Layer::Dense { dense, is_on_vector: last == 0 })
    }

    pub fn recurrent(
        &mut self,
        cell: Cell,
        cells: usize,
        layers: usize,
        directions: usize,
    ) -> &mut Self {
        let widths = [self.output[1], cells];
        let layers = RecurrentLayers::random(&mut self.rng, cell, widths, layers, directions);
        self.multiply_adds += self.output[0] * layers.multiply_adds();
        self.output[1] = layers.outputs();
        self.push(Layer::Recurrent(layers))
    }

    pub fn last_step(&mut self) -> &mut Self {
        self.output.remove(0);
        self.push(Layer::LastStep { width: self.outputs() })
    }

    /// Starts the branch of a [`Self::residual`].
    pub fn branch(&mut self) -> Self {
        Self::new(&mut self.rng, &self.output)
    }

    /// Adds a branch, whose strides multiply to `stride`, to its input. If their shapes differ, the
    /// input first passes a convolution of one tap.
    pub fn residual(&mut self, branch: Self, stride: usize) -> Result<&mut Self> {
        let mut shortcut = self.branch();
        if branch.output != self.output {
            shortcut.conv(branch.channels(), &[Slide::POINT.strided(stride)])?;
        }
        self.output.clone_from(&branch.output);
        self.multiply_adds += branch.multiply_adds + shortcut.multiply_adds;
        Ok(self.push(Layer::Sum([branch, shortcut])))
    }

    fn grouped_conv(
        &mut self,
        channels: usize,
        groups: usize,
        slides: &[Slide],
    ) -> Result<&mut Self> {
        let (inputs, windows) = (self.channels(), Windows::new(self.lengths(), slides)?);
        self.output = [vec![channels], windows.counts()].concat();
        let conv = Conv::random(&mut self.rng, [inputs, channels], groups, windows);
        self.multiply_adds += conv.multiply_adds();
        Ok(self.push(Layer::Conv(conv)))
    }

    fn push(&mut self, layer: Layer) -> &mut Self {
        self.layers.push(layer);
        self
    }
}

impl Model for Stack {
    fn input_shape(&self) -> Vec<usize> {
        self.input.clone()
    }

    fn output_shape(&self) -> Vec<usize> {
        self.output.clone()
    }

    fn write(&self, graph: &mut Graph, x: Value, spelling: Spelling) -> Value {
        self.layers.iter().fold(x, |x, layer| match layer {
            Layer::Relu => Activation::Relu.write(graph, x),
            Layer::Sigmoid => Activation::Sigmoid.write(graph, x),
            Layer::BatchNorm { norm, .. } => norm.write(graph, x),
            Layer::Conv(conv) => conv.write(graph, x),
            Layer::ConvTranspose(conv) => conv.write(graph, x),
            Layer::MaxPool(pool) => pool.write(graph, x),
            Layer::GlobalAverage { .. } => graph.op("GlobalAveragePool", &[x]),
            Layer::Flatten => graph.op("Flatten", &[x]),
            Layer::Dense { dense, is_on_vector: true } => dense.write(graph, x, spelling),
            Layer::Dense { dense, is_on_vector: false } => dense.write(graph, x, Spelling::MatMul),
            Layer::Recurrent(layers) => layers.write(graph, x),
            Layer::LastStep { .. } => {
                let last = graph.int(-1);
                graph.op_with("Gather", &[x, last], &[("axis", Attribute::Int(1))])
            }
            Layer::Sum(terms) => {
                let terms = terms.each_ref().map(|term| term.write(graph, x, spelling));
                graph.op("Add", &terms)
            }
        })
    }

    fn evaluate(&self, x: &[f64]) -> Vec<f64> {
        self.layers.iter().fold(x.to_vec(), |x, layer| match layer {
            Layer::Relu => Activation::Relu.evaluate(&x, x.len()),
            Layer::Sigmoid => Activation::Sigmoid.evaluate(&x, x.len()),
            Layer::BatchNorm { norm, positions } => {
                transpose(&norm.evaluate(&transpose(&x, *positions)), x.len() / positions)
            }
            Layer::Conv(conv) => conv.evaluate(&x),
            Layer::ConvTranspose(conv) => conv.evaluate(&x),
            Layer::MaxPool(pool) => pool.evaluate(&x),
            Layer::GlobalAverage { positions } => {
                let mean = |channel: &[f64]| channel.iter().sum::<f64>() / *positions as f64;
                x.chunks(*positions).map(mean).collect()
            }
            Layer::Flatten => x,
            Layer::Dense { dense, .. } => dense.evaluate(&x),
            Layer::Recurrent(layers) => layers.evaluate(&x),
            Layer::LastStep { width } => x[x.len() - width..].to_vec(),
            Layer::Sum([branch, shortcut]) => add(&branch.evaluate(&x), &shortcut.evaluate(&x)),
        })
    }

    fn multiply_adds(&self) -> Option<usize> {
        Some(self.multiply_adds)
    }
}
