//! The one door through which generated code reaches the runtime. It is no public interface.

#[cfg(feature = "alloc")]
pub use alloc::boxed::Box;
pub use core::primitive::{bool, f32, u32, usize};

pub use bytemuck::must_cast;
pub use dnn_layout::{DenseLayout, GateLayout, Tuning, slot_len};
pub use dnn_macros::network;

#[cfg(feature = "alloc")]
pub use crate::boxed::boxed;
pub use crate::constants::*;
pub use crate::fields::{Blank, flatten};
pub use crate::kernel::*;
pub use crate::layer::{CausalConv, Dense, LayerNorm, Recurrent, RmsNorm};
pub use crate::math::*;
pub use crate::misuse::{HasNoMemory, HasWeights, TypeWithoutWeights};
pub use crate::params::{all_finite, assert_finite, check_params};
pub use crate::run::*;
pub use crate::simd::{Best, Half, Isa, Task, Vector, on_every_isa};
pub use crate::table::{Row, write_table};
pub use crate::{__if_alloc as if_alloc, __if_rayon as if_rayon, __statement as statement};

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

/// Runs one statement of a short network.
///
/// A user's unoptimized crate may depend on an optimized runtime, whose kernels insist on being
/// inlined. Each statement then gets a stack frame of its own, or their sum would be megabytes.
#[cfg(optimized)]
#[doc(hidden)]
#[macro_export]
macro_rules! __statement {
    ($($arguments:tt)*) => {
        #[cfg(debug_assertions)]
        $crate::__private::outlined($($arguments)*);
        #[cfg(not(debug_assertions))]
        $crate::__private::inlined($($arguments)*);
    };
}

#[cfg(not(optimized))]
#[doc(hidden)]
#[macro_export]
macro_rules! __statement {
    ($($arguments:tt)*) => {
        $crate::__private::inlined($($arguments)*);
    };
}
