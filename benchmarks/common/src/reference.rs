//! Inputs, and the f64 outputs that every contender must reproduce.

use std::f32::consts::TAU;
use std::iter::zip;

use anyhow::{Result, ensure};
use fastrand::Rng;

use crate::{Network, Norm, Step};

/// Longer batches repeat this many different rows.
const DISTINCT_ROWS: usize = 1024;
/// Times the row's largest magnitude, at least 1.
const TOLERANCE: f64 = 1e-4;
const EPSILON: f64 = 1e-5;

/// Standard normal rows, and what a network makes of them.
pub struct Reference {
    pub inputs: Vec<f32>,
    rows: usize,
    expected: Vec<Vec<f64>>,
}

impl Reference {
    pub fn new(network: &Network, rows: usize) -> Self {
        let mut rng = Rng::with_seed(1);
        let normal = |_| (-2.0 * (1.0 - rng.f32()).ln()).sqrt() * (TAU * rng.f32()).cos();
        let distinct: Vec<f32> =
            (0..rows.min(DISTINCT_ROWS) * network.inputs).map(normal).collect();
        let expected = distinct.chunks(network.inputs).map(|row| evaluate(network, row)).collect();
        let mut inputs = distinct.repeat(rows.div_ceil(DISTINCT_ROWS));
        inputs.truncate(rows * network.inputs);
        Self { inputs, rows, expected }
    }

    pub fn check(&self, outputs: &[f32]) -> Result<()> {
        let width = self.expected[0].len();
        ensure!(outputs.len() == self.rows * width, "{} values came out", outputs.len());
        let rows = zip(outputs.chunks(width), self.expected.iter().cycle());
        for (row, (actual, expected)) in rows.enumerate() {
            let bound = TOLERANCE * expected.iter().fold(1.0, |most, x| x.abs().max(most));
            ensure!(
                zip(actual, expected).all(|(&x, y)| (f64::from(x) - y).abs() <= bound),
                "row {row} is {actual:?}, but f64 gives {expected:?}"
            );
        }
        Ok(())
    }
}

fn evaluate(network: &Network, row: &[f32]) -> Vec<f64> {
    let row = row.iter().map(|&x| f64::from(x)).collect();
    network.steps.iter().fold(row, |row: Vec<f64>, step| match step {
        Step::Dense(layer) => {
            let sum = |(weights, &bias): (&[f32], &f32)| {
                zip(weights, &row).fold(f64::from(bias), |sum, (&w, x)| sum + f64::from(w) * x)
            };
            let sums = zip(layer.weights.chunks(layer.inputs), &layer.biases).map(sum);
            layer.activation.reference(&sums.collect::<Vec<_>>())
        }
        Step::LayerNorm(norm) => {
            let mean = row.iter().sum::<f64>() / row.len() as f64;
            let variance = row.iter().map(|x| (x - mean).powi(2)).sum::<f64>() / row.len() as f64;
            normalize(&row, norm, |_| (mean, variance))
        }
        Step::BatchNorm(norm) => {
            normalize(&row, norm, |i| (norm.means[i].into(), norm.variances[i].into()))
        }
    })
}

fn normalize(row: &[f64], norm: &Norm, statistics: impl Fn(usize) -> (f64, f64)) -> Vec<f64> {
    let normalize = |i| {
        let (mean, variance) = statistics(i);
        let standard = (row[i] - mean) / (variance + EPSILON).sqrt();
        standard * f64::from(norm.weights[i]) + f64::from(norm.biases[i])
    };
    (0..row.len()).map(normalize).collect()
}
