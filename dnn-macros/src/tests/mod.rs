//! Tests that need the parser or the emitter, run in this process.

#[cfg(all(feature = "json", feature = "npz", feature = "pytorch"))]
mod archives;
mod binding;
#[cfg(feature = "onnx")]
mod chains_beside_onnx;
#[cfg(all(feature = "npz", feature = "onnx"))]
mod expansions;
#[cfg(all(feature = "keras", feature = "npz"))]
mod keras_weights;
#[cfg(all(
    feature = "json",
    feature = "keras",
    feature = "npz",
    feature = "onnx",
    feature = "pytorch",
    feature = "safetensors",
    feature = "tflite"
))]
mod messages;
mod syntax;

use std::rc::Rc;

use dnn_compiler::declaration::Definition;
use dnn_compiler::error::Error;

/// A file in the workspace's tests/.
#[cfg(all(feature = "npz", feature = "onnx"))]
fn data(name: &str) -> std::path::PathBuf {
    [env!("CARGO_MANIFEST_DIR"), "../tests", name].iter().collect()
}

/// The first declaration in `text`.
fn definition(text: &str) -> Result<Definition, Error> {
    crate::syntax::parse(text.parse().unwrap(), &Rc::default()).remove(0)?.definition
}

#[test]
#[should_panic(expected = "after lowering, %1 does not fit its operands")]
fn the_verifier_runs_in_these_tests() {
    use dnn_compiler::testing::{network, optimize};

    optimize(network(2, |x| x.gather([2])));
}
