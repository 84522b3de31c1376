//! Compiles small neural networks into heap-free SIMD Rust. Start at [`network!`].

#![no_std]

#[cfg(feature = "alloc")]
extern crate alloc;

mod argmax;
mod bounds;
#[cfg(feature = "alloc")]
mod boxed;
#[doc(hidden)]
mod fields;
#[doc(hidden)]
mod kernel;
#[doc(hidden)]
mod layer;
#[doc(hidden)]
mod math;
mod network;
mod params;
#[doc(hidden)]
mod run;
#[doc(hidden)]
mod simd;
#[doc(hidden)]
mod table;

#[doc(hidden)]
#[path = "private.rs"]
pub mod __private;

pub use argmax::argmax;
pub use network::Network;
pub use params::{Layout, ParamsError};
pub use simd::instruction_set;

/// Compiles a network.
#[macro_export]
macro_rules! network {
    // A procedural macro has no `$crate`, which a renamed dependency needs.
    ($($declarations:tt)*) => {
        $crate::__private::network! { $crate $($declarations)* }
    };
}
