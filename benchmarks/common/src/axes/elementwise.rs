//! Models of vectors, with element-wise arithmetic that no activation covers.

use std::iter::{repeat_with, zip};

use anyhow::Result;
use fastrand::Rng;

use crate::Activation::{Linear, Relu};
use crate::layers::Mlp;
use crate::onnx::{Attribute, Graph, Spelling, Value};
use crate::spec::Sizes;
use crate::{Dense, Model};

/// `round(4 * x) + floor(x) + erf(x) + abs(x) ** 1.5`
pub struct Functions {
    width: usize,
}

impl Functions {
    pub fn new(sizes: Sizes) -> Result<Self> {
        let [width] = sizes.get(["width"])?;
        Ok(Self { width })
    }
}

impl Model for Functions {
    fn input_shape(&self) -> Vec<usize> {
        vec![self.width]
    }

    fn output_shape(&self) -> Vec<usize> {
        vec![self.width]
    }

    fn write(&self, graph: &mut Graph, x: Value, _: Spelling) -> Value {
        let scaled = graph.op_scalar("Mul", x, 4.0);
        let mut sum = graph.op("Round", &[scaled]);
        for operator in ["Floor", "Erf"] {
            let term = graph.op(operator, &[x]);
            sum = graph.op("Add", &[sum, term]);
        }
        let magnitude = graph.op("Abs", &[x]);
        let power = graph.op_scalar("Pow", magnitude, 1.5);
        graph.op("Add", &[sum, power])
    }

    fn evaluate(&self, x: &[f64]) -> Vec<f64> {
        let sum =
            |&x: &f64| (4.0 * x).round_ties_even() + x.floor() + libm::erf(x) + x.abs().powf(1.5);
        x.iter().map(sum).collect()
    }
}

/// The sines and cosines of a dense layer, side by side, into an MLP.
pub struct FourierFeatures {
    waves: Dense,
    mlp: Mlp,
}

impl FourierFeatures {
    pub fn random(rng: &mut Rng, sizes: Sizes) -> Result<Self> {
        let [inputs, waves, hidden, outputs] =
            sizes.get(["inputs", "waves", "hidden", "outputs"])?;
        Ok(Self {
            waves: Dense::random(rng, inputs, waves, Linear),
            mlp: Mlp::random(rng, [2 * waves, hidden, outputs], Relu),
        })
    }
}

impl Model for FourierFeatures {
    fn input_shape(&self) -> Vec<usize> {
        vec![self.waves.inputs]
    }

    fn output_shape(&self) -> Vec<usize> {
        vec![self.mlp.last.outputs]
    }

    fn write(&self, graph: &mut Graph, x: Value, spelling: Spelling) -> Value {
        let phases = self.waves.write(graph, x, spelling);
        let halves = ["Sin", "Cos"].map(|operator| graph.op(operator, &[phases]));
        let features = graph.op_with("Concat", &halves, &[("axis", Attribute::Int(1))]);
        self.mlp.write(graph, features, spelling)
    }

    fn evaluate(&self, x: &[f64]) -> Vec<f64> {
        let phases = self.waves.evaluate(x);
        let features = phases.iter().map(|x| x.sin()).chain(phases.iter().map(|x| x.cos()));
        self.mlp.evaluate(&Vec::from_iter(features))
    }
}

/// Dense layers with `sin(3 * x)` as their activation, and one output.
pub struct Siren {
    layers: Vec<Dense>,
    head: Dense,
}

impl Siren {
    const FREQUENCY: f32 = 3.0;

    pub fn random(rng: &mut Rng, sizes: Sizes) -> Result<Self> {
        let [inputs, hidden, depth] = sizes.get(["inputs", "hidden", "layers"])?;
        let mut layers = vec![Dense::random(rng, inputs, hidden, Linear)];
        layers.extend(repeat_with(|| Dense::random(rng, hidden, hidden, Linear)).take(depth - 1));
        Ok(Self { layers, head: Dense::random(rng, hidden, 1, Linear) })
    }
}

impl Model for Siren {
    fn input_shape(&self) -> Vec<usize> {
        vec![self.layers[0].inputs]
    }

    fn output_shape(&self) -> Vec<usize> {
        vec![self.head.outputs]
    }

    fn write(&self, graph: &mut Graph, x: Value, spelling: Spelling) -> Value {
        let hidden = self.layers.iter().fold(x, |x, layer| {
            let sums = layer.write(graph, x, spelling);
            let phases = graph.op_scalar("Mul", sums, Self::FREQUENCY);
            graph.op("Sin", &[phases])
        });
        self.head.write(graph, hidden, spelling)
    }

    fn evaluate(&self, x: &[f64]) -> Vec<f64> {
        let hidden = self.layers.iter().fold(x.to_vec(), |x, layer| {
            layer.evaluate(&x).iter().map(|sum| (f64::from(Self::FREQUENCY) * sum).sin()).collect()
        });
        self.head.evaluate(&hidden)
    }
}

/// Euler steps `x += 0.01 * mlp(x)`, all with the same weights.
pub struct TiedSteps {
    mlp: Mlp,
    steps: usize,
}

impl TiedSteps {
    const STEP: f32 = 0.01;

    pub fn random(rng: &mut Rng, sizes: Sizes) -> Result<Self> {
        let [width, hidden, steps] = sizes.get(["width", "hidden", "steps"])?;
        Ok(Self { mlp: Mlp::random(rng, [width, hidden, width], Relu), steps })
    }
}

impl Model for TiedSteps {
    fn input_shape(&self) -> Vec<usize> {
        vec![self.mlp.hidden.inputs]
    }

    fn output_shape(&self) -> Vec<usize> {
        self.input_shape()
    }

    fn write(&self, graph: &mut Graph, x: Value, spelling: Spelling) -> Value {
        (0..self.steps).fold(x, |x, _| {
            let slope = self.mlp.write(graph, x, spelling);
            let change = graph.op_scalar("Mul", slope, Self::STEP);
            graph.op("Add", &[x, change])
        })
    }

    fn evaluate(&self, x: &[f64]) -> Vec<f64> {
        (0..self.steps).fold(x.to_vec(), |x, _| {
            let slope = self.mlp.evaluate(&x);
            zip(x, slope).map(|(x, slope)| x + f64::from(Self::STEP) * slope).collect()
        })
    }
}
