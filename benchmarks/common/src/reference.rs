//! Inputs, and the f64 outputs that every contender must reproduce.

use std::iter::{repeat_with, zip};

use anyhow::{Context, Result, ensure};
use fastrand::Rng;

use crate::quantized::Quantized;
use crate::streams::Stream;
use crate::{Model, Network, random};

/// Short batches cycle over at least this many rows, since some kernels branch on the data.
const LEAST_ROWS: usize = 64;
/// Longer batches repeat this many different rows.
const DISTINCT_ROWS: usize = 1024;
/// A sequence goes on for at least this many steps after its convolutions have filled.
const LEAST_STEPS: usize = 256;
/// The same for each of many streams, whose steps cost as much as a batch.
const LEAST_STEPS_OF_MANY: usize = 4;
/// Many streams repeat this many sequences. It is prime, so that no tile's width hides a mix-up.
const DISTINCT_STREAMS: usize = 11;
/// Long enough for a state to spend most of it among the subnormal numbers, if nothing stops it.
const SILENCE: usize = 4096;
/// The steps of signal before the silence.
const BURST: usize = 64;
/// Times the row's largest magnitude, at least 1.
const TOLERANCE: f64 = 1e-4;
/// The same for a method that asks for `precision = int16`.
const INT16_TOLERANCE: f64 = 3e-3;

/// What the rows of a call are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Feed {
    /// Random examples, or a stream's consecutive steps.
    Signal,
    /// Random examples, each of which waits for the last one's result, as in a control loop.
    Dependent,
    /// Examples that are a fifth strokes and otherwise zeros, as handwritten digits are.
    Strokes,
    /// Examples with a 1 in every 24 places, as a chess board has.
    OneHot,
    /// A stream's consecutive steps: a burst of signal, then zeros.
    Silence,
    /// One step of as many streams.
    Streams,
}

impl Feed {
    /// Reads what `Debug` prints.
    pub(crate) fn parse(name: &str) -> Result<Self> {
        let feeds = [
            Self::Signal,
            Self::Dependent,
            Self::Strokes,
            Self::OneHot,
            Self::Silence,
            Self::Streams,
        ];
        feeds.into_iter().find(|feed| format!("{feed:?}") == name).context("unknown feed")
    }

    /// The rows of one pass: a whole number of calls.
    pub(crate) fn rows(self, network: &Network, batch: usize) -> usize {
        let least = match (network, self) {
            // So many that no branch predictor learns them.
            (_, Self::Strokes | Self::OneHot) => DISTINCT_ROWS,
            (Network::Model(_) | Network::Quantized(_), _) => LEAST_ROWS,
            (Network::Stream(_), Self::Silence) => SILENCE,
            (Network::Stream(stream), Self::Streams) => {
                LEAST_ROWS.max(batch * (stream.reach() + LEAST_STEPS_OF_MANY))
            }
            // A power of two, so that most lengths of block share one reference.
            (Network::Stream(stream), _) => (stream.reach() + LEAST_STEPS).next_power_of_two(),
        };
        least.next_multiple_of(batch)
    }
}

/// Random rows, and what a network makes of them.
pub struct Reference {
    pub inputs: Vec<f32>,
    rows: usize,
    expected: Vec<Vec<f64>>,
}

impl Reference {
    /// `rows` rows, of which `streams` belong to each time step.
    pub fn new(network: &Network, feed: Feed, rows: usize, streams: usize) -> Self {
        let rng = &mut Rng::with_seed(1);
        match network {
            Network::Model(model) => Self::of_model(rng, &**model, feed, rows),
            Network::Stream(stream) => Self::of_streams(rng, stream, feed, rows, streams),
            Network::Quantized(Quantized { inputs, outputs }) => Self {
                inputs: inputs.iter().cycle().take(rows).flatten().copied().collect(),
                rows,
                expected: outputs.iter().map(|example| widen(example)).collect(),
            },
        }
    }

    fn of_model(rng: &mut Rng, model: &dyn Model, feed: Feed, rows: usize) -> Self {
        let draw = || match feed {
            Feed::Strokes => random::strokes(rng, model.inputs()),
            Feed::OneHot => random::one_hot(rng, model.inputs(), 24),
            _ => model.draw_input(rng),
        };
        let distinct: Vec<_> = repeat_with(draw).take(rows.min(DISTINCT_ROWS)).collect();
        let expected = distinct.iter().map(|row| model.evaluate(&widen(row))).collect();
        let mut inputs = distinct.concat().repeat(rows.div_ceil(DISTINCT_ROWS));
        inputs.truncate(rows * model.inputs());
        Self { inputs, rows, expected }
    }

    fn of_streams(rng: &mut Rng, stream: &Stream, feed: Feed, rows: usize, streams: usize) -> Self {
        let (steps, input_width, output_width) =
            (rows / streams, stream.inputs(), stream.outputs());
        let sequence = || {
            let mut x = random::normal(rng, steps * input_width);
            if feed == Feed::Silence {
                x[BURST * input_width..].fill(0.0);
            }
            let y = stream.evaluate(&widen(&x));
            (x, y)
        };
        let distinct: Vec<_> = repeat_with(sequence).take(streams.min(DISTINCT_STREAMS)).collect();
        let (mut inputs, mut expected) = (Vec::new(), Vec::new());
        for step in 0..steps {
            for (x, y) in distinct.iter().cycle().take(streams) {
                inputs.extend(&x[step * input_width..][..input_width]);
                expected.push(y[step * output_width..][..output_width].to_vec());
            }
        }
        Self { inputs, rows, expected }
    }

    pub fn check(&self, method: &str, outputs: &[f32]) -> Result<()> {
        let tolerance = if method.starts_with("int16") { INT16_TOLERANCE } else { TOLERANCE };
        let width = self.expected[0].len();
        ensure!(outputs.len() == self.rows * width, "{} values came out", outputs.len());
        let rows = zip(outputs.chunks(width), self.expected.iter().cycle());
        for (row, (actual, expected)) in rows.enumerate() {
            let bound = tolerance * expected.iter().fold(1.0, |most, x| x.abs().max(most));
            for (index, (&actual, expected)) in zip(actual, expected).enumerate() {
                ensure!(
                    (f64::from(actual) - expected).abs() <= bound,
                    "value {index} of row {row} is {actual}, but the reference gives {expected}"
                );
            }
        }
        Ok(())
    }
}

fn widen(values: &[f32]) -> Vec<f64> {
    values.iter().map(|&x| x.into()).collect()
}
