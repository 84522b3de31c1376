//! Convolutions and pooling. Values are channel by channel, and weights in PyTorch's order.

use std::iter::zip;

use fastrand::Rng;

use super::sliding::Windows;
use crate::onnx::{Attribute, Graph, Value, signed};
use crate::random::{he, uniform};

/// A convolution, into which any batch norm after it has been folded.
pub struct Conv {
    windows: Windows,
    groups: usize,
    /// The input channels of one group.
    inputs: usize,
    weights: Vec<f32>,
    biases: Vec<f32>,
}

impl Conv {
    pub fn random(
        rng: &mut Rng,
        [inputs, outputs]: [usize; 2],
        groups: usize,
        windows: Windows,
    ) -> Self {
        let inputs = inputs / groups;
        let fan_in = inputs * windows.taps();
        let weights = he(rng, outputs * fan_in, fan_in);
        Self { windows, groups, inputs, weights, biases: uniform(rng, outputs, -0.1..0.1) }
    }

    pub fn multiply_adds(&self) -> usize {
        self.weights.len() * self.windows.counts().iter().product::<usize>()
    }

    pub fn write(&self, graph: &mut Graph, x: Value) -> Value {
        let shape = [vec![self.biases.len(), self.inputs], self.windows.kernel()].concat();
        let weights = graph.weights(&shape, &self.weights);
        let biases = graph.weights(&shape[..1], &self.biases);
        let groups = ("group", Attribute::Int(self.groups as i64));
        self.windows.write(graph, "Conv", &[x, weights, biases], groups)
    }

    pub fn evaluate(&self, x: &[f64]) -> Vec<f64> {
        let (reads, taps) = (self.windows.reads(), self.windows.taps());
        let channels = Vec::from_iter(x.chunks(self.windows.positions()));
        let mut y = Vec::new();
        for (output, filter) in self.weights.chunks(self.inputs * taps).enumerate() {
            let group = output / (self.biases.len() / self.groups);
            for window in &reads {
                let mut sum = f64::from(self.biases[output]);
                for (channel, kernel) in zip(&channels[group * self.inputs..], filter.chunks(taps))
                {
                    for (position, &weight) in zip(window, kernel) {
                        sum +=
                            position.map_or(0.0, |position| channel[position]) * f64::from(weight);
                    }
                }
                y.push(sum);
            }
        }
        y
    }
}

/// A transposed convolution, which spreads each input over one window of its output.
pub struct ConvTranspose {
    windows: Windows,
    inputs: usize,
    weights: Vec<f32>,
    biases: Vec<f32>,
}

impl ConvTranspose {
    pub fn random(rng: &mut Rng, [inputs, outputs]: [usize; 2], windows: Windows) -> Self {
        let spread = inputs * windows.taps() * windows.counts().iter().product::<usize>();
        let fan_in = spread.div_ceil(windows.positions());
        let weights = he(rng, inputs * outputs * windows.taps(), fan_in);
        Self { windows, inputs, weights, biases: uniform(rng, outputs, -0.1..0.1) }
    }

    pub fn multiply_adds(&self) -> usize {
        self.weights.len() * self.windows.counts().iter().product::<usize>()
    }

    pub fn write(&self, graph: &mut Graph, x: Value) -> Value {
        let shape = [vec![self.inputs, self.biases.len()], self.windows.kernel()].concat();
        let weights = graph.weights(&shape, &self.weights);
        let biases = graph.weights(&shape[1..2], &self.biases);
        let padding = ("output_padding", Attribute::Ints(&signed(&self.windows.remainders())));
        self.windows.write(graph, "ConvTranspose", &[x, weights, biases], padding)
    }

    pub fn evaluate(&self, x: &[f64]) -> Vec<f64> {
        let (reads, taps) = (self.windows.reads(), self.windows.taps());
        let start = |&bias| vec![f64::from(bias); self.windows.positions()];
        let mut y = Vec::from_iter(self.biases.iter().map(start));
        for (channel, filter) in zip(x.chunks(reads.len()), self.weights.chunks(y.len() * taps)) {
            for (sums, kernel) in zip(&mut y, filter.chunks(taps)) {
                for (x, window) in zip(channel, &reads) {
                    for (&position, &weight) in zip(window, kernel) {
                        if let Some(position) = position {
                            sums[position] += x * f64::from(weight);
                        }
                    }
                }
            }
        }
        y.concat()
    }
}

/// The largest value of each window.
pub struct MaxPool(pub Windows);

impl MaxPool {
    pub fn write(&self, graph: &mut Graph, x: Value) -> Value {
        self.0.write(graph, "MaxPool", &[x], ("ceil_mode", Attribute::Int(0)))
    }

    pub fn evaluate(&self, x: &[f64]) -> Vec<f64> {
        let reads = self.0.reads();
        let mut y = Vec::new();
        for channel in x.chunks(self.0.positions()) {
            for window in &reads {
                let values = window.iter().flatten().map(|&position| channel[position]);
                y.push(values.fold(f64::NEG_INFINITY, f64::max));
            }
        }
        y
    }
}
