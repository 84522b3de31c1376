//! The functions that the runtime has kernels for, and their exact meanings.

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_2_SQRT_PI};
use std::fmt::{self, Display};
use std::hash::{Hash, Hasher};

/// What a function is called.
pub struct Names {
    /// In chains, and in tables of steps.
    pub step: &'static str,
    /// As a type in the runtime.
    pub kernel: &'static str,
}

/// A function of each element. No argument is NaN.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Unary {
    Relu,
    LeakyRelu(f32),
    Elu(f32),
    Selu,
    Gelu,
    GeluTanh,
    Silu,
    Mish,
    Softplus,
    Tanh,
    Sigmoid,
    /// The same two functions in a recurrent cell, where latency counts for more than throughput.
    GateTanh,
    GateSigmoid,
    /// The bounds are in order and not NaN.
    Clip(f32, f32),
    Neg,
    Abs,
    Sqrt,
    Exp,
    /// A quicker `Exp` for derivatives. It is right up to 88, and gives no subnormal number.
    BoundedExp,
    Log,
    Erf,
    Erfc,
    Sin,
    Cos,
    Atan,
    Floor,
    Ceil,
    /// Halves go to the even neighbour.
    Round,
    Trunc,
}

/// A function of each pair of elements. Comparisons give 1 or 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Binary {
    Add,
    Sub,
    Mul,
    Div,
    Pow,
    /// NaN if either operand is.
    Min,
    /// NaN if either operand is.
    Max,
    Less,
    LessOrEqual,
    Equal,
}

/// A function from a row to a row.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum RowFunction {
    Softmax,
    LogSoftmax,
    /// `d / sqrt(mean(d²) + epsilon)`, where `d` is `x - mean(x)` if `centered`, and else `x`.
    Normalize {
        epsilon: f32,
        centered: bool,
    },
}

/// A function from many numbers to one. Each is NaN if any of them is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Reduction {
    Sum,
    Product,
    Min,
    Max,
    /// The position of the first largest element.
    ArgMax,
}

impl Unary {
    pub const SELU_ALPHA: f64 = 1.673_263_242_354_377_3;
    pub const SELU_SCALE: f64 = 1.050_700_987_355_480_5;

    /// The functions that a chain can name, with PyTorch's default arguments.
    pub const ACTIVATIONS: &[Self] = &[
        Self::Relu,
        Self::LeakyRelu(0.01),
        Self::Elu(1.0),
        Self::Selu,
        Self::Gelu,
        Self::GeluTanh,
        Self::Silu,
        Self::Mish,
        Self::Softplus,
        Self::Tanh,
        Self::Sigmoid,
    ];

    pub fn names(self) -> Names {
        let (step, kernel) = match self {
            Self::Relu => ("relu", "Relu"),
            Self::LeakyRelu(_) => ("leaky_relu", "LeakyRelu"),
            Self::Elu(_) => ("elu", "Elu"),
            Self::Selu => ("selu", "Selu"),
            Self::Gelu => ("gelu", "Gelu"),
            Self::GeluTanh => ("gelu_tanh", "GeluTanh"),
            Self::Silu => ("silu", "Silu"),
            Self::Mish => ("mish", "Mish"),
            Self::Softplus => ("softplus", "Softplus"),
            Self::Tanh => ("tanh", "Tanh"),
            Self::Sigmoid => ("sigmoid", "Sigmoid"),
            Self::GateTanh => ("gate_tanh", "GateTanh"),
            Self::GateSigmoid => ("gate_sigmoid", "GateSigmoid"),
            Self::Clip(..) => ("clip", "Clip"),
            Self::Neg => ("neg", "Neg"),
            Self::Abs => ("abs", "Abs"),
            Self::Sqrt => ("sqrt", "Sqrt"),
            Self::Exp => ("exp", "Exp"),
            Self::BoundedExp => ("bounded_exp", "BoundedExp"),
            Self::Log => ("log", "Log"),
            Self::Erf => ("erf", "Erf"),
            Self::Erfc => ("erfc", "Erfc"),
            Self::Sin => ("sin", "Sin"),
            Self::Cos => ("cos", "Cos"),
            Self::Atan => ("atan", "Atan"),
            Self::Floor => ("floor", "Floor"),
            Self::Ceil => ("ceil", "Ceil"),
            Self::Round => ("round", "Round"),
            Self::Trunc => ("trunc", "Trunc"),
        };
        Names { step, kernel }
    }

