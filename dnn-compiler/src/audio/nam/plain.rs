//! The architectures whose layers just follow one another.

use super::weights::Weights;
use super::{activation, expect_width, ungrouped};
use crate::audio::layer::{BatchNorm, Operation, Recurrent};
use crate::audio::{dilation, layer_list, width};
use crate::builder::recurrent::CellKind;
use crate::error::Refusal;
use crate::graph::Taps;
use crate::json::Object;
use crate::limits;

pub fn lstm(config: &mut Object, mut inputs: usize, weights: &mut Weights) -> Result<(), Refusal> {
    expect_width(&config.require("input_size")?, inputs)?;
    let cells = width(&config.require("hidden_size")?)?;
    for _ in 0..config.require("num_layers")?.count(limits::STEPS)? {
        let (mut input, mut hidden) = (Vec::new(), Vec::new());
        for row in weights.take(&[4 * cells, inputs + cells]).chunks(inputs + cells) {
            input.extend_from_slice(&row[..inputs]);
            hidden.extend_from_slice(&row[inputs..]);
        }
        let input_bias = Some(weights.take(&[4 * cells]));
        let (kind, rest) = (CellKind::Lstm, vec![weights.take(&[cells]), weights.take(&[cells])]);
        let layer = Recurrent { kind, cells, input, hidden, input_bias, hidden_bias: None, rest };
        weights.push(Operation::Recurrent(layer), None)?;
        inputs = cells;
    }
    head(config, cells, weights)
}

pub fn convnet(
    config: &mut Object,
    mut inputs: usize,
    weights: &mut Weights,
) -> Result<(), Refusal> {
    ungrouped(config, "groups")?;
    let channels = width(&config.require("channels")?)?;
    let has_norm = config.require("batchnorm")?.boolean()?;
    let activation = activation::read(&config.require("activation")?, channels)?;
    for entry in layer_list(&config.require("dilations")?)? {
        let taps = Taps::causal(2, dilation(&entry)?);
        let mut last =
            Operation::Convolution(weights.convolution([inputs, channels], taps, !has_norm));
        if has_norm {
            weights.push(last, None)?;
            let [mean, variance, weight, bias] = [(); 4].map(|()| weights.take(&[channels]));
            let epsilon = weights.take(&[1]).first().copied().unwrap_or_default();
            let affine = Some([weight, bias]);
            last = Operation::BatchNorm(BatchNorm { mean, variance, affine, epsilon });
        }
        weights.push(last, Some(activation.clone()))?;
        inputs = channels;
    }
    head(config, channels, weights)
}

fn head(config: &mut Object, inputs: usize, weights: &mut Weights) -> Result<(), Refusal> {
    let head = weights.dense([inputs, config.take_or("out_channels", 1, width)?], true);
    weights.push(Operation::Convolution(head), None)
}
