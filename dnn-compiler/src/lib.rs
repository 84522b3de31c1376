//! The compiler behind `dnn_runtime::network!`. Depend on `dnn-runtime`, not on this crate.
//!
//! [`compile()`] takes a [`declaration`] and gives a [`model`], from which code can be written
//! without any further decision. docs/architecture.md follows a network through the modules.

#![expect(missing_docs, reason = "only our crates of the same release use these items")]
// Only the front ends together use all of the builder's operations.
#![cfg_attr(
    not(all(feature = "onnx", feature = "json", feature = "pytorch", feature = "tflite")),
    allow(dead_code)
)]

#[cfg(feature = "json")]
mod audio;
pub mod bind;
mod builder;
pub mod chain;
mod check;
mod compile;
pub mod constants;
pub mod declaration;
pub mod derivative;
#[cfg(feature = "import")]
mod describe;
pub mod error;
pub mod files;
pub mod graph;
mod grid;
#[cfg(feature = "import")]
mod import;
pub mod integer_ends;
#[cfg(feature = "json")]
mod json;
#[cfg(feature = "keras")]
mod keras;
pub mod limits;
pub mod load;
pub mod model;
mod numbers;
#[cfg(feature = "onnx")]
mod onnx;
mod optimize;
pub mod pack;
pub mod schedule;
pub mod storage;
pub mod table;
pub mod tensors;
#[cfg(any(test, feature = "testing"))]
pub mod testing;
pub mod text;
#[cfg(feature = "tflite")]
mod tflite;
pub mod trace;

pub use compile::compile;
#[cfg(feature = "onnx")]
pub use compile::whole::import_onnx;
pub use dnn_layout as layout;
