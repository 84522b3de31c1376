//! The operations of quantized networks, and their exact meanings.
//!
//! A *code* is a whole number from 0 to 255. A signed byte is moved up by 128, with its zero point.
//! To the graph, codes are numbers like any other. The schedule keeps them in bytes.

use std::fmt::{self, Display};
use std::hash::{Hash, Hasher};
use std::rc::Rc;

use dnn_layout::fixed_point::{self, Codomain, Multiplier};

use super::function::Reduction;
use super::parameter::Parameters;
use super::stencil::{Filter, Stencil};
use crate::numbers;

/// A code stands for `scale · (code - zero_point)`. The scale is a positive, normal number.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Quantization {
    pub scale: f32,
    pub zero_point: u8,
}

/// Where a number goes that is halfway between two codes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Ties {
    /// As in TFLite.
    AwayFromZero,
    /// As in ONNX.
    ToEven,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Quantized {
    /// The codes of an input or a state, which come as bytes.
    Unpack,
    /// The codes of an output or an update, which go as bytes.
    Pack,
    Quantize(Quantization, Ties),
    Dequantize(Quantization),
    /// A dense layer, a convolution or a sum. Any weights are from -128 to 127, and have no bias.
    Filter {
        stencil: Stencil,
        /// The input's.
        zero_point: u8,
        /// One for each output, or for a sum one for all.
        channels: Rc<[Channel]>,
        codomain: Codomain,
    },
    /// The maximum of the taps or, in place of their sum, their mean. Neither sees the padding.
    Pool(Stencil),
    /// What becomes of each code.
    Table(Rc<[u8; 256]>),
    Pairwise(Pairwise),
    /// Of each row. [`fixed_point::softmax`] describes the table.
    Softmax {
        width: usize,
        exponentials: Rc<[i32]>,
    },
}

/// What takes an output's sum to its code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Channel {
    pub bias: i32,
    pub multiplier: Multiplier,
}

/// Joins two codes, less their zero points, and requantizes the result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Pairwise {
    pub join: Join,
    pub zero_points: [u8; 2],
    pub multiplier: Multiplier,
    pub codomain: Codomain,
}

/// The multipliers bring two terms to one scale.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Join {
    Sum([Multiplier; 2]),
    Difference([Multiplier; 2]),
    Product,
}

impl Quantization {
    /// Codes that stand for the integers of a byte.
    pub fn of_integers(is_signed: bool) -> Self {
        Self { scale: 1.0, zero_point: if is_signed { 128 } else { 0 } }
    }

    /// Of a file's own scale, and its zero point for a byte of this kind, if both are possible.
    pub fn new(scale: f32, zero_point: i64, is_signed: bool) -> Option<Self> {
        let zero_point = zero_point.checked_add(Self::of_integers(is_signed).zero_point.into())?;
        // No real number of a code may overflow.
        let is_usable = scale > 0.0 && scale.is_normal() && (scale * 256.0).is_finite();
        Some(Self { scale, zero_point: zero_point.try_into().ok().filter(|_| is_usable)? })
    }

    /// NaN gets the lowest.
    pub fn code(self, real: f32, ties: Ties) -> u8 {
        let whole = match ties {
            Ties::AwayFromZero => (real / self.scale).round(),
            Ties::ToEven => (real / self.scale).round_ties_even(),
        };
        (whole + f32::from(self.zero_point)) as u8
    }

    pub fn real(self, code: u8) -> f32 {
        (f32::from(code) - f32::from(self.zero_point)) * self.scale
    }

    /// The codes of the numbers from `low` to `high`.
    pub fn codomain(self, [low, high]: [f32; 2], ties: Ties) -> Codomain {
        Codomain {
            zero_point: self.zero_point,
            low: self.code(low, ties),
            high: self.code(high, ties),
        }
    }
}

impl Eq for Quantization {}

impl Hash for Quantization {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.scale.to_bits(), self.zero_point).hash(state);
    }
}

/// The nearest multiplier to a factor that is not negative, unless that is 2³⁰ or more.
pub fn multiplier(factor: f64) -> Option<Multiplier> {
    let (fraction, exponent) = libm::frexp(factor);
    let (mantissa, exponent) = match (fraction * f64::from(1u32 << 31)).round() as i64 {
        0x8000_0000 => (1 << 30, exponent + 1),
        mantissa => (mantissa as i32, exponent),
    };
    match exponent {
        _ if !factor.is_finite() => None,
        ..-31 => Some(Multiplier { mantissa: 0, left: 0, right: 31 }),
        -31..=30 => Some(Multiplier {
            mantissa,
            left: exponent.max(0) as u8,
            right: (-exponent).max(0) as u8,
        }),
        31.. => None,
    }
}

