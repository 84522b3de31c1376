//! Anything that the harness times.

use anyhow::{Result, bail};

use crate::Model;
use crate::quantized::Quantized;
use crate::streams::Stream;

/// A network with its weights.
pub enum Network {
    /// Each row stands alone.
    Model(Box<dyn Model>),
    /// Each row is a time step.
    Stream(Stream),
    /// Each row is one of some recorded examples.
    Quantized(Quantized),
}

impl Network {
    /// The number of values in a row of inputs.
    pub fn inputs(&self) -> usize {
        match self {
            Self::Model(model) => model.inputs(),
            Self::Stream(stream) => stream.inputs(),
            Self::Quantized(examples) => examples.inputs[0].len(),
        }
    }

    /// The number of values in a row of outputs.
    pub fn outputs(&self) -> usize {
        match self {
            Self::Model(model) => model.outputs(),
            Self::Stream(stream) => stream.outputs(),
            Self::Quantized(examples) => examples.outputs[0].len(),
        }
    }

    /// The network, for a method that keeps no state.
    pub fn model(&self) -> Result<&dyn Model> {
        match self {
            Self::Model(model) => Ok(&**model),
            _ => bail!("this method needs a float model without state"),
        }
    }

    /// The network, for a method that keeps state.
    pub fn stream(&self) -> Result<&Stream> {
        match self {
            Self::Stream(stream) => Ok(stream),
            _ => bail!("this method needs a stream"),
        }
    }

    /// The multiply-adds of one row, if they are counted.
    pub fn multiply_adds(&self) -> Option<usize> {
        match self {
            Self::Model(model) => model.multiply_adds(),
            Self::Stream(stream) => stream.multiply_adds(),
            Self::Quantized(_) => None,
        }
    }
}
