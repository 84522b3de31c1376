//! Writes `.nam` captures.

use std::iter::zip;

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use super::wavenet::{Array, Generation, HEAD_SCALE, Residual};
use super::{Cell, Conv, Recurrent, StreamChain, WaveNet};
use crate::Activation;

pub fn wavenet(wavenet: &WaveNet) -> Value {
    let mut weights = Vec::new();
    let mut store = |conv: &Conv, has_bias: bool| {
        weights.extend(&conv.dense.weights);
        if has_bias {
            weights.extend(&conv.dense.biases);
        }
    };
    for array in &wavenet.arrays {
        store(&array.rechannel, false);
        for Residual { dilated, mixin, pointwise } in &array.layers {
            store(dilated, true);
            store(mixin, false);
            store(pointwise, true);
        }
        store(&array.head, array.has_head_bias);
    }
    weights.push(HEAD_SCALE);

    let (version, describe): (_, fn(&Array) -> Value) = match wavenet.generation {
        Generation::A1 => ("0.5.4", a1_array),
        Generation::A2 => ("0.7.0", a2_array),
    };
    let arrays: Vec<_> = wavenet.arrays.iter().map(describe).collect();
    let config = json!({ "layers": arrays, "head": null, "head_scale": HEAD_SCALE });
    capture(version, "WaveNet", config, weights)
}

fn a1_array(array: &Array) -> Value {
    json!({
        "input_size": array.rechannel.inputs(),
        "condition_size": 1,
        "channels": array.head.inputs(),
        "kernel_size": array.layers[0].dilated.taps,
        "dilations": each_layer(array, |conv| conv.dilation),
        "activation": "Tanh",
        "gated": false,
        "head_size": array.head.dense.outputs,
        "head_bias": array.has_head_bias,
    })
}

fn a2_array(array: &Array) -> Value {
    json!({
        "input_size": array.rechannel.inputs(),
        "condition_size": 1,
        "channels": array.head.inputs(),
        "bottleneck": array.head.inputs(),
        "kernel_sizes": each_layer(array, |conv| conv.taps),
        "dilations": each_layer(array, |conv| conv.dilation),
        "activation": each_layer(array, |_| json!({ "type": "LeakyReLU", "negative_slope": 0.01 })),
        "gating_mode": each_layer(array, |_| "none"),
        "layer1x1": { "active": true, "groups": 1 },
        "head": {
            "out_channels": array.head.dense.outputs,
            "kernel_size": array.head.taps,
            "bias": array.has_head_bias,
        },
    })
}

fn each_layer<T>(array: &Array, property: impl Fn(&Conv) -> T) -> Vec<T> {
    array.layers.iter().map(|layer| property(&layer.dilated)).collect()
}

pub fn lstm(chain: &StreamChain) -> Result<Value> {
    let ((cell, layers), head) = (chain.stack()?, &chain.head);
    let cells = head.inputs;
    ensure!(
        (cell, chain.inputs, head.outputs, head.activation)
            == (Cell::Lstm, 1, 1, Activation::Linear)
            && layers.iter().all(|layer| layer.cells() == cells),
        "a capture is `1 => lstm N => linear 1`, or has more layers of the same width"
    );
    let mut weights = Vec::new();
    for Recurrent { input, hidden, .. } in &layers {
        let rows = zip(input.weights.chunks(input.inputs), hidden.weights.chunks(cells));
        weights.extend(rows.flat_map(|(input, hidden)| [input, hidden]).flatten());
        weights.extend(zip(&input.biases, &hidden.biases).map(|(input, hidden)| input + hidden));
        // The first h and c.
        weights.extend(vec![0.0; 2 * cells]);
    }
    weights.extend(head.weights.iter().chain(&head.biases));
    let config = json!({ "input_size": 1, "hidden_size": cells, "num_layers": layers.len() });
    Ok(capture("0.5.4", "LSTM", config, weights))
}

fn capture(version: &str, architecture: &str, config: Value, weights: Vec<f32>) -> Value {
    json!({
        "version": version,
        "architecture": architecture,
        "config": config,
        "weights": weights,
        "sample_rate": 48_000,
    })
}
