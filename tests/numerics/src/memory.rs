//! The reference's layers with memory, as PyTorch's documentation defines them.

use crate::activations;

#[derive(Clone, Copy)]
pub enum Layer {
    Lstm,
    Gru,
    Rnn,
    Convolution { taps: usize, dilation: usize },
}

/// What one layer remembers: its inputs so far, or its hidden state and then its cell state.
pub type Memory = Vec<Vec<f64>>;

impl Layer {
    /// For each tensor in flat order, its length and the number of terms in its sums.
    pub fn tensors(self, inputs: usize, outputs: usize) -> Vec<(usize, usize)> {
        let rows = self.gates() * outputs;
        match self {
            Self::Convolution { taps, .. } => {
                vec![(rows * inputs * taps, inputs * taps), (rows, 12)]
            }
            _ => vec![(rows * inputs, inputs), (rows * outputs, 4 * outputs), (2 * rows, 12)],
        }
    }

    fn gates(self) -> usize {
        match self {
            Self::Lstm => 4,
            Self::Gru => 3,
            Self::Rnn | Self::Convolution { .. } => 1,
        }
    }

    pub fn step(
        self,
        x: &[f64],
        outputs: usize,
        params: &mut impl Iterator<Item = f64>,
        memory: &mut Memory,
    ) -> Vec<f64> {
        if let Self::Convolution { taps, dilation } = self {
            memory.push(x.to_vec());
            let at = |channel: usize, ago: usize| {
                memory.iter().rev().nth(ago).map_or(0.0, |x| x[channel])
            };
            let window = (0..x.len())
                .flat_map(|channel| (0..taps).rev().map(move |tap| at(channel, tap * dilation)));
            let sums = product(&window.collect::<Vec<_>>(), outputs, params);
            return with_bias(&sums, params);
        }
        memory.resize(2, vec![0.0; outputs]);
        let rows = self.gates() * outputs;
        let (of_x, of_h) = (product(x, rows, params), product(&memory[0], rows, params));
        let (of_x, of_h) = (with_bias(&of_x, params), with_bias(&of_h, params));
        let sigmoid = activations::named("sigmoid", None);
        for cell in 0..outputs {
            let sum = |gate: usize| of_x[gate * outputs + cell] + of_h[gate * outputs + cell];
            memory[0][cell] = match self {
                Self::Lstm => {
                    memory[1][cell] =
                        sigmoid(sum(1)) * memory[1][cell] + sigmoid(sum(0)) * sum(2).tanh();
                    sigmoid(sum(3)) * memory[1][cell].tanh()
                }
                Self::Gru => {
                    let (at, update) = (2 * outputs + cell, sigmoid(sum(1)));
                    (1.0 - update) * (of_x[at] + sigmoid(sum(0)) * of_h[at]).tanh()
                        + update * memory[0][cell]
                }
                Self::Rnn | Self::Convolution { .. } => sum(0).tanh(),
            };
        }
        memory[0].clone()
    }
}

/// The next `rows` rows of parameters, times `x`.
pub fn product(x: &[f64], rows: usize, params: &mut impl Iterator<Item = f64>) -> Vec<f64> {
    (0..rows).map(|_| x.iter().zip(&mut *params).map(|(x, w)| x * w).sum()).collect()
}

pub fn with_bias(sums: &[f64], params: &mut impl Iterator<Item = f64>) -> Vec<f64> {
    sums.iter().zip(params).map(|(sum, bias)| sum + bias).collect()
}
