//! The one door through which generated code reaches the runtime. It is no public interface.

#[cfg(feature = "alloc")]
pub use alloc::boxed::Box;
pub use core::primitive::{bool, f32, i8, i32, u8, u32, usize};
#[cfg(feature = "load")]
pub use std::path::Path;

pub use bytemuck::must_cast;
#[cfg(feature = "load")]
pub use dnn_compiler as compiler;
pub use dnn_layout::fixed_point::{Affine, Codomain, Multiplier};
pub use dnn_layout::integer::{Patches, Windows, Word, WordMatrix};
pub use dnn_layout::{DenseLayout, GateLayout, SPLIT_COLUMNS, Tuning, slot_len};
pub use dnn_macros::network;

#[cfg(feature = "alloc")]
pub use crate::boxed::{boxed, boxed_clone};
pub use crate::constants::*;
pub use crate::fields::{Blank, flatten, map_layer};
pub use crate::kernel::*;
pub use crate::layer::{CausalConv, Dense, LayerNorm, Recurrent, RmsNorm, Unbiased};
#[cfg(feature = "load")]
pub use crate::load::{Loadable, load};
pub use crate::math::*;
pub use crate::misuse::*;
pub use crate::params::{all_finite, assert_finite, check_params};
pub use crate::run::*;
#[cfg(feature = "serde")]
pub use crate::serde::*;
pub use crate::simd::{Best, Dispatch, Half, Isa, Task, Vector, Words, on_every_isa};
pub use crate::table::{Row, write_table};
pub use crate::{__blank_fields as blank_fields, __statement as statement};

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

#[doc(hidden)]
#[macro_export]
macro_rules! __keep { ($($item:tt)*) => { $($item)* }; }

#[doc(hidden)]
#[macro_export]
macro_rules! __discard {
    ($($item:tt)*) => {};
}

macro_rules! if_feature {
    ($($feature:literal: $name:ident,)*) => {$(
        #[cfg(feature = $feature)]
        pub use crate::__keep as $name;
        #[cfg(not(feature = $feature))]
        pub use crate::__discard as $name;
    )*};
}

if_feature! {
    "alloc": if_alloc,
    "rayon": if_rayon,
    "serde": if_serde,
}

// Nor can it test whether the target has vectors.
#[cfg(any(x86_simd, target_feature = "neon", target_feature = "simd128"))]
pub use crate::{__discard as unless_simd, __keep as if_simd};
#[cfg(not(any(x86_simd, target_feature = "neon", target_feature = "simd128")))]
pub use crate::{__discard as if_simd, __keep as unless_simd};

#[cfg(feature = "load")]
pub use crate::__keep as needs_load;
#[cfg(not(feature = "load"))]
pub use crate::__needs_load as needs_load;

#[doc(hidden)]
#[macro_export]
macro_rules! __needs_load {
    ($($item:tt)*) => {
        ::core::compile_error!("`like` needs the `load` feature, which is off\nhelp: run `cargo add dnn-runtime --features load`");
    };
}
