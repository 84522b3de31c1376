//! nexus-inference. It has one activation for all hidden layers and none for the last, so a final
//! softmax or tanh is the loops' own, and counts towards its time.

use std::iter::{once, zip};

use anyhow::{Result, bail};
use common::{Activation, Job, Task};
use nexus_inference::{Activation as Hidden, Mlp};

use crate::activation::activate;

pub fn job(task: &Task) -> Result<Box<dyn Job>> {
    let (inputs, outputs, layers) =
        (task.model.inputs(), task.model.outputs(), task.chain()?.layers());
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
    Ok(task.each_pass(move |x, y| {
        for (x, y) in zip(x.chunks_exact(inputs), y.chunks_exact_mut(outputs)) {
            model.predict_into(x, y);
            activate(last, y, outputs);
        }
    }))
}
