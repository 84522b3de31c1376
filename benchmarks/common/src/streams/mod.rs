//! Networks with memory. A sequence is a row-major matrix with a time step a row.

mod chain;
mod conv;
mod detector;
mod nam;
mod recurrent;
mod step_file;
mod wavenet;

use anyhow::{Result, bail};

pub use chain::{Layer, StreamChain};
pub use conv::Conv;
pub use detector::Detector;
pub use recurrent::{Cell, Recurrent};
pub use step_file::{StatePort, StepFile};
pub use wavenet::WaveNet;

/// A network with memory, and its weights.
pub enum Stream {
    /// Recurrent layers or causal convolutions, then a dense layer.
    Chain(StreamChain),
    /// A model of an amplifier.
    WaveNet(WaveNet),
    /// A speech detector.
    Detector(Detector),
}

impl Stream {
    /// The number of values that a step takes.
    pub fn inputs(&self) -> usize {
        match self {
            Self::Chain(chain) => chain.inputs,
            Self::Detector(detector) => detector.inputs(),
            Self::WaveNet(_) => 1,
        }
    }

    /// The number of values that a step gives.
    pub fn outputs(&self) -> usize {
        match self {
            Self::Chain(chain) | Self::Detector(Detector { back: chain, .. }) => chain.head.outputs,
            Self::WaveNet(_) => 1,
        }
    }

    /// The stream as a chain, for those who take nothing else.
    pub fn chain(&self) -> Result<&StreamChain> {
        match self {
            Self::Chain(chain) => Ok(chain),
            Self::WaveNet(_) => bail!("a WaveNet is no chain; the suite `captures` runs it"),
            Self::Detector(_) => bail!("a detector is no chain; the suite `models` runs it"),
        }
    }

    /// The number of values that any engine must keep between steps.
    pub fn history(&self) -> usize {
        match self {
            Self::Chain(chain) | Self::Detector(Detector { back: chain, .. }) => {
                chain.layers.iter().map(Layer::history).sum()
            }
            Self::WaveNet(wavenet) => wavenet.convs().map(Conv::history).sum(),
        }
    }

    /// The multiply-adds of one step, if they are counted.
    pub fn multiply_adds(&self) -> Option<usize> {
        match self {
            Self::Chain(chain) => Some(chain.multiply_adds()),
            Self::WaveNet(_) => None,
            Self::Detector(detector) => detector.multiply_adds(),
        }
    }

    /// An ONNX file that takes one step.
    pub fn to_onnx(&self) -> Result<StepFile> {
        match self {
            Self::Detector(detector) => detector.to_onnx(),
            _ => self.chain()?.to_onnx(),
        }
    }

    /// The bytes of a `.nam` file.
    pub fn to_nam(&self) -> Result<Vec<u8>> {
        let capture = match self {
            Self::Chain(chain) => nam::lstm(chain)?,
            Self::WaveNet(wavenet) => nam::wavenet(wavenet),
            Self::Detector(_) => bail!("a detector is no capture"),
        };
        Ok(serde_json::to_vec(&capture)?)
    }

    /// How many steps the convolutions look back, all told.
    pub(crate) fn reach(&self) -> usize {
        match self {
            Self::Chain(chain) => chain.layers.iter().map(Layer::reach).sum(),
            Self::WaveNet(wavenet) => wavenet.reach(),
            Self::Detector(_) => 0,
        }
    }

    /// The outputs of a sequence that starts from rest.
    pub(crate) fn evaluate(&self, x: &[f64]) -> Vec<f64> {
        match self {
            Self::Chain(chain) => chain.evaluate(x),
            Self::WaveNet(wavenet) => wavenet.evaluate(x),
            Self::Detector(detector) => detector.evaluate(x),
        }
    }
}
