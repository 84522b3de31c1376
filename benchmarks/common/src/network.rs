//! A network with random weights. They follow from its chain, so every process draws the same ones.

use std::ops::Range;
use std::str::FromStr;

use anyhow::{Context, Error, Result, bail};
use fastrand::Rng;

use crate::Activation;

/// A chain such as `3 => tanh 4 => softmax 2`, with weights.
pub struct Network {
    /// The width of an input row.
    pub inputs: usize,
    /// The width of an output row.
    pub outputs: usize,
    /// The steps, in order.
    pub steps: Vec<Step>,
}

/// One step of a chain.
pub enum Step {
    /// `ACTIVATION WIDTH`
    Dense(Dense),
    /// `layer_norm`, which takes its statistics from the row.
    LayerNorm(Norm),
    /// `batch_norm`
    BatchNorm(Norm),
}

/// A dense layer and its activation.
pub struct Dense {
    /// The width before the layer.
    pub inputs: usize,
    /// The width after it.
    pub outputs: usize,
    /// Output by output, as PyTorch stores them.
    pub weights: Vec<f32>,
    /// One for each output.
    pub biases: Vec<f32>,
    /// What follows the sums.
    pub activation: Activation,
}

/// The tensors of a norm.
pub struct Norm {
    pub(crate) weights: Vec<f32>,
    pub(crate) biases: Vec<f32>,
    pub(crate) means: Vec<f32>,
    pub(crate) variances: Vec<f32>,
}

impl FromStr for Network {
    type Err = Error;

    fn from_str(chain: &str) -> Result<Self> {
        let rng = &mut Rng::with_seed(0);
        let mut parts = chain.split(" => ");
        let inputs = parts.next().unwrap_or_default().parse().context("no input width")?;
        let mut network = Self { inputs, outputs: inputs, steps: Vec::new() };
        for part in parts {
            let width = network.outputs;
            network.steps.push(match part.split_once(' ') {
                None if part == "layer_norm" => Step::LayerNorm(Norm::random(rng, width)),
                None if part == "batch_norm" => Step::BatchNorm(Norm::random(rng, width)),
                None => bail!("unknown step `{part}`"),
                Some((name, outputs)) => {
                    let known = Activation::ALL.into_iter().find(|&(known, _)| known == name);
                    let (_, activation) = known.with_context(|| format!("unknown `{name}`"))?;
                    network.outputs = outputs.parse()?;
                    Step::Dense(Dense::random(rng, width, network.outputs, activation))
                }
            });
        }
        Ok(network)
    }
}

impl Network {
    /// The dense layers, which are all that the peers are given.
    pub fn layers(&self) -> Vec<&Dense> {
        let layers = self.steps.iter().filter_map(|step| match step {
            Step::Dense(layer) => Some(layer),
            Step::LayerNorm(_) | Step::BatchNorm(_) => None,
        });
        layers.collect()
    }

    /// The dense layers' weights and biases, in the order of PyTorch's `parameters_to_vector`.
    pub fn params(&self) -> Vec<f32> {
        let layers = self.layers().into_iter();
        layers.flat_map(|layer| [&layer.weights, &layer.biases]).flatten().copied().collect()
    }

    /// The multiply-adds of one row.
    pub fn multiply_adds(&self) -> usize {
        self.layers().iter().map(|layer| layer.weights.len()).sum()
    }
}

impl Dense {
    fn random(rng: &mut Rng, inputs: usize, outputs: usize, activation: Activation) -> Self {
        let glorot = (6.0 / (inputs + outputs) as f32).sqrt();
        let weights = uniform(rng, inputs * outputs, -glorot..glorot);
        Self { inputs, outputs, weights, biases: uniform(rng, outputs, -0.1..0.1), activation }
    }

    /// The weights input by input, as Keras stores them.
    pub fn transposed(&self) -> Vec<f32> {
        let column = |input| self.weights[input..].iter().step_by(self.inputs).copied();
        (0..self.inputs).flat_map(column).collect()
    }
}

impl Norm {
    fn random(rng: &mut Rng, width: usize) -> Self {
        Self {
            weights: uniform(rng, width, 0.5..1.5),
            biases: uniform(rng, width, -0.1..0.1),
            means: uniform(rng, width, -0.5..0.5),
            variances: uniform(rng, width, 0.5..1.5),
        }
    }
}

/// Values are cut to the precision of f16, so that `storage = f16` passes the same check as the rest.
fn uniform(rng: &mut Rng, count: usize, range: Range<f32>) -> Vec<f32> {
    const F16_BITS: u32 = !0 << 13;
    let draw = |_| range.start + rng.f32() * (range.end - range.start);
    (0..count).map(draw).map(|x| f32::from_bits(x.to_bits() & F16_BITS)).collect()
}
