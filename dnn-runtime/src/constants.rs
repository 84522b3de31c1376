//! What generated code computes from the user's constants, while it is being compiled.

use core::slice;

use bytemuck::{NoUninit, must_cast_slice};
use dnn_layout::slot_len;

/// The slot for a value of any of these widths.
pub const fn widest_slot(widths: &[usize]) -> usize {
    let (mut index, mut widest) = (0, 0);
    while index < widths.len() {
        widest = if widths[index] > widest { widths[index] } else { widest };
        index += 1;
    }
    slot_len(widest)
}

/// Unlike a chain of `+`, a list of any length stays within the compiler's recursion limits.
pub const fn sum(counts: &[usize]) -> usize {
    let (mut index, mut total) = (0, 0);
    while index < counts.len() {
        total += counts[index];
        index += 1;
    }
    total
}

/// What `scale` takes for `N` values.
#[diagnostic::on_unimplemented(
    message = "`scale` is applied to {N} values, but this constant is a `{Self}`",
    label = "expected an `f32` or an `[f32; {N}]`"
)]
pub trait Factor<const N: usize>: NoUninit {}

impl<const N: usize> Factor<N> for f32 {}
impl<const N: usize> Factor<N> for [f32; N] {}

/// One factor for each value. A `const fn` cannot call a trait's methods, so this tells a number
/// from an array by viewing either as a slice.
pub const fn factors<const N: usize, F: Factor<N>>(factor: F) -> [f32; N] {
    let numbers: &[f32] = must_cast_slice(slice::from_ref(&factor));
    match numbers.first_chunk() {
        Some(array) => *array,
        None => [numbers[0]; N],
    }
}

pub const fn none_zero(mut numbers: &[f32]) -> bool {
    while let [first, rest @ ..] = numbers
        && *first != 0.0
    {
        numbers = rest;
    }
    numbers.is_empty()
}

/// Whether there is one number in each range, which includes its bounds.
pub const fn all_within(mut numbers: &[f32], mut ranges: &[[f32; 2]]) -> bool {
    while let ([number, other_numbers @ ..], [[low, high], other_ranges @ ..]) = (numbers, ranges)
        && *number >= *low
        && *number <= *high
    {
        (numbers, ranges) = (other_numbers, other_ranges);
    }
    numbers.is_empty() && ranges.is_empty()
}