/// The code of a sum.
pub fn requantize(sum: i32, multiplier: Multiplier, codomain: Codomain) -> u8 {
    let code = multiplier.apply(sum).wrapping_add(codomain.zero_point.into());
    code.max(codomain.low.into()).min(codomain.high.into()) as u8
}

impl Pairwise {
    /// The bits that terms gain before they are brought to one scale.
    pub const TERM_BITS: u8 = 20;

    /// The multiplier of a term, for a factor of at most a half.
    pub fn term(factor: f64) -> Multiplier {
        Multiplier { left: Self::TERM_BITS, ..multiplier(factor).unwrap_or_default() }
    }

    pub fn apply(&self, codes: [u8; 2]) -> u8 {
        let [a, b] = [0, 1].map(|at| i32::from(codes[at]) - i32::from(self.zero_points[at]));
        let joined = match self.join {
            Join::Sum([first, second]) => first.apply(a) + second.apply(b),
            Join::Difference([first, second]) => first.apply(a) - second.apply(b),
            Join::Product => a * b,
        };
        requantize(joined, self.multiplier, self.codomain)
    }
}

impl Quantized {
    pub fn stencil(&self) -> Option<&Stencil> {
        if let Self::Filter { stencil, .. } | Self::Pool(stencil) = self {
            Some(stencil)
        } else {
            None
        }
    }

    /// Whether it may be computed at compile time. A stencil may take any time, however short its
    /// result, and a constant has no bytes.
    pub fn may_fold(&self) -> bool {
        self.stencil().is_none() && *self != Self::Pack
    }

    pub(super) fn evaluate(
        &self,
        parameters: &Parameters,
        operands: &[&[f64]],
    ) -> Option<Vec<f64>> {
        let x = operands[0];
        let each = |function: &dyn Fn(f64) -> u8| numbers::map(x, |x| f64::from(function(x)));
        Some(match self {
            Self::Unpack | Self::Pack => x.to_vec(),
            Self::Quantize(to, ties) => each(&|real| to.code(real as f32, *ties)),
            Self::Dequantize(from) => numbers::map(x, |code| from.real(code as u8).into()),
            Self::Filter { stencil, zero_point, channels, codomain } => {
                let sums = stencil
                    .evaluate(parameters, &numbers::map(x, |x| x - f64::from(*zero_point)))?;
                let code = |(sum, channel): (f64, &Channel)| {
                    let sum = (sum as i64 as i32).wrapping_add(channel.bias);
                    requantize(sum, channel.multiplier, *codomain)
                };
                sums.into_iter().zip(channels.iter().cycle()).map(code).map(f64::from).collect()
            }
            Self::Pool(stencil) if stencil.filter == Filter::Pool(Reduction::Max) => {
                stencil.evaluate(parameters, x)?
            }
            Self::Pool(stencil) => {
                let sums = stencil.evaluate(parameters, &numbers::map(x, |code| code - 128.0))?;
                let counts = stencil.evaluate(parameters, &vec![1.0; x.len()])?;
                sums.iter().zip(counts).map(|(sum, count)| (sum / count).round() + 128.0).collect()
            }
            Self::Table(table) => each(&|code| table[usize::from(code as u8)]),
            Self::Pairwise(pairwise) => x
                .iter()
                .zip(operands[1])
                .map(|(&a, &b)| pairwise.apply([a as u8, b as u8]).into())
                .collect(),
            Self::Softmax { width, exponentials } => {
                let scores = numbers::map(x, |code| code as u8);
                let mut probabilities = vec![0; x.len()];
                for (scores, probabilities) in
                    scores.chunks(*width).zip(probabilities.chunks_mut(*width))
                {
                    fixed_point::softmax(exponentials, scores, probabilities);
                }
                numbers::map(&probabilities, f64::from)
            }
        })
    }
}

impl Display for Quantized {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Unpack => "unpack",
            Self::Pack => "pack",
            Self::Quantize(..) => "quantize",
            Self::Dequantize(_) => "dequantize",
            Self::Filter { stencil, .. } => match stencil.filter {
                Filter::Full(_) if stencil.terms() == stencil.channels => "int8 linear",
                Filter::Full(_) | Filter::Depthwise(_) => "int8 conv",
                Filter::Pool(_) => "int8 mean",
            },
            Self::Pool(_) => "int8 pool",
            Self::Table(_) => "int8 table",
            Self::Pairwise(Pairwise { join: Join::Sum(_), .. }) => "int8 add",
            Self::Pairwise(Pairwise { join: Join::Difference(_), .. }) => "int8 sub",
            Self::Pairwise(Pairwise { join: Join::Product, .. }) => "int8 mul",
            Self::Softmax { .. } => "int8 softmax",
        })
    }
}
