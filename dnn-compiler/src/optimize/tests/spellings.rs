//! How exporters write activations and norms, and other functions that look much the same.

use std::f32::consts::{FRAC_1_SQRT_2, SQRT_2};

use crate::graph::Unary::{Elu, Erf, Erfc, Exp, Log, Sigmoid, Softplus, Sqrt, Tanh};
use crate::graph::{Binary, Reduction};
use crate::testing::Term;

pub type Spelling = fn(Term) -> Term;

const ROOT_2_OVER_PI: f32 = 0.797_884_6;
const CUBIC: f32 = 0.044_715;
const SELU_ALPHA: f32 = 1.673_263_2;
const SELU_SCALE: f32 = 1.050_701;
const WEIGHT: [f32; 4] = [1.5, 0.0, -0.7, 0.9];
const BIAS: [f32; 3] = [0.2, -0.4, 0.0];

/// What each group of spellings must become.
pub const SPELLINGS: &[(&str, &[Spelling])] = &[
    ("Silu", &[|x| x * x.apply(Sigmoid), |x| (x * 1.0).apply(Sigmoid) * x]),
    ("Mish", &[|x| x * x.apply(Softplus).apply(Tanh), |x| x * torch_softplus(x, 20.0).apply(Tanh)]),
    ("Softplus", &[|x| torch_softplus(x, 20.0)]),
    (
        "Gelu",
        &[
            |x| x * ((x / SQRT_2).apply(Erf) + 1.0) * 0.5,
            |x| x * (0.5 * ((x / SQRT_2).apply(Erf) + 1.0)),
            |x| 0.5 * x * (1.0 + (x * FRAC_1_SQRT_2).apply(Erf)),
            |x| x * (0.5 + (x / SQRT_2).apply(Erf) / 2.0),
            |x| (x + x * (x / x.number(2.0).apply(Sqrt)).apply(Erf)) / 2.0,
            |x| 0.5 * x * (-x * FRAC_1_SQRT_2).apply(Erfc),
        ],
    ),
    (
        "GeluTanh",
        &[
            |x| x * (0.5 * ((ROOT_2_OVER_PI * (x + CUBIC * (x.square() * x))).apply(Tanh) + 1.0)),
            |x| 0.5 * (x * (1.0 + (ROOT_2_OVER_PI * (x + CUBIC * (x * (x * x)))).apply(Tanh))),
            |x| x * 0.5 * ((x * ROOT_2_OVER_PI * (x * CUBIC * x + 1.0)).apply(Tanh) + 1.0),
            |x| x * (2.0 * ROOT_2_OVER_PI * (x + CUBIC * (x.square() * x))).apply(Sigmoid),
        ],
    ),
    ("Relu", &[|x| x.with_number(Binary::Max, 0.0), |x| x.below(0.0).select(x.number(0.0), x)]),
    (
        "LeakyRelu(0.2)",
        &[
            |x| x.below(0.0).select(0.2 * x, x),
            |x| x.number(0.0).with(Binary::LessOrEqual, x).select(x, x * 0.2),
            |x| (x * 0.2).with(Binary::Max, x),
        ],
    ),
    (
        "Elu(0.5)",
        &[
            |x| x.above(0.0).select(x, 0.5 * (x.apply(Exp) - 1.0)),
            |x| x.below(0.0).select(0.5 * x.with_number(Binary::Min, 0.0).apply(Exp) - 0.5, x),
            |x| x.above(0.0).select(x.apply(Elu(1.0)), x.apply(Elu(1.0)) * 0.5),
            |x| jax_elu(x, 0.5),
        ],
    ),
    (
        "Selu",
        &[
            |x| SELU_SCALE * jax_elu(x, SELU_ALPHA),
            |x| {
                let below = SELU_SCALE * (SELU_ALPHA * x.apply(Exp) - SELU_ALPHA);
                x.above(0.0).select(SELU_SCALE * x, below)
            },
        ],
    ),
    (
        "LayerNorm(0.001)",
        &[
            |x| centered(x) / spread(centered(x).square().mean()),
            |x| centered(x) * (1.0 / spread(variance(x))),
        ],
    ),
    (
        "LayerNorm(0.001) Mul Add",
        &[
            |x| centered(x) / spread(variance(x)) * WEIGHT + BIAS,
            |x| x.constant(&WEIGHT) * centered(x) / spread(variance(x)) + BIAS,
            |x| centered(x) * factor(x, moments(centered(x))) + BIAS,
            |x| centered(x) * factor(x, moments(x)) + BIAS,
            |x| {
                x * factor(x, variance(x)) + (x.constant(&BIAS) - x.mean() * factor(x, variance(x)))
            },
            |x| x * factor(x, moments(x)) + (-x.mean() * factor(x, moments(x)) + BIAS),
        ],
    ),
    (
        "RmsNorm(0.001) Mul",
        &[|x| x * (1.0 / spread(x.square().mean())) * WEIGHT, |x| x * factor(x, (x * x).mean())],
    ),
    ("Softmax", &[|x| lowered(x).apply(Exp) / lowered(x).apply(Exp).reduce(Reduction::Sum)]),
    ("LogSoftmax", &[|x| lowered(x) - lowered(x).apply(Exp).reduce(Reduction::Sum).apply(Log)]),
];

