//! Functions that are an instruction or two.

use super::{Associative, Binary, Unary};
use crate::simd::Vector;

macro_rules! functions {
    ($trait:ident: $($name:ident($($operand:ident),+) => $result:expr;)+) => {$(
        #[derive(Clone, Copy)]
        pub struct $name;

        impl $trait for $name {
            #[cfg_attr(optimized, inline(always))]
            fn apply<V: Vector>(self, $($operand: V),+) -> V {
                $result
            }
        }
    )+};
}

functions! {
    Unary:
    Neg(x) => -x;
    Abs(x) => x.abs();
    Sqrt(x) => x.sqrt();
    Floor(x) => x.floor();
    Ceil(x) => -(-x).floor();
    Round(x) => x.round_ties_even();
    Trunc(x) => x.trunc();
    // Some processors take a hundred times as long over a subnormal number.
    FlushSubnormal(x) => x.flush_subnormal();
}

functions! {
    Binary:
    Add(a, b) => a + b;
    Sub(a, b) => a - b;
    Mul(a, b) => a * b;
    Div(a, b) => a / b;
    Min(a, b) => V::select(b.equal(b), a.at_most(b), b);
    Max(a, b) => V::select(b.equal(b), a.at_least(b), b);
    // For when a NaN will show anyway.
    QuickMax(a, b) => a.at_least(b);
    Less(a, b) => truth(a.less(b), a);
    LessOrEqual(a, b) => truth(a.less_or_equal(b), a);
    Equal(a, b) => truth(a.equal(b), a);
}

impl Associative for Add {
    const IDENTITY: f32 = 0.0;
}

impl Associative for Mul {
    const IDENTITY: f32 = 1.0;
}

impl Associative for Min {
    const IDENTITY: f32 = f32::INFINITY;
}

impl Associative for Max {
    const IDENTITY: f32 = f32::NEG_INFINITY;
}

impl Associative for QuickMax {
    const IDENTITY: f32 = f32::NEG_INFINITY;
}

#[cfg_attr(optimized, inline(always))]
fn truth<V: Vector>(mask: V::Mask, like: V) -> V {
    V::select(mask, like.constant(1.0), like.constant(0.0))
}
