//! Inputs, and the f64 outputs that every contender must reproduce.

use std::iter::{repeat_with, zip};

use anyhow::{Result, ensure};
use fastrand::Rng;

use crate::Model;

/// Longer batches repeat this many different rows.
const DISTINCT_ROWS: usize = 1024;
/// Times the row's largest magnitude, at least 1.
const TOLERANCE: f64 = 1e-4;

/// Random rows, and what a model makes of them.
pub struct Reference {
    pub inputs: Vec<f32>,
    rows: usize,
    expected: Vec<Vec<f64>>,
}

impl Reference {
    pub fn new(model: &dyn Model, rows: usize) -> Self {
        let mut rng = Rng::with_seed(1);
        let distinct: Vec<_> =
            repeat_with(|| model.draw_input(&mut rng)).take(rows.min(DISTINCT_ROWS)).collect();
        let evaluate =
            |row: &Vec<f32>| model.evaluate(&Vec::from_iter(row.iter().map(|&x| x.into())));
        let expected = distinct.iter().map(evaluate).collect();
        let mut inputs = distinct.concat().repeat(rows.div_ceil(DISTINCT_ROWS));
        inputs.truncate(rows * model.inputs());
        Self { inputs, rows, expected }
    }

    pub fn check(&self, outputs: &[f32]) -> Result<()> {
        let width = self.expected[0].len();
        ensure!(outputs.len() == self.rows * width, "{} values came out", outputs.len());
        let rows = zip(outputs.chunks(width), self.expected.iter().cycle());
        for (row, (actual, expected)) in rows.enumerate() {
            let bound = TOLERANCE * expected.iter().fold(1.0, |most, x| x.abs().max(most));
            for (index, (&actual, expected)) in zip(actual, expected).enumerate() {
                ensure!(
                    (f64::from(actual) - expected).abs() <= bound,
                    "value {index} of row {row} is {actual}, but f64 gives {expected}"
                );
            }
        }
        Ok(())
    }
}
