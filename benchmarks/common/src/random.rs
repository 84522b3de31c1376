//! Random weights and inputs.

use std::f32::consts::TAU;
use std::ops::Range;

use fastrand::Rng;

use crate::{Activation, Dense};

/// Values are cut to the precision of f16, so that `storage = f16` passes the same check as the rest.
pub fn uniform(rng: &mut Rng, count: usize, range: Range<f32>) -> Vec<f32> {
    const F16_BITS: u32 = !0 << 13;
    let draw = |_| range.start + rng.f32() * (range.end - range.start);
    (0..count).map(draw).map(|x| f32::from_bits(x.to_bits() & F16_BITS)).collect()
}

/// A Glorot-uniform matrix.
pub fn glorot(rng: &mut Rng, inputs: usize, outputs: usize) -> Vec<f32> {
    let bound = (6.0 / (inputs + outputs) as f32).sqrt();
    uniform(rng, inputs * outputs, -bound..bound)
}

/// He-uniform weights, which keep the size of values through a layer and a `relu`.
pub fn he(rng: &mut Rng, count: usize, fan_in: usize) -> Vec<f32> {
    let bound = (6.0 / fan_in as f32).sqrt();
    uniform(rng, count, -bound..bound)
}

/// A linear layer as PyTorch starts it, which keeps the values of a deep residual stack near 1.
pub fn fan_in_layer(rng: &mut Rng, inputs: usize, outputs: usize) -> Dense {
    let bound = (inputs as f32).sqrt().recip();
    let [weights, biases] = [inputs * outputs, outputs].map(|n| uniform(rng, n, -bound..bound));
    Dense { inputs, outputs, weights, biases, activation: Activation::Linear }
}

/// Standard normal values.
pub fn normal(rng: &mut Rng, count: usize) -> Vec<f32> {
    let draw = |_| (-2.0 * (1.0 - rng.f32()).ln()).sqrt() * (TAU * rng.f32()).cos();
    (0..count).map(draw).collect()
}

/// Runs of 2 to 8 values from 0 to 1, with four times as many zeros between them.
pub fn strokes(rng: &mut Rng, count: usize) -> Vec<f32> {
    let mut values = Vec::new();
    while values.len() < count {
        values.resize(values.len() + rng.usize(..=40), 0.0);
        let len = rng.usize(2..=8);
        values.extend(uniform(rng, len, 0.0..1.0));
    }
    values.truncate(count);
    values
}

/// Zeros, with a 1 somewhere in each `group`.
pub fn one_hot(rng: &mut Rng, count: usize, group: usize) -> Vec<f32> {
    let mut values = vec![0.0; count];
    values.chunks_mut(group).for_each(|group| group[rng.usize(..group.len())] = 1.0);
    values
}
