//! Makes and copies values that may be too large for the stack.

use bytemuck::Pod;

use crate::kernel::Int16Weights;
use crate::layer::{CausalConv, Dense, LayerNorm, Recurrent, RmsNorm};

/// A layer, a network or a state before it is given its numbers.
pub trait Blank {
    /// All its numbers are zero.
    const BLANK: Self;

    /// As an assignment, which a debug build would take through the stack.
    fn copy_from(&mut self, other: &Self);
}

impl<T: Pod, const N: usize> Blank for [T; N] {
    const BLANK: Self = bytemuck::zeroed();

    #[inline]
    fn copy_from(&mut self, other: &Self) {
        self.copy_from_slice(other);
    }
}

impl Blank for Option<f32> {
    const BLANK: Self = None;

    #[inline]
    fn copy_from(&mut self, other: &Self) {
        *self = *other;
    }
}

/// The items of an `impl Blank` for a struct with these fields.
#[doc(hidden)]
#[macro_export]
macro_rules! __blank_fields {
    ($($field:ident)*) => {
        const BLANK: Self = Self { $($field: $crate::__private::Blank::BLANK),* };

        #[inline]
        fn copy_from(&mut self, __other: &Self) {
            $($crate::__private::Blank::copy_from(&mut self.$field, &__other.$field);)*
        }
    };
}

impl<W: Pod, const I: usize, const O: usize, const T: usize, const B: usize, const N: usize> Blank
    for Dense<W, I, O, T, B, N>
{
    __blank_fields!(bias weights);
}

impl<const COLUMNS: usize, const WEIGHTS: usize> Blank for Int16Weights<COLUMNS, WEIGHTS> {
    __blank_fields!(floats weights);
}

impl<const WIDTH: usize> Blank for LayerNorm<WIDTH> {
    __blank_fields!(weight bias);
}

impl<const WIDTH: usize> Blank for RmsNorm<WIDTH> {
    __blank_fields!(weight);
}

impl<const GATES: usize, Input: Blank, Hidden: Blank> Blank for Recurrent<GATES, Input, Hidden> {
    __blank_fields!(input hidden);
}

impl<const TAPS: usize, Input: Blank> Blank for CausalConv<TAPS, Input> {
    __blank_fields!(input);
}
