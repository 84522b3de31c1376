//! Tests that need the parser or the emitter, run in this process.

mod binding;
#[cfg(feature = "onnx")]
mod chains_beside_onnx;
mod syntax;