/// Each with the operation that it must not become.
pub const LOOK_ALIKES: &[(&str, &[Spelling])] = &[
    (
        "Silu",
        &[
            |x| x * (x * 1.702).apply(Sigmoid),
            |x| x.apply(Tanh) * x.apply(Sigmoid),
            |x| x * x / x * x.apply(Sigmoid),
            |x| x * (x.apply(Sigmoid) + 1e-9),
        ],
    ),
    ("Mish", &[|x| x * (-x).apply(Softplus).apply(Tanh), |x| x * x.apply(Tanh)]),
    (
        "Gelu",
        &[
            |x| x * ((x / (SQRT_2 + 2e-6)).apply(Erf) + 1.0) * 0.5,
            |x| x * ((x / SQRT_2).apply(Erf) + 1.0) * [0.5, 0.5, 0.6],
            |x| x * ((x / SQRT_2).apply(Erf) - 1.0) * 0.5,
            |x| 0.5 * x * (x * FRAC_1_SQRT_2).apply(Erfc),
            |x| x * 0.5 * ((ROOT_2_OVER_PI * (x + 0.0447 * (x.square() * x))).apply(Tanh) + 1.0),
            |x| x * 0.5 * ((ROOT_2_OVER_PI * (x + CUBIC * x.square())).apply(Tanh) + 1.0),
        ],
    ),
    (
        "Relu",
        &[
            // This one turns NaN into zero.
            |x| x.above(0.0).select(x, x.number(0.0)),
            |x| x.below(0.1).select(0.2 * x, x),
            |x| x.below(0.0).select(x, 0.2 * x),
            |x| x.below(0.0).select(x * [0.2, 0.3], x),
            |x| (x * 2.0).with(Binary::Max, x),
        ],
    ),
    (
        "Elu",
        &[
            |x| x.above(0.0).select(x, 0.5 * x.apply(Exp) - 1.0),
            |x| x.above(0.0).select(x, (x * 0.5).apply(Exp) - 1.0),
            |x| x.above(0.0).select(x, x.below(0.0).select(x, x.number(0.0)).apply(Exp) - 1.0),
        ],
    ),
    ("Selu", &[|x| 1.05 * jax_elu(x, SELU_ALPHA), |x| SELU_SCALE * jax_elu(x, 1.67)]),
    (
        "Norm",
        &[
            |x| centered(x) / (variance(x).apply(Sqrt) + 0.001),
            |x| centered(x) / spread(variance(x) * 1.25),
            |x| x / spread(variance(x)),
            |x| centered(x) / spread((x * x).mean()),
            |x| centered(x) * spread(variance(x)),
            |x| centered(x) / spread(variance(x.apply(Tanh))),
            |x| (x - x.mean() * 0.5) / spread(variance(x)),
        ],
    ),
    (
        "Softmax",
        &[
            |x| x.apply(Exp) / x.apply(Exp).reduce(Reduction::Sum),
            |x| lowered(x).apply(Exp) / lowered(x).apply(Exp).reduce(Reduction::Max),
            |x| x - lowered(x).apply(Exp).reduce(Reduction::Sum).apply(Log),
        ],
    ),
    ("LogSoftmax", &[|x| x.softmax().apply(Log)]),
];

pub fn torch_softplus(x: Term, threshold: f32) -> Term {
    x.above(threshold).select(x, x.apply(Softplus))
}

fn jax_elu(x: Term, alpha: f32) -> Term {
    let capped = x.above(0.0).select(x.number(0.0), x);
    x.above(0.0).select(x, alpha * (capped.apply(Exp) - 1.0))
}

fn centered(x: Term) -> Term {
    x - x.mean()
}

fn variance(x: Term) -> Term {
    (centered(x) * centered(x)).mean()
}

/// The variance, as Keras and Flax compute it.
fn moments(x: Term) -> Term {
    ((x * x).mean() - x.mean() * x.mean()).with_number(Binary::Max, 0.0)
}

fn spread(variance: Term) -> Term {
    (variance + 0.001).apply(Sqrt)
}

fn factor<'a>(x: Term<'a>, variance: Term<'a>) -> Term<'a> {
    1.0 / spread(variance) * x.constant(&WEIGHT)
}

fn lowered(x: Term) -> Term {
    x - x.reduce(Reduction::Max)
}
