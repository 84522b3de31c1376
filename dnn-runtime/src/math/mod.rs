//! Functions of each lane. docs/accuracy.md has their bounds and their measured errors.
//!
//! No lane depends on another, and no function uses an instruction whose result varies between
//! processors. Each function of one value gives NaN for NaN.
//! `scripts/coefficients.py` derives the coefficients.

mod arithmetic;
mod atan;
mod erf;
mod exp;
mod gates;
mod gelu;
mod ln;
mod pow;
mod product;
mod rectifiers;
mod sigmoid;
mod sin_cos;
mod tanh;

pub use arithmetic::*;
pub use atan::*;
pub use erf::*;
pub(crate) use exp::bounded_exp;
pub use exp::{BoundedExp, Exp};
pub use gates::*;
pub use gelu::*;
pub use ln::*;
pub use pow::*;
pub use rectifiers::*;
pub use sigmoid::*;
pub use sin_cos::*;
pub use tanh::*;

use crate::kernel::MapInPlace;
use crate::simd::Vector;
use crate::unroll::short_loop;

/// Adding this rounds to a whole number, and leaves that number in the lowest bits.
const ROUNDER: f32 = 1.5 * (1 << 23) as f32;

pub trait Unary: Copy + MapInPlace {
    fn apply<V: Vector>(self, x: V) -> V;

    /// The same for several vectors. A long function takes them through it stage by stage, since a
    /// processor looks too few instructions ahead to overlap whole ones.
    #[cfg_attr(optimized, inline(always))]
    fn apply_to_all<V: Vector, const N: usize>(self, mut all: [V; N]) -> [V; N] {
        short_loop!(at < N => all[at] = self.apply(all[at]));
        all
    }
}

pub trait Binary: Copy {
    fn apply<V: Vector>(self, a: V, b: V) -> V;
}

/// A function that can fold a vector.
pub trait Associative: Binary {
    const IDENTITY: f32;
}
