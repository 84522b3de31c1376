//! What generated code computes from the user's constants, while it is being compiled.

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

pub const fn all_finite(mut numbers: &[f32]) -> bool {
    while let [first, rest @ ..] = numbers
        && first.is_finite()
    {
        numbers = rest;
    }
    numbers.is_empty()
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
