//! The activations of a chain, and what each means in f64.

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_2_PI};

/// An activation, with PyTorch's default parameters.
#[derive(Clone, Copy, Debug, PartialEq)]
#[expect(missing_docs, reason = "the names say it all")]
pub enum Activation {
    Linear,
    Relu,
    LeakyRelu,
    Elu,
    Selu,
    Gelu,
    GeluTanh,
    Silu,
    Mish,
    Softplus,
    Tanh,
    Sigmoid,
    Softmax,
    LogSoftmax,
}

impl Activation {
    /// Every activation, by its name in a chain.
    pub const ALL: [(&str, Self); 14] = [
        ("linear", Self::Linear),
        ("relu", Self::Relu),
        ("leaky_relu", Self::LeakyRelu),
        ("elu", Self::Elu),
        ("selu", Self::Selu),
        ("gelu", Self::Gelu),
        ("gelu_tanh", Self::GeluTanh),
        ("silu", Self::Silu),
        ("mish", Self::Mish),
        ("softplus", Self::Softplus),
        ("tanh", Self::Tanh),
        ("sigmoid", Self::Sigmoid),
        ("softmax", Self::Softmax),
        ("log_softmax", Self::LogSoftmax),
    ];

    /// The textbook formulas: the benchmark's values are too small to overflow them.
    pub(crate) fn reference(self, row: &[f64]) -> Vec<f64> {
        let total = match self {
            Self::Softmax | Self::LogSoftmax => row.iter().map(|x| x.exp()).sum(),
            _ => 1.0,
        };
        let elu = |x: f64, alpha: f64| if x > 0.0 { x } else { alpha * x.exp_m1() };
        let activate = |&x: &f64| match self {
            Self::Linear => x,
            Self::Relu => x.max(0.0),
            Self::LeakyRelu => x.max(0.01 * x),
            Self::Elu => elu(x, 1.0),
            Self::Selu => 1.050_700_987_355_480_5 * elu(x, 1.673_263_242_354_377_2),
            Self::Gelu => 0.5 * x * (1.0 + libm::erf(x * FRAC_1_SQRT_2)),
            Self::GeluTanh => {
                0.5 * x * (1.0 + (FRAC_2_PI.sqrt() * (x + 0.044_715 * x.powi(3))).tanh())
            }
            Self::Silu => x / (1.0 + (-x).exp()),
            Self::Mish => x * x.exp().ln_1p().tanh(),
            Self::Softplus => x.exp().ln_1p(),
            Self::Tanh => x.tanh(),
            Self::Sigmoid => 1.0 / (1.0 + (-x).exp()),
            Self::Softmax => x.exp() / total,
            Self::LogSoftmax => x - total.ln(),
        };
        row.iter().map(activate).collect()
    }
}
