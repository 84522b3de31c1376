//! What a worker is asked to run, and the loops that run it.

use std::hint::black_box;
use std::iter::zip;

use anyhow::{Context, Result};

use crate::{Chain, Feed, Network};

/// One way to run one network at one batch size.
pub struct Task<'a> {
    /// The network as text.
    pub spec: &'a str,
    /// The network with its weights.
    pub network: &'static Network,
    /// Which of the worker's ways is meant.
    pub method: &'a str,
    /// The rows of one call.
    pub batch: usize,
    /// What those rows are.
    pub feed: Feed,
    /// The rows of one pass: a whole number of batches.
    pub inputs: &'static [f32],
}

/// A task that is ready to be timed.
pub trait Job {
    /// Makes one pass over the task's inputs. A stream's first pass starts from rest, and each
    /// other goes on from the last.
    fn run(&mut self);

    /// What the last pass gave, row by row.
    fn outputs(&self) -> Vec<f32>;

    /// Whether its figure is the time of a whole pass, and not that of a row.
    fn is_one_event(&self) -> bool {
        false
    }

    /// Times each of `blocks` blocks from rest, if the job can.
    fn profile(&mut self, _blocks: usize) -> Option<Profile> {
        None
    }
}

/// One long run of a stream.
pub struct Profile {
    /// The size of the state.
    pub state_bytes: usize,
    /// The nanoseconds of each block.
    pub times: Vec<u128>,
}

impl Task<'_> {
    /// The model, for a method that runs only chains.
    pub fn chain(&self) -> Result<&'static Chain> {
        self.network.model()?.as_chain().with_context(|| format!("`{}` needs a chain", self.method))
    }

    /// The rows of one pass.
    pub fn rows(&self) -> usize {
        self.inputs.len() / self.network.inputs()
    }

    /// A job that gives `pass` all the inputs and room for all the outputs.
    pub fn each_pass(&self, pass: impl FnMut(&[f32], &mut [f32]) + 'static) -> Box<dyn Job> {
        let outputs = vec![f32::NAN; self.rows() * self.network.outputs()];
        Box::new(Pass { inputs: self.inputs, outputs, pass })
    }

    /// A job that calls `forward` for each batch.
    pub fn each_batch(
        &self,
        mut forward: impl FnMut(&[f32], &mut [f32]) + 'static,
    ) -> Box<dyn Job> {
        let lengths = (self.batch * self.network.inputs(), self.batch * self.network.outputs());
        self.each_pass(move |inputs, outputs| {
            for (x, y) in zip(inputs.chunks(lengths.0), outputs.chunks_mut(lengths.1)) {
                forward(black_box(x), y);
            }
        })
    }

    /// A job that calls `forward` for each row. The compiler cannot merge the calls, but the
    /// processor may overlap them, unless they are [`Feed::Dependent`].
    pub fn each_row<const I: usize, const O: usize>(
        &self,
        mut forward: impl FnMut(&[f32; I]) -> [f32; O] + 'static,
    ) -> Box<dyn Job> {
        let wait = self.wait();
        self.each_pass(move |inputs, outputs| {
            // In a debug build, an iterator would take as long as a small network.
            let (inputs, outputs, mut row) = (inputs.as_chunks().0, outputs.as_chunks_mut().0, 0);
            while row < inputs.len() {
                outputs[row] = forward(black_box(&inputs[row]));
                row += 1 + wait(&outputs[row][O - 1]);
            }
        })
    }

    /// Gives zero. If calls are dependent, the processor must wait for a last output to know that.
    pub fn wait(&self) -> impl Fn(&f32) -> usize + use<> {
        let (is_dependent, zero) = (self.feed == Feed::Dependent, black_box(0));
        #[inline(always)]
        move |output| {
            if !is_dependent {
                return 0;
            }
            // That keeps this a branch. A conditional move would wait in either case.
            black_box(());
            output.to_bits() as usize & zero
        }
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
