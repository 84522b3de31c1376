//! A naive reference for chains, and the comparisons that the numerical tests share.

pub mod activations;
mod compare;
mod derivatives;
mod entry_points;
mod examples;
pub mod extreme_weights;
pub mod lanewise;
mod memory;
mod reference;
mod report;
mod streams;
mod vectors;

pub use compare::{FUSED, Outcome, assert_close, assert_digest, compare, same_bits, uniform};
pub use derivatives::{derivatives, differentiate};
pub use entry_points::entry_points;
pub use examples::{assert_examples, assert_sequence, compare_examples};
pub use reference::Reference;
pub use report::report;
pub use streams::{compare_stream, stream_entry_points};
pub use vectors::{VectorCheck, on_every_vector};

/// Compares a chain with the reference through every entry point, on every instruction set.
/// Evaluates to an [`Outcome`].
#[macro_export]
macro_rules! compare {
    ($($chain:tt)*) => { $crate::with_chain!(compare: $($chain)*) };
}

/// As [`compare!`], for a chain with memory, whose sequence is cut into random blocks.
#[macro_export]
macro_rules! compare_stream {
    ($($chain:tt)*) => { $crate::with_chain!(compare_stream: $($chain)*) };
}

/// As [`compare!`], for a chain's derivatives.
#[macro_export]
macro_rules! differentiate {
    ($($chain:tt)*) => { $crate::with_chain!(differentiate: $($chain)*) };
}

/// Calls a comparison with a chain's text, and with a function that gives it parameters.
#[macro_export]
macro_rules! with_chain {
    ($compare:ident: $($chain:tt)*) => {{
        dnn_runtime::network! { struct Net<$($chain)*>; }
        $crate::$compare(stringify!($($chain)*), |params| {
            Net::boxed_from_params(dnn_runtime::Layout::OutIn, params).unwrap()
        })
    }};
}
