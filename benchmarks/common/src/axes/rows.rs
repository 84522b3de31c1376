//! Models whose input is a matrix, and which do one thing to its rows.

use anyhow::Result;
use fastrand::Rng;

use crate::Activation::{Relu, Softmax};
use crate::layers::Mlp;
use crate::onnx::{Graph, Spelling, Value};
use crate::spec::Sizes;
use crate::{Model, matrix, random};

/// `xᵀ`
pub struct Transpose {
    rows: usize,
    columns: usize,
}

impl Transpose {
    pub fn new(sizes: Sizes) -> Result<Self> {
        sizes.get(["rows", "columns"]).map(|[rows, columns]| Self { rows, columns })
    }
}

impl Model for Transpose {
    fn input_shape(&self) -> Vec<usize> {
        vec![self.rows, self.columns]
    }

    fn output_shape(&self) -> Vec<usize> {
        vec![self.columns, self.rows]
    }

    fn write(&self, graph: &mut Graph, x: Value, _: Spelling) -> Value {
        graph.transpose(x, &[0, 2, 1])
    }

    fn evaluate(&self, x: &[f64]) -> Vec<f64> {
        matrix::transpose(x, self.columns)
    }
}

/// `x @ xᵀ`
pub struct Gram {
    rows: usize,
    columns: usize,
}

impl Gram {
    pub fn new(sizes: Sizes) -> Result<Self> {
        sizes.get(["rows", "columns"]).map(|[rows, columns]| Self { rows, columns })
    }
}

impl Model for Gram {
    fn input_shape(&self) -> Vec<usize> {
        vec![self.rows, self.columns]
    }

    fn output_shape(&self) -> Vec<usize> {
        vec![self.rows, self.rows]
    }

    fn write(&self, graph: &mut Graph, x: Value, _: Spelling) -> Value {
        let transposed = graph.transpose(x, &[0, 2, 1]);
        graph.op("MatMul", &[x, transposed])
    }

    fn evaluate(&self, x: &[f64]) -> Vec<f64> {
        matrix::times_transposed(x, x, self.columns)
    }
}

/// The softmax of each row.
pub struct SoftmaxRows {
    rows: usize,
    columns: usize,
}

impl SoftmaxRows {
    pub fn new(sizes: Sizes) -> Result<Self> {
        sizes.get(["rows", "columns"]).map(|[rows, columns]| Self { rows, columns })
    }
}

impl Model for SoftmaxRows {
    fn input_shape(&self) -> Vec<usize> {
        vec![self.rows, self.columns]
    }

    fn output_shape(&self) -> Vec<usize> {
        self.input_shape()
    }

    fn write(&self, graph: &mut Graph, x: Value, _: Spelling) -> Value {
        Softmax.write(graph, x)
    }

    fn evaluate(&self, x: &[f64]) -> Vec<f64> {
        Softmax.evaluate(x, self.columns)
    }
}

/// Each point times one square matrix.
pub struct Points {
    points: usize,
    width: usize,
    /// Output by output.
    weights: Vec<f32>,
}

impl Points {
    pub fn random(rng: &mut Rng, sizes: Sizes) -> Result<Self> {
        let [points, width] = sizes.get(["points", "width"])?;
        Ok(Self { points, width, weights: random::glorot(rng, width, width) })
    }
}

impl Model for Points {
    fn input_shape(&self) -> Vec<usize> {
        vec![self.points, self.width]
    }

    fn output_shape(&self) -> Vec<usize> {
        self.input_shape()
    }

    fn write(&self, graph: &mut Graph, x: Value, _: Spelling) -> Value {
        let weights =
            graph.weights(&[self.width; 2], &matrix::transpose(&self.weights, self.width));
        graph.op("MatMul", &[x, weights])
    }

    fn evaluate(&self, x: &[f64]) -> Vec<f64> {
        matrix::times_transposed(x, &self.weights, self.width)
    }
}

/// One MLP on each point, the maximum over the points, and another MLP.
pub struct DeepSets {
    points: usize,
    each: Mlp,
    head: Mlp,
}

impl DeepSets {
    pub fn random(rng: &mut Rng, sizes: Sizes) -> Result<Self> {
        let [points, width, hidden, outputs] =
            sizes.get(["points", "width", "hidden", "outputs"])?;
        Ok(Self {
            points,
            each: Mlp::random(rng, [width, hidden, hidden], Relu),
            head: Mlp::random(rng, [hidden, hidden, outputs], Relu),
        })
    }
}

impl Model for DeepSets {
    fn input_shape(&self) -> Vec<usize> {
        vec![self.points, self.each.hidden.inputs]
    }

    fn output_shape(&self) -> Vec<usize> {
        vec![self.head.last.outputs]
    }

    fn write(&self, graph: &mut Graph, x: Value, spelling: Spelling) -> Value {
        let features = self.each.write(graph, x, Spelling::MatMul);
        let pooled = graph.reduce("ReduceMax", features, 1);
        self.head.write(graph, pooled, spelling)
    }

    fn evaluate(&self, x: &[f64]) -> Vec<f64> {
        let (features, width) = (self.each.evaluate(x), self.each.last.outputs);
        let largest = |index| matrix::column(&features, width, index).fold(f64::MIN, f64::max);
        self.head.evaluate(&Vec::from_iter((0..width).map(largest)))
    }
}
