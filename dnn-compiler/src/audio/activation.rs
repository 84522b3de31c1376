//! The activations that audio models name.

use std::fmt::{self, Display};

use crate::builder::TensorBuilder;
use crate::builder::fault::Result;
use crate::builder::tensor::Tensor;
use crate::graph::{RowFunction, Unary};

#[derive(Clone)]
pub enum Activation {
    Unary(Unary),
    /// One slope, or one for each channel.
    Prelu(Vec<f32>),
    Softmax,
    Softsign,
    /// Softsign, moved to the range from 0 to 1.
    Softsigmoid,
    Hardswish,
    /// The identity between two bounds, which are in order, and a slope beyond each.
    LeakyHardtanh {
        bounds: [f32; 2],
        slopes: [f32; 2],
    },
}

impl Activation {
    pub fn apply(&self, b: &TensorBuilder, x: &Tensor) -> Result<Tensor> {
        let number = Tensor::float;
        match self {
            Self::Unary(function) => b.unary(*function, x),
            Self::Prelu(slopes) => b.prelu(x, &Tensor::floats(slopes)),
            Self::Softmax => b.along(x, &[0], RowFunction::Softmax),
            Self::Softsign => b.softsign(x),
            Self::Softsigmoid => b.scale(&b.add(&b.softsign(x)?, &number(1.0))?, 0.5),
            Self::Hardswish => b.hard_swish(x),
            &Self::LeakyHardtanh { bounds: [low, high], slopes: [below, above] } => {
                let inside = b.unary(Unary::Clip(low, high), x)?;
                let slope = b.select(&b.less(x, &number(low))?, &number(below), &number(above))?;
                b.add(&inside, &b.mul(&b.sub(x, &inside)?, &slope)?)
            }
        }
    }
}

/// As a chain spells it, where a chain can.
impl Display for Activation {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Unary(function) => return function.fmt(f),
            Self::Prelu(_) => "prelu",
            Self::Softmax => "softmax",
            Self::Softsign => "softsign",
            Self::Softsigmoid => "softsigmoid",
            Self::Hardswish => "hardswish",
            Self::LeakyHardtanh { .. } => "leaky_hardtanh",
        })
    }
}