    pub fn arguments_mut(&mut self) -> Vec<&mut f32> {
        use Unary::*;
        match self {
            LeakyRelu(argument) | Elu(argument) => vec![argument],
            Clip(low, high) => vec![low, high],
            Relu | Selu | Gelu | GeluTanh | Silu | Mish | Softplus | Tanh | Sigmoid | GateTanh
            | GateSigmoid | Neg | Abs | Sqrt | Exp | BoundedExp | Log | Erf | Erfc | Sin | Cos
            | Atan | Floor | Ceil | Round | Trunc => vec![],
        }
    }

    pub fn arguments(mut self) -> Vec<f32> {
        self.arguments_mut().into_iter().map(|argument| *argument).collect()
    }

    /// The activation that a chain calls `name`.
    pub fn activation(name: &str) -> Option<Self> {
        Self::ACTIVATIONS.iter().copied().find(|function| function.names().step == name)
    }

    pub fn is_activation(self) -> bool {
        Self::activation(self.names().step).is_some()
    }

    /// The same function as a recurrent cell computes it.
    pub fn in_cell(self) -> Self {
        match self {
            Self::Tanh => Self::GateTanh,
            Self::Sigmoid => Self::GateSigmoid,
            other => other,
        }
    }

    /// Whether it is an instruction or two, which a dense layer can repeat for each register.
    pub fn is_cheap(self) -> bool {
        matches!(self, Self::Relu | Self::LeakyRelu(_) | Self::Clip(..))
    }

    /// Whether it is known never to turn, so that its extremes are at the ends of a range.
    pub fn is_monotonic(self) -> bool {
        use Unary::*;
        matches!(self, Relu | Clip(..) | Neg | Floor | Ceil | Round | Trunc | Tanh | Sigmoid)
    }

    /// Whether it has a jump, a pole, an edge to its domain, or a period that large inputs dwarf.
    pub fn amplifies_rounding(self) -> bool {
        use Unary::*;
        matches!(self, Floor | Ceil | Round | Trunc | Sqrt | Log | Sin | Cos)
    }

    pub fn apply(self, x: f64) -> f64 {
        let or_below_zero = |y: f64| if x < 0.0 { y } else { x };
        // A gate closes faster than its input grows, so the product's limit is zero.
        let gated = |gate: f64| if gate == 0.0 { 0.0 } else { x * gate };
        match self {
            Self::Relu => or_below_zero(0.0),
            Self::LeakyRelu(slope) => or_below_zero(f64::from(slope) * x),
            Self::Elu(alpha) => or_below_zero(f64::from(alpha) * x.exp_m1()),
            Self::Selu => Self::SELU_SCALE * or_below_zero(Self::SELU_ALPHA * x.exp_m1()),
            Self::Gelu => gated(0.5 * libm::erfc(-x * FRAC_1_SQRT_2)),
            Self::GeluTanh => {
                let inner = FRAC_2_SQRT_PI * FRAC_1_SQRT_2 * (x + 0.044_715 * x.powi(3));
                gated(Self::Sigmoid.apply(2.0 * inner))
            }
            Self::Silu => gated(Self::Sigmoid.apply(x)),
            Self::Mish => gated(Self::Softplus.apply(x).tanh()),
            Self::Softplus => or_below_zero(0.0) + (-x.abs()).exp().ln_1p(),
            Self::Tanh | Self::GateTanh => x.tanh(),
            Self::Sigmoid | Self::GateSigmoid => 1.0 / (1.0 + (-x).exp()),
            Self::Clip(low, high) => x.clamp(low.into(), high.into()),
            Self::Neg => -x,
            Self::Abs => x.abs(),
            Self::Sqrt => x.sqrt(),
            Self::Exp | Self::BoundedExp => x.exp(),
            Self::Log => x.ln(),
            Self::Erf => libm::erf(x),
            Self::Erfc => libm::erfc(x),
            Self::Sin => x.sin(),
            Self::Cos => x.cos(),
            Self::Atan => x.atan(),
            Self::Floor => x.floor(),
            Self::Ceil => x.ceil(),
            Self::Round => x.round_ties_even(),
            Self::Trunc => x.trunc(),
        }
    }
}

impl Eq for Unary {}

impl Hash for Unary {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.names().step.hash(state);
    }
}

/// As a chain spells it, without arguments that are the defaults.
impl Display for Unary {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let literal = |argument: f32| match argument {
            f32::INFINITY => "f32::INFINITY".to_owned(),
            f32::NEG_INFINITY => "f32::NEG_INFINITY".to_owned(),
            _ => argument.to_string(),
        };
        let arguments: Vec<String> = self.arguments().into_iter().map(literal).collect();
        match arguments.is_empty() || Self::ACTIVATIONS.contains(self) {
            true => f.write_str(self.names().step),
            false => write!(f, "{}({})", self.names().step, arguments.join(", ")),
        }
    }
}

