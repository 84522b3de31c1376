//! The functions that the runtime has kernels for, and their exact meanings.

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_2_SQRT_PI};

/// A function of each element. The runtime has a type of the same name for each.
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
    /// The bounds are in order and not NaN.
    Clip(f32, f32),
    Neg,
    Abs,
    Sqrt,
    Exp,
    Log,
    Erf,
    Erfc,
    Sin,
    Cos,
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

/// A function of a whole vector. Each is NaN if any element is.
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

    /// Whether a chain can name it as an activation.
    pub fn is_activation(self) -> bool {
        use Unary::*;
        let rectifier = matches!(self, Relu | LeakyRelu(_) | Elu(_) | Selu | Softplus);
        rectifier || matches!(self, Gelu | GeluTanh | Silu | Mish | Tanh | Sigmoid)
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
            Self::Tanh => x.tanh(),
            Self::Sigmoid => 1.0 / (1.0 + (-x).exp()),
            Self::Clip(low, high) => x.clamp(low.into(), high.into()),
            Self::Neg => -x,
            Self::Abs => x.abs(),
            Self::Sqrt => x.sqrt(),
            Self::Exp => x.exp(),
            Self::Log => x.ln(),
            Self::Erf => libm::erf(x),
            Self::Erfc => libm::erfc(x),
            Self::Sin => x.sin(),
            Self::Cos => x.cos(),
            Self::Floor => x.floor(),
            Self::Ceil => x.ceil(),
            Self::Round => x.round_ties_even(),
            Self::Trunc => x.trunc(),
        }
    }
}

impl Binary {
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

impl Reduction {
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
