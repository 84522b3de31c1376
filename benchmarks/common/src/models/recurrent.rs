//! Recurrent layers over a whole window, which is a matrix with a time step a row.

use std::iter::zip;

use fastrand::Rng;

use crate::onnx::{Attribute, Graph, Value};
use crate::streams::{Cell, Recurrent};

/// `nn.LSTM` or `nn.GRU` with `batch_first`, from zeros. Each layer has a forward direction, and
/// may have a backward one.
pub struct RecurrentLayers(Vec<Vec<Recurrent>>);

impl RecurrentLayers {
    pub fn random(
        rng: &mut Rng,
        cell: Cell,
        [inputs, cells]: [usize; 2],
        layers: usize,
        directions: usize,
    ) -> Self {
        let layer = |index| {
            let inputs = if index == 0 { inputs } else { directions * cells };
            (0..directions).map(|_| Recurrent::random(rng, cell, inputs, cells)).collect()
        };
        Self((0..layers).map(layer).collect())
    }

    /// The width of a step's output.
    pub fn outputs(&self) -> usize {
        self.0[0].iter().map(Recurrent::cells).sum()
    }

    /// The multiply-adds of one step.
    pub fn multiply_adds(&self) -> usize {
        let products = self.0.iter().flatten().flat_map(|layer| [&layer.input, &layer.hidden]);
        products.map(|dense| dense.weights.len()).sum()
    }

    pub fn write(&self, graph: &mut Graph, x: Value) -> Value {
        let zeros = self.write_zeros(graph, x);
        let by_step = graph.transpose(x, &[1, 0, 2]);
        let by_step = self.0.iter().fold(by_step, |x, directions| {
            let states = vec![zeros; directions[0].cell.states().len()];
            let y = Recurrent::write_directions(directions, graph, x, &states)[0];
            if directions.len() == 1 {
                graph.op_along("Squeeze", y, 1)
            } else {
                let (y, joined) = (graph.transpose(y, &[0, 2, 1, 3]), graph.ints(&[0, 0, -1]));
                graph.op("Reshape", &[y, joined])
            }
        });
        graph.transpose(by_step, &[1, 0, 2])
    }

    /// A first state, whose size follows the batch of `x`.
    fn write_zeros(&self, graph: &mut Graph, x: Value) -> Value {
        let batch = graph.op_with("Shape", &[x], &[("end", Attribute::Int(1))]);
        let [directions, cells] =
            [self.0[0].len(), self.0[0][0].cells()].map(|length| graph.ints(&[length as i64]));
        let shape =
            graph.op_with("Concat", &[directions, batch, cells], &[("axis", Attribute::Int(0))]);
        let zero = graph.float(0.0);
        graph.op("Expand", &[zero, shape])
    }

    pub fn evaluate(&self, x: &[f64]) -> Vec<f64> {
        self.0.iter().fold(x.to_vec(), |x, directions| {
            let forward = directions[0].evaluate(&x);
            let Some(layer) = directions.get(1) else { return forward };
            let reversed = Vec::from_iter(x.rchunks(layer.input.inputs).flatten().copied());
            let backward = layer.evaluate(&reversed);
            let steps = zip(forward.chunks(layer.cells()), backward.rchunks(layer.cells()));
            steps.flat_map(|(forward, backward)| [forward, backward].concat()).collect()
        })
    }
}
