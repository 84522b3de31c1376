//! Models of a window of `steps` time steps, each with `inputs` values.

use anyhow::{Result, ensure};
use fastrand::Rng;

use super::{Slide, Stack};
use crate::Activation::Linear;
use crate::spec::Sizes;
use crate::streams::Cell;

/// A batch norm, a convolution and a pool for each of `channels`, and a classifier of their means.
pub fn sensor_cnn(rng: &mut Rng, sizes: Sizes) -> Result<Stack> {
    let [steps, inputs, taps, outputs] = sizes.get(["steps", "inputs", "taps", "outputs"])?;
    let mut net = Stack::new(rng, &[inputs, steps]);
    net.batch_norm();
    for channels in sizes.list("channels")? {
        net.conv(channels, &[Slide::same(taps, 1)])?.relu().max_pool(2)?;
    }
    net.global_average().dense(outputs, Linear);
    Ok(net)
}

/// Residual blocks of two causal convolutions, whose dilation doubles from block to block. Every
/// step has outputs, so that no work can be left out.
pub fn tcn(rng: &mut Rng, sizes: Sizes) -> Result<Stack> {
    let [steps, inputs, channels, taps, blocks, outputs] =
        sizes.get(["steps", "inputs", "channels", "taps", "blocks", "outputs"])?;
    ensure!(blocks - 1 <= steps.ilog2() as usize, "{blocks} blocks dilate beyond {steps} steps");
    let mut net = Stack::new(rng, &[inputs, steps]);
    for block in 0..blocks {
        let (mut branch, causal) = (net.branch(), [Slide::causal(taps, 1 << block)]);
        branch.conv(channels, &causal)?.relu().conv(channels, &causal)?.relu();
        net.residual(branch, 1)?.relu();
    }
    net.conv(outputs, &[Slide::POINT])?;
    Ok(net)
}

/// LSTMs, and a dense layer on the last step.
pub fn stacked_lstm(rng: &mut Rng, sizes: Sizes) -> Result<Stack> {
    let [steps, inputs, cells, layers, outputs] =
        sizes.get(["steps", "inputs", "cells", "layers", "outputs"])?;
    let mut net = Stack::new(rng, &[steps, inputs]);
    net.recurrent(Cell::Lstm, cells, layers, 1).last_step().dense(outputs, Linear);
    Ok(net)
}

/// GRUs in both directions, and a dense layer on every step.
pub fn bidirectional_gru(rng: &mut Rng, sizes: Sizes) -> Result<Stack> {
    let [steps, inputs, cells, layers, outputs] =
        sizes.get(["steps", "inputs", "cells", "layers", "outputs"])?;
    let mut net = Stack::new(rng, &[steps, inputs]);
    net.recurrent(Cell::Gru, cells, layers, 2).dense(outputs, Linear);
    Ok(net)
}
