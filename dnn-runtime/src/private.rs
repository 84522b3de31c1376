//! The one door through which generated code reaches the runtime. It is no public interface.

#[cfg(feature = "alloc")]
pub use alloc::boxed::Box;
pub use core::primitive::{f32, usize};

pub use bytemuck::must_cast;
pub use dnn_layout::Shape;
pub use dnn_macros::network;

#[cfg(feature = "alloc")]
pub use crate::boxed::boxed;
pub use crate::fields::{Blank, flatten};
pub use crate::kernel::*;
pub use crate::layer::{Dense, LayerNorm, RmsNorm};
pub use crate::math::*;
pub use crate::misuse::{HasWeights, TypeWithoutWeights};
pub use crate::params::{assert_finite, check_params};
#[cfg(feature = "rayon")]
pub use crate::run::par_forward_batch;
pub use crate::run::{Program, Trace, forward, forward_batch, forward_columns, trace};
pub use crate::simd::{Best, Half, Isa, Task, Vector, on_every_isa};
pub use crate::table::{Row, write_table};
pub use crate::{
    __apart as apart, __if_alloc as if_alloc, __if_rayon as if_rayon, __statement as statement,
};

/// Copies one input of `forward_named` to its place among all.
#[inline(always)]
pub fn write_port(all: &mut [f32], start: usize, port: &[f32]) {
    all[start..][..port.len()].copy_from_slice(port);
}

/// One output of `forward_named`.
#[inline(always)]
pub fn read_port<const N: usize>(all: &[f32], start: usize) -> [f32; N] {
    core::array::from_fn(|index| all[start + index])
}

/// The room for a value in the largest of some widths, padded to whole vectors.
pub const fn room(widths: &[usize]) -> usize {
    let (mut index, mut widest) = (0, 0);
    while index < widths.len() {
        widest = if widths[index] > widest { widths[index] } else { widest };
        index += 1;
    }
    widest.next_multiple_of(dnn_layout::LINE)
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

// Generated code cannot test this crate's features itself.

#[cfg(feature = "alloc")]
#[doc(hidden)]
#[macro_export]
macro_rules! __if_alloc { ($($item:tt)*) => { $($item)* }; }

#[cfg(not(feature = "alloc"))]
#[doc(hidden)]
#[macro_export]
macro_rules! __if_alloc {
    ($($item:tt)*) => {};
}

#[cfg(feature = "rayon")]
#[doc(hidden)]
#[macro_export]
macro_rules! __if_rayon { ($($item:tt)*) => { $($item)* }; }

#[cfg(not(feature = "rayon"))]
#[doc(hidden)]
#[macro_export]
macro_rules! __if_rayon {
    ($($item:tt)*) => {};
}

/// Runs statements as a function of their own.
#[doc(hidden)]
#[macro_export]
macro_rules! __apart {
    ($mode:ident, $statements:block) => {
        $crate::__private::Isa::call(
            $crate::__private::Mode::isa($mode),
            #[inline(always)]
            || $statements,
        )
    };
}

/// Runs one statement of a network.
///
/// A user's unoptimized crate may depend on an optimized runtime, whose kernels insist on being
/// inlined. Each statement then gets a stack frame of its own, or their sum would be megabytes.
#[cfg(optimized)]
#[doc(hidden)]
#[macro_export]
macro_rules! __statement {
    ($mode:ident, $statement:block) => {
        #[cfg(debug_assertions)]
        $crate::__apart!($mode, $statement);
        #[cfg(not(debug_assertions))]
        $statement;
    };
}

#[cfg(not(optimized))]
#[doc(hidden)]
#[macro_export]
macro_rules! __statement {
    ($mode:ident, $statement:block) => {
        $statement
    };
}
