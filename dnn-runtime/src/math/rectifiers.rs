//! `relu` and its relatives.

use super::Unary;
use super::exp::{bounded_exp, exp_m1_of_negative};
use super::ln::small_ln_1p;
use super::sigmoid::gated;
use crate::simd::Vector;

#[derive(Clone, Copy)]
pub struct Linear;

impl Unary for Linear {
    #[inline(always)]
    fn apply<V: Vector>(self, x: V) -> V {
        x
    }
}

#[derive(Clone, Copy)]
pub struct Relu;

impl Unary for Relu {
    #[cfg_attr(optimized, inline(always))]
    fn apply<V: Vector>(self, x: V) -> V {
        x.at_least(x.constant(0.0))
    }
}

/// Holds the lower and the upper bound.
#[derive(Clone, Copy)]
pub struct Clip(pub f32, pub f32);

impl Unary for Clip {
    #[cfg_attr(optimized, inline(always))]
    fn apply<V: Vector>(self, x: V) -> V {
        x.clamp(self.0, self.1)
    }
}

/// Holds the slope.
#[derive(Clone, Copy)]
pub struct LeakyRelu(pub f32);

impl Unary for LeakyRelu {
    #[cfg_attr(optimized, inline(always))]
    fn apply<V: Vector>(self, x: V) -> V {
        V::select(x.less(x.constant(0.0)), x * self.0, x)
    }
}

/// Holds alpha.
#[derive(Clone, Copy)]
pub struct Elu(pub f32);

impl Unary for Elu {
    #[cfg_attr(optimized, inline(always))]
    fn apply<V: Vector>(self, x: V) -> V {
        V::select(x.less(x.constant(0.0)), exp_m1_of_negative(x) * self.0, x)
    }
}

#[derive(Clone, Copy)]
pub struct Selu;

impl Unary for Selu {
    #[cfg_attr(optimized, inline(always))]
    fn apply<V: Vector>(self, x: V) -> V {
        // The scale is rounded down, so that no finite result overflows.
        Elu(1.6732632).apply(x) * 1.0507009
    }
}

#[derive(Clone, Copy)]
pub struct Softplus;

impl Unary for Softplus {
    #[cfg_attr(optimized, inline(always))]
    fn apply<V: Vector>(self, x: V) -> V {
        Relu.apply(x) + small_ln_1p(bounded_exp(-x.abs()))
    }
}

#[derive(Clone, Copy)]
pub struct Mish;

impl Unary for Mish {
    /// `tanh(softplus(x))` is `n / (n + 2)`, where `n = e^x · (e^x + 2)`.
    #[cfg_attr(optimized, inline(always))]
    fn apply<V: Vector>(self, x: V) -> V {
        let e = bounded_exp(x.at_most(x.constant(20.0)));
        let n = e * (e + 2.0);
        gated(x, n / (n + 2.0))
    }
}
