//! nexus-inference. It has one activation for all hidden layers and none for the last, so a final
//! softmax or tanh is the loops' own, and counts towards its time.

use std::iter::once;

use anyhow::{Result, bail};
use common::streams::{Cell, Recurrent};
use common::{Activation, Dense, Job, Task};
use nexus_inference::{Activation as Hidden, Mlp, StackedGru, StackedLstm, TinyGru, TinyLstm};

use crate::activation::activate;

pub fn job(task: &Task) -> Result<Box<dyn Job>> {
    let (inputs, layers) = (task.network.inputs(), task.chain()?.layers());
    let hidden = match layers[0].activation {
        Activation::Relu => Hidden::Relu,
        Activation::Elu => Hidden::Elu(1.0),
        Activation::Silu => Hidden::Swish,
        Activation::Tanh => Hidden::Tanh,
        Activation::Sigmoid => Hidden::Sigmoid,
        other => bail!("no network that the peers run has a hidden {other:?}"),
    };
    let last = layers[layers.len() - 1].activation;
    let widths: Vec<_> = once(inputs).chain(layers.iter().map(|layer| layer.outputs)).collect();
    let weights: Vec<_> = layers.iter().flat_map(|layer| &layer.weights).copied().collect();
    let biases: Vec<_> = layers.iter().flat_map(|layer| &layer.biases).copied().collect();
    let model = Mlp::from_parts(&widths, &weights, &biases, hidden)?;
    Ok(each_row(task, last, move |x, y| model.predict_into(x, y)))
}

/// It has types for one layer and for several. They share their methods' names, but no trait.
pub fn recurrent(task: &Task) -> Result<Box<dyn Job>> {
    let chain = task.network.stream()?.chain()?;
    let (cell, layers) = chain.stack()?;
    let tensors =
        |tensor: fn(&Recurrent) -> &[f32]| Vec::from_iter(layers.iter().map(|l| tensor(l)));
    let (w_ih, w_hh) = (tensors(|l| &l.input.weights), tensors(|l| &l.hidden.weights));
    let (b_ih, b_hh) = (tensors(|l| &l.input.biases), tensors(|l| &l.hidden.biases));
    let Dense { inputs: cells, outputs, weights, biases, activation } = &chain.head;
    macro_rules! job {
        ($model:ident, $($tensors:expr),+) => {{
            let mut model =
                $model::from_parts(chain.inputs, *cells, *outputs, $($tensors),+, weights, biases)?;
            each_row(task, *activation, move |x, y| model.predict_into(x, y))
        }};
    }
    Ok(match (cell, layers.len()) {
        (Cell::Lstm, 1) => job!(TinyLstm, w_ih[0], w_hh[0], b_ih[0], b_hh[0]),
        (Cell::Gru, 1) => job!(TinyGru, w_ih[0], w_hh[0], b_ih[0], b_hh[0]),
        (Cell::Lstm, _) => job!(StackedLstm, &w_ih, &w_hh, &b_ih, &b_hh),
        (Cell::Gru, _) => job!(StackedGru, &w_ih, &w_hh, &b_ih, &b_hh),
    })
}

fn each_row(
    task: &Task,
    last: Activation,
    mut predict: impl FnMut(&[f32], &mut [f32]) + 'static,
) -> Box<dyn Job> {
    let (inputs, outputs) = (task.network.inputs(), task.network.outputs());
    let wait = task.wait();
    task.each_pass(move |x, y| {
        let mut start = 0;
        for y in y.chunks_exact_mut(outputs) {
            predict(&x[start..][..inputs], y);
            activate(last, y, outputs);
            start += inputs + wait(&y[outputs - 1]);
        }
    })
}
