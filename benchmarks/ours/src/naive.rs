//! A chain as a first attempt would spell it, which debug builds are held to.

use std::mem;

use anyhow::{Result, ensure};
use common::{Activation, Dense, Job, Task};

pub fn forward(task: &Task) -> Result<Box<dyn Job>> {
    use Activation::{Elu, Linear, Relu, Sigmoid, Silu, Softmax, Tanh};
    let (layers, inputs, outputs) =
        (task.chain()?.layers(), task.network.inputs(), task.network.outputs());
    let is_spelt = |layer: &&Dense| {
        matches!(layer.activation, Elu | Linear | Relu | Sigmoid | Silu | Softmax | Tanh)
    };
    ensure!(layers.iter().all(is_spelt), "the naive loops lack an activation");
    let widest = layers.iter().map(|layer| layer.outputs).fold(inputs, usize::max);
    let (mut x, mut y) = (vec![0.0; widest], vec![0.0; widest]);
    Ok(task.each_batch(move |input, output| {
        x[..inputs].copy_from_slice(input);
        for layer in &layers {
            dense(layer, &x, &mut y[..layer.outputs]);
            mem::swap(&mut x, &mut y);
        }
        output.copy_from_slice(&x[..outputs]);
    }))
}

// Without optimization, an index is quicker than `zip`.
fn dense(layer: &Dense, x: &[f32], y: &mut [f32]) {
    let (weights, biases) = (&layer.weights[..], &layer.biases[..]);
    for output in 0..layer.outputs {
        let mut sum = biases[output];
        for input in 0..layer.inputs {
            sum += weights[output * layer.inputs + input] * x[input];
        }
        y[output] = match layer.activation {
            Activation::Relu => sum.max(0.0),
            Activation::Elu if sum < 0.0 => sum.exp_m1(),
            Activation::Tanh => sum.tanh(),
            Activation::Sigmoid => 1.0 / (1.0 + (-sum).exp()),
            Activation::Silu => sum / (1.0 + (-sum).exp()),
            Activation::Softmax => sum.exp(),
            _ => sum,
        };
    }
    if layer.activation == Activation::Softmax {
        let total: f32 = y.iter().sum();
        y.iter_mut().for_each(|y| *y /= total);
    }
}
