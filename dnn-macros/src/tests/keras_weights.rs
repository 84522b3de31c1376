//! The files of Keras's `save_weights`, bound to chains.

use dnn_compiler::compile;

use super::definition;

const DENSE: &str = "2 => tanh 2 => batch_norm(1e-3) => linear 2 => layer_norm(1e-3) => linear 2";
const MEMORY: &str = "2 => causal_conv(2) 3 => gru 2 => lstm 1";

/// The errors of a chain for this file. With `check`, Keras's own outputs must agree.
fn errors(chain: &str, file: &str, has_check: bool) -> String {
    let path = format!("../tests/fixtures/keras/{file}");
    let samples = path.trim_end_matches(".h5").trim_end_matches(".weights");
    let check = if has_check { format!(", check = \"{samples}.npz\"") } else { String::new() };
    let compiled =
        compile(&definition(&format!("struct Net<{chain}> = {path:?}{check};")).unwrap());
    compiled.err().map(|error| error.to_string()).unwrap_or_default()
}

#[test]
fn every_format_gives_keras_s_outputs() {
    for (chain, name) in [(DENSE, "dense"), (MEMORY, "memory")] {
        for file in ["keras_3/*.weights.h5", "keras_2/*.weights.h5", "keras_2/*.h5"] {
            assert_eq!(errors(chain, &file.replace('*', name), true), "", "{file}");
        }
    }
}

#[test]
fn only_a_sequential_or_functional_model_gives_an_order() {
    assert_eq!(errors(DENSE, "keras_3/dense.weights.h5", false), "");
    for file in ["keras_2/own.weights.h5", "keras_3/own.weights.h5"] {
        assert!(errors("2 => linear 2 => linear 2", file, false).contains("layers = ["), "{file}");
    }
}

#[test]
fn a_norm_s_only_parameter_must_be_placed() {
    let (chain, file) = ("2 => linear 2 => batch_norm(1e-3)", "keras_3/unscaled.weights.h5");
    let error = errors(chain, file, true);
    assert!(error.contains("no step uses 1 tensor") && error.contains("/0/0`"), "{error}");
}
