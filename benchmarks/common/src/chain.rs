//! A chain with random weights. They follow from its text, so every process draws the same ones.

use std::str::FromStr;

use anyhow::{Context, Error, Result, bail};
use fastrand::Rng;

use crate::onnx::{Graph, Spelling, Value};
use crate::{Dense, Model, Norm};

/// A chain such as `3 => tanh 4 => softmax 2`, with weights.
pub struct Chain {
    inputs: usize,
    outputs: usize,
    /// The steps, in order.
    pub steps: Vec<Step>,
}

/// One step of a chain.
pub enum Step {
    /// `ACTIVATION WIDTH`
    Dense(Dense),
    /// `layer_norm` or `batch_norm`
    Norm(Norm),
}

impl FromStr for Chain {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let rng = &mut Rng::with_seed(0);
        let mut parts = text.split(" => ");
        let inputs = parts.next().unwrap_or_default().parse().context("no input width")?;
        let mut chain = Self { inputs, outputs: inputs, steps: Vec::new() };
        for part in parts {
            let width = chain.outputs;
            chain.steps.push(match part.split_once(' ') {
                None if part == "layer_norm" => Step::Norm(Norm::random_layer(rng, width)),
                None if part == "batch_norm" => Step::Norm(Norm::random_batch(rng, width)),
                None => bail!("unknown step `{part}`"),
                Some((name, outputs)) => {
                    chain.outputs = outputs.parse()?;
                    Step::Dense(Dense::random(rng, width, chain.outputs, name.parse()?))
                }
            });
        }
        Ok(chain)
    }
}

impl Chain {
    /// The dense layers, which are all that the libraries are given.
    pub fn layers(&self) -> Vec<&Dense> {
        let layers = self.steps.iter().filter_map(|step| match step {
            Step::Dense(layer) => Some(layer),
            Step::Norm(_) => None,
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

impl Model for Chain {
    fn input_shape(&self) -> Vec<usize> {
        vec![self.inputs]
    }

    fn output_shape(&self) -> Vec<usize> {
        vec![self.outputs]
    }

    fn write(&self, graph: &mut Graph, x: Value, spelling: Spelling) -> Value {
        self.steps.iter().fold(x, |x, step| match step {
            Step::Dense(layer) => layer.write(graph, x, spelling),
            Step::Norm(norm) => norm.write(graph, x),
        })
    }

    fn evaluate(&self, x: &[f64]) -> Vec<f64> {
        self.steps.iter().fold(x.to_vec(), |x, step| match step {
            Step::Dense(layer) => layer.evaluate(&x),
            Step::Norm(norm) => norm.evaluate(&x),
        })
    }

    fn as_chain(&self) -> Option<&Chain> {
        Some(self)
    }
}
