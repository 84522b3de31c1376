//! LSTM and GRU layers, as PyTorch defines them.

use std::slice;

use fastrand::Rng;

use crate::onnx::{Attribute, Graph, Value};
use crate::{Activation, Dense};

/// The kind of a recurrent layer.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cell {
    /// With the gates i, f, g and o.
    Lstm,
    /// With the gates r, z and n. The reset comes after the product.
    Gru,
}

impl Cell {
    /// The names of the vectors that it carries from step to step.
    pub(crate) fn states(self) -> &'static [&'static str] {
        match self {
            Self::Lstm => &["h", "c"],
            Self::Gru => &["h"],
        }
    }

    /// Where each of ONNX's gates is among PyTorch's.
    fn onnx_gates(self) -> &'static [usize] {
        match self {
            Self::Lstm => &[0, 3, 1, 2],
            Self::Gru => &[1, 0, 2],
        }
    }
}

/// A recurrent layer. Its state starts as zeros.
pub struct Recurrent {
    /// Its kind.
    pub cell: Cell,
    /// From the input to the gates: `weight_ih` and `bias_ih`.
    pub input: Dense,
    /// From the last output to the gates: `weight_hh` and `bias_hh`.
    pub hidden: Dense,
}

impl Recurrent {
    pub(crate) fn random(rng: &mut Rng, cell: Cell, inputs: usize, cells: usize) -> Self {
        let gates = cell.onnx_gates().len() * cells;
        let mut product = |inputs| Dense::random(rng, inputs, gates, Activation::Linear);
        Self { cell, input: product(inputs), hidden: product(cells) }
    }

    /// The width of its output.
    pub fn cells(&self) -> usize {
        self.hidden.inputs
    }

    /// Adds one step. Takes and returns the values of [`Cell::states`].
    pub(crate) fn write(&self, graph: &mut Graph, x: Value, states: &[Value]) -> Vec<Value> {
        Self::write_directions(slice::from_ref(self), graph, x, states).split_off(1)
    }

    /// Adds one node for a forward layer and any backward one. Returns all the steps' outputs, and
    /// then the last states.
    pub(crate) fn write_directions(
        directions: &[Self],
        graph: &mut Graph,
        x: Value,
        states: &[Value],
    ) -> Vec<Value> {
        let (first, count) = (&directions[0], directions.len());
        let order = first.cell.onnx_gates();
        let reorder = |values: &Vec<f32>| -> Vec<f32> {
            let gates: Vec<_> = values.chunks(values.len() / order.len()).collect();
            order.iter().flat_map(|&gate| gates[gate]).copied().collect()
        };
        let gates = first.input.outputs;
        let w = Vec::from_iter(directions.iter().flat_map(|layer| reorder(&layer.input.weights)));
        let w = graph.weights(&[count, gates, first.input.inputs], &w);
        let r = Vec::from_iter(directions.iter().flat_map(|layer| reorder(&layer.hidden.weights)));
        let r = graph.weights(&[count, gates, first.cells()], &r);
        let biases =
            directions.iter().flat_map(|layer| [&layer.input.biases, &layer.hidden.biases]);
        let biases = graph.weights(&[count, 2 * gates], &Vec::from_iter(biases.flat_map(reorder)));
        let lengths = graph.omitted();
        let inputs = [&[x, w, r, biases, lengths], states].concat();
        let mut attributes = vec![("hidden_size", Attribute::Int(first.cells() as i64))];
        attributes.extend((count == 2).then_some(("direction", Attribute::Text("bidirectional"))));
        match first.cell {
            Cell::Lstm => graph.node::<3>("LSTM", &inputs, &attributes).into(),
            Cell::Gru => {
                attributes.push(("linear_before_reset", Attribute::Int(1)));
                graph.node::<2>("GRU", &inputs, &attributes).into()
            }
        }
    }

    pub(crate) fn evaluate(&self, x: &[f64]) -> Vec<f64> {
        let sigmoid = |x: f64| 1.0 / (1.0 + (-x).exp());
        let cells = self.cells();
        let (mut h, mut c) = (vec![0.0; cells], vec![0.0; cells]);
        let mut outputs = Vec::new();
        for x in x.chunks(self.input.inputs) {
            let (from_x, from_h) = (self.input.evaluate(x), self.hidden.evaluate(&h));
            for i in 0..cells {
                let sum = |gate: usize| from_x[gate * cells + i] + from_h[gate * cells + i];
                h[i] = match self.cell {
                    Cell::Lstm => {
                        c[i] = sigmoid(sum(1)) * c[i] + sigmoid(sum(0)) * sum(2).tanh();
                        sigmoid(sum(3)) * c[i].tanh()
                    }
                    Cell::Gru => {
                        let (reset, update) = (sigmoid(sum(0)), sigmoid(sum(1)));
                        let new = (from_x[2 * cells + i] + reset * from_h[2 * cells + i]).tanh();
                        update * h[i] + (1.0 - update) * new
                    }
                };
            }
            outputs.extend(&h);
        }
        outputs
    }
}
