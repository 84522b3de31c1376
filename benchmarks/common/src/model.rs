//! What the harness needs of anything that it times.

use anyhow::Result;
use fastrand::Rng;

use crate::onnx::{Graph, Spelling, Value};
use crate::{Chain, random};

/// A network with its weights. Shapes are those of one row of a batch.
pub trait Model {
    /// The shape of an input.
    fn input_shape(&self) -> Vec<usize>;

    /// The shape of an output.
    fn output_shape(&self) -> Vec<usize>;

    /// Adds the nodes that compute a batch's outputs from `x`. `spelling` is for the dense layers
    /// that have a choice.
    fn write(&self, graph: &mut Graph, x: Value, spelling: Spelling) -> Value;

    /// The output that every contender must reproduce.
    fn evaluate(&self, x: &[f64]) -> Vec<f64>;

    /// A random input.
    fn draw_input(&self, rng: &mut Rng) -> Vec<f32> {
        random::normal(rng, self.inputs())
    }

    /// The model as a chain, if it is one.
    fn as_chain(&self) -> Option<&Chain> {
        None
    }

    /// The multiply-adds of one row, if they are counted.
    fn multiply_adds(&self) -> Option<usize> {
        self.as_chain().map(Chain::multiply_adds)
    }

    /// The number of values in an input.
    fn inputs(&self) -> usize {
        self.input_shape().iter().product()
    }

    /// The number of values in an output.
    fn outputs(&self) -> usize {
        self.output_shape().iter().product()
    }

    /// The bytes of an ONNX file with the input `x` and the output `y`.
    fn to_onnx(&self, spelling: Spelling) -> Result<Vec<u8>> {
        let mut graph = Graph::default();
        let x = graph.input("x", &self.input_shape());
        let y = self.write(&mut graph, x, spelling);
        graph.output("y", y, &self.output_shape());
        graph.encode()
    }
}
