//! The layers that models share. Each is drawn at random, written as ONNX and evaluated in f64, and
//! works along the last axis.

use fastrand::Rng;

use crate::onnx::{Attribute, Graph, Spelling, Value};
use crate::random::{glorot, uniform};
use crate::{Activation, matrix};

const EPSILON: f32 = 1e-5;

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

impl Dense {
    pub(crate) fn random(
        rng: &mut Rng,
        inputs: usize,
        outputs: usize,
        activation: Activation,
    ) -> Self {
        let weights = glorot(rng, inputs, outputs);
        Self { inputs, outputs, weights, biases: uniform(rng, outputs, -0.1..0.1), activation }
    }

    /// The weights input by input, as Keras stores them.
    pub fn transposed(&self) -> Vec<f32> {
        matrix::transpose(&self.weights, self.inputs)
    }

    pub(crate) fn write(&self, graph: &mut Graph, x: Value, spelling: Spelling) -> Value {
        let biases = graph.weights(&[self.outputs], &self.biases);
        let sums = match spelling {
            Spelling::Gemm => {
                let weights = graph.weights(&[self.outputs, self.inputs], &self.weights);
                graph.op_with("Gemm", &[x, weights, biases], &[("transB", Attribute::Int(1))])
            }
            Spelling::MatMul => {
                let weights = graph.weights(&[self.inputs, self.outputs], &self.transposed());
                let product = graph.op("MatMul", &[x, weights]);
                graph.op("Add", &[biases, product])
            }
        };
        self.activation.write(graph, sums)
    }

    pub(crate) fn evaluate(&self, x: &[f64]) -> Vec<f64> {
        let products = matrix::times_transposed(x, &self.weights, self.inputs);
        self.activation.evaluate(&matrix::add(&products, &self.biases), self.outputs)
    }
}

/// Two dense layers with an activation between them.
pub(crate) struct Mlp {
    pub hidden: Dense,
    pub last: Dense,
}

impl Mlp {
    pub fn random(
        rng: &mut Rng,
        [inputs, hidden, outputs]: [usize; 3],
        activation: Activation,
    ) -> Self {
        Self {
            hidden: Dense::random(rng, inputs, hidden, activation),
            last: Dense::random(rng, hidden, outputs, Activation::Linear),
        }
    }

    pub fn write(&self, graph: &mut Graph, x: Value, spelling: Spelling) -> Value {
        let hidden = self.hidden.write(graph, x, spelling);
        self.last.write(graph, hidden, spelling)
    }

    pub fn evaluate(&self, x: &[f64]) -> Vec<f64> {
        self.last.evaluate(&self.hidden.evaluate(x))
    }
}

/// A layer norm, which takes its statistics from each row, or a batch norm, which stores them.
pub struct Norm {
    pub(crate) weights: Vec<f32>,
    pub(crate) biases: Vec<f32>,
    pub(crate) running: Option<Statistics>,
}

/// A batch norm's, for each feature.
pub(crate) struct Statistics {
    pub means: Vec<f32>,
    pub variances: Vec<f32>,
}

impl Norm {
    pub(crate) fn random_layer(rng: &mut Rng, width: usize) -> Self {
        let weights = uniform(rng, width, 0.5..1.5);
        Self { weights, biases: uniform(rng, width, -0.1..0.1), running: None }
    }

    pub(crate) fn random_batch(rng: &mut Rng, width: usize) -> Self {
        let norm = Self::random_layer(rng, width);
        let means = uniform(rng, width, -0.5..0.5);
        Self {
            running: Some(Statistics { means, variances: uniform(rng, width, 0.5..1.5) }),
            ..norm
        }
    }

    pub(crate) fn write(&self, graph: &mut Graph, x: Value) -> Value {
        let mut vector = |values: &[f32]| graph.weights(&[values.len()], values);
        let mut inputs = vec![x, vector(&self.weights), vector(&self.biases)];
        let operator = match &self.running {
            None => "LayerNormalization",
            Some(Statistics { means, variances }) => {
                inputs.extend([vector(means), vector(variances)]);
                "BatchNormalization"
            }
        };
        graph.op_with(operator, &inputs, &[("epsilon", Attribute::Float(EPSILON))])
    }

    pub(crate) fn evaluate(&self, x: &[f64]) -> Vec<f64> {
        x.chunks(self.weights.len()).flat_map(|row| self.normalize(row)).collect()
    }

    fn normalize(&self, row: &[f64]) -> impl Iterator<Item = f64> {
        let mean = row.iter().sum::<f64>() / row.len() as f64;
        let variance = row.iter().map(|x| (x - mean).powi(2)).sum::<f64>() / row.len() as f64;
        row.iter().enumerate().map(move |(i, x)| {
            let (mean, variance) = match &self.running {
                None => (mean, variance),
                Some(running) => (running.means[i].into(), running.variances[i].into()),
            };
            let standard = (x - mean) / (variance + f64::from(EPSILON)).sqrt();
            standard * f64::from(self.weights[i]) + f64::from(self.biases[i])
        })
    }
}
