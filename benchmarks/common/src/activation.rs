//! The activations of a chain, in ONNX and in f64.

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_2_PI};
use std::str::FromStr;

use anyhow::{Context, Error, Result};

use crate::onnx::{Attribute, Graph, Value};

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

impl FromStr for Activation {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let known = Self::ALL.into_iter().find(|&(known, _)| known == name);
        Ok(known.with_context(|| format!("unknown activation `{name}`"))?.1)
    }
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

    /// ONNX's defaults are PyTorch's parameters and the last axis.
    pub(crate) fn write(self, graph: &mut Graph, x: Value) -> Value {
        match self {
            Self::Linear => x,
            Self::Relu => graph.op("Relu", &[x]),
            Self::LeakyRelu => graph.op("LeakyRelu", &[x]),
            Self::Elu => graph.op("Elu", &[x]),
            Self::Selu => graph.op("Selu", &[x]),
            Self::Gelu => graph.op("Gelu", &[x]),
            Self::GeluTanh => {
                graph.op_with("Gelu", &[x], &[("approximate", Attribute::Text("tanh"))])
            }
            Self::Silu => {
                let gate = graph.op("Sigmoid", &[x]);
                graph.op("Mul", &[x, gate])
            }
            Self::Mish => {
                let soft = graph.op("Softplus", &[x]);
                let gate = graph.op("Tanh", &[soft]);
                graph.op("Mul", &[x, gate])
            }
            Self::Softplus => graph.op("Softplus", &[x]),
            Self::Tanh => graph.op("Tanh", &[x]),
            Self::Sigmoid => graph.op("Sigmoid", &[x]),
            Self::Softmax => graph.op("Softmax", &[x]),
            Self::LogSoftmax => graph.op("LogSoftmax", &[x]),
        }
    }

    /// Activates each row of a matrix with `columns` columns.
    pub(crate) fn evaluate(self, x: &[f64], columns: usize) -> Vec<f64> {
        x.chunks(columns).flat_map(|row| self.evaluate_row(row)).collect()
    }

    /// The textbook formulas: the benchmark's values are too small to overflow them.
    fn evaluate_row(self, row: &[f64]) -> Vec<f64> {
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
