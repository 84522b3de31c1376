//! What a worker is asked to run, and the loops that run it.

use std::hint::black_box;
use std::iter::zip;

use anyhow::{Context, Result};

use crate::{Chain, Model};

/// One way to run one model at one batch size.
pub struct Task<'a> {
    /// The model as text.
    pub spec: &'a str,
    /// The model with its weights.
    pub model: &'static dyn Model,
    /// Which of the worker's ways is meant.
    pub method: &'a str,
    /// The rows of one call.
    pub batch: usize,
    /// The rows of one pass: a whole number of batches.
    pub inputs: &'static [f32],
}

/// A task that is ready to be timed.
pub trait Job {
    /// Makes one pass over the task's inputs.
    fn run(&mut self);

    /// What the last pass gave, row by row.
    fn outputs(&self) -> Vec<f32>;
}

impl Task<'_> {
    /// The model, for a method that runs only chains.
    pub fn chain(&self) -> Result<&'static Chain> {
        self.model.as_chain().with_context(|| format!("`{}` needs a chain", self.method))
    }

    /// The rows of one pass.
    pub fn rows(&self) -> usize {
        self.inputs.len() / self.model.inputs()
    }

    /// A job that gives `pass` all the inputs and room for all the outputs.
    pub fn each_pass(&self, pass: impl FnMut(&[f32], &mut [f32]) + 'static) -> Box<dyn Job> {
        let outputs = vec![f32::NAN; self.rows() * self.model.outputs()];
        Box::new(Pass { inputs: self.inputs, outputs, pass })
    }

    /// A job that calls `forward` for each batch.
    pub fn each_batch(
        &self,
        mut forward: impl FnMut(&[f32], &mut [f32]) + 'static,
    ) -> Box<dyn Job> {
        let lengths = (self.batch * self.model.inputs(), self.batch * self.model.outputs());
        self.each_pass(move |inputs, outputs| {
            for (x, y) in zip(inputs.chunks(lengths.0), outputs.chunks_mut(lengths.1)) {
                forward(black_box(x), y);
            }
        })
    }

    /// A job that calls `forward` for each row. The compiler cannot merge the calls, but the
    /// processor may overlap them.
    pub fn each_row<const I: usize, const O: usize>(
        &self,
        forward: impl Fn(&[f32; I]) -> [f32; O] + 'static,
    ) -> Box<dyn Job> {
        self.each_pass(move |inputs, outputs| {
            for (x, y) in zip(inputs.as_chunks().0, outputs.as_chunks_mut().0) {
                *y = forward(black_box(x));
            }
        })
    }
}

struct Pass<F> {
    inputs: &'static [f32],
    outputs: Vec<f32>,
    pass: F,
}

impl<F: FnMut(&[f32], &mut [f32])> Job for Pass<F> {
    fn run(&mut self) {
        (self.pass)(self.inputs, &mut self.outputs);
    }

    fn outputs(&self) -> Vec<f32> {
        self.outputs.clone()
    }
}
