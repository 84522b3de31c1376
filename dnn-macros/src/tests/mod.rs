//! Tests that need the parser or the emitter, run in this process.

mod binding;
#[cfg(feature = "onnx")]
mod chains_beside_onnx;
mod syntax;

use std::rc::Rc;

use dnn_compiler::declaration::Definition;
use dnn_compiler::error::Error;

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
