//! Functions of each lane. docs/accuracy.md has their bounds and their measured errors.
//!
//! All of them give NaN for NaN, and none uses an instruction whose result varies between
//! processors. `scripts/coefficients.py` derives the coefficients.

mod arithmetic;
mod exp;
mod gelu;
mod ln;
mod rectifiers;
mod sigmoid;
mod tanh;

pub use arithmetic::*;
pub use exp::Exp;
pub(crate) use exp::bounded_exp;
pub use gelu::{Gelu, GeluTanh};
pub use ln::Log;
pub use rectifiers::{Clip, Elu, LeakyRelu, Linear, Mish, Relu, Selu, Softplus};
pub use sigmoid::{Sigmoid, Silu};
pub use tanh::Tanh;

use crate::simd::Vector;

pub trait Unary: Copy {
    fn apply<V: Vector>(self, x: V) -> V;
}

pub trait Binary: Copy {
    fn apply<V: Vector>(self, a: V, b: V) -> V;
}

/// A function that can fold a vector.
pub trait Associative: Binary {
    const IDENTITY: f32;
}