impl Binary {
    pub fn names(self) -> Names {
        let (step, kernel) = match self {
            Self::Add => ("add", "Add"),
            Self::Sub => ("sub", "Sub"),
            Self::Mul => ("mul", "Mul"),
            Self::Div => ("div", "Div"),
            Self::Pow => ("pow", "Pow"),
            Self::Min => ("min", "Min"),
            Self::Max => ("max", "Max"),
            Self::Less => ("less", "Less"),
            Self::LessOrEqual => ("less_or_equal", "LessOrEqual"),
            Self::Equal => ("equal", "Equal"),
        };
        Names { step, kernel }
    }

    /// Whether it is one of `+`, `-`, `*` and `/`.
    pub fn is_arithmetic(self) -> bool {
        matches!(self, Self::Add | Self::Sub | Self::Mul | Self::Div)
    }

    pub fn apply(self, a: f64, b: f64) -> f64 {
        match self {
            Self::Add => a + b,
            Self::Sub => a - b,
            Self::Mul => a * b,
            Self::Div => a / b,
            Self::Pow => a.powf(b),
            Self::Min | Self::Max if a.is_nan() || b.is_nan() => f64::NAN,
            Self::Min => a.min(b),
            Self::Max => a.max(b),
            Self::Less => (a < b).into(),
            Self::LessOrEqual => (a <= b).into(),
            Self::Equal => (a == b).into(),
        }
    }
}

impl RowFunction {
    pub fn is_activation(self) -> bool {
        matches!(self, Self::Softmax | Self::LogSoftmax)
    }

    pub fn apply(self, x: &[f64]) -> Vec<f64> {
        let (count, largest) = (x.len() as f64, Reduction::Max.apply(x));
        let total = || x.iter().map(|x| (x - largest).exp()).sum::<f64>();
        match self {
            Self::Softmax => {
                let total = total();
                x.iter().map(|x| (x - largest).exp() / total).collect()
            }
            Self::LogSoftmax => {
                let log_total = total().ln();
                x.iter().map(|x| x - largest - log_total).collect()
            }
            Self::Normalize { epsilon, centered } => {
                let mean = if centered { x.iter().sum::<f64>() / count } else { 0.0 };
                let variance = x.iter().map(|x| (x - mean).powi(2)).sum::<f64>() / count;
                x.iter().map(|x| (x - mean) / (variance + f64::from(epsilon)).sqrt()).collect()
            }
        }
    }
}

impl Eq for RowFunction {}

impl Hash for RowFunction {
    fn hash<H: Hasher>(&self, state: &mut H) {
        std::mem::discriminant(self).hash(state);
    }
}

/// As a chain spells it.
impl Display for RowFunction {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Softmax => f.write_str("softmax"),
            Self::LogSoftmax => f.write_str("log_softmax"),
            Self::Normalize { epsilon: 1e-5, centered: true } => f.write_str("layer_norm"),
            Self::Normalize { epsilon, centered: true } => write!(f, "layer_norm({epsilon})"),
            Self::Normalize { epsilon, centered: false } => write!(f, "rms_norm({epsilon})"),
        }
    }
}

impl Reduction {
    pub fn names(self) -> Names {
        let (step, kernel) = match self {
            Self::Sum => ("reduce_sum", "Add"),
            Self::Product => ("reduce_product", "Mul"),
            Self::Min => ("reduce_min", "Min"),
            Self::Max => ("reduce_max", "Max"),
            Self::ArgMax => ("argmax", "ArgMax"),
        };
        Names { step, kernel }
    }

    /// The function that joins two numbers, if one does.
    pub fn pairwise(self) -> Option<Binary> {
        match self {
            Self::Sum => Some(Binary::Add),
            Self::Product => Some(Binary::Mul),
            Self::Min => Some(Binary::Min),
            Self::Max => Some(Binary::Max),
            Self::ArgMax => None,
        }
    }

    pub fn apply(self, x: &[f64]) -> f64 {
        let fold = |start, with: Binary| x.iter().fold(start, |a, &b| with.apply(a, b));
        match self {
            Self::Sum => fold(0.0, Binary::Add),
            Self::Product => fold(1.0, Binary::Mul),
            Self::Min => fold(f64::INFINITY, Binary::Min),
            Self::Max => fold(f64::NEG_INFINITY, Binary::Max),
            Self::ArgMax => {
                let largest = Self::Max.apply(x);
                x.iter().position(|&v| v == largest).map_or(f64::NAN, |position| position as f64)
            }
        }
    }
}
