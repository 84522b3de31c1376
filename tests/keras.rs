//! Keras files through the macro and the kernels, against Keras's own outputs.

use dnn_runtime::network;
use serde_json::Value;

/// The rows of `inputs` or of `outputs` that were recorded for a file.
fn rows<const WIDTH: usize>(folder: &str, file: &str, key: &str) -> Vec<[f32; WIDTH]> {
    let text =
        std::fs::read_to_string(format!("tests/fixtures/keras/{folder}/cases.json")).unwrap();
    let cases: Vec<Value> = serde_json::from_str(&text).unwrap();
    let case = cases.iter().find(|case| case["file"] == file).unwrap();
    let rows: Vec<Vec<f32>> = serde_json::from_value(case[key].clone()).unwrap();
    rows.into_iter().map(|row| row.try_into().unwrap()).collect()
}

#[track_caller]
fn assert_matches<const I: usize, const O: usize>(
    (folder, file): (&str, &str),
    mut run: impl FnMut(&[f32; I]) -> [f32; O],
) {
    for (x, expected) in rows(folder, file, "inputs").iter().zip(rows::<O>(folder, file, "outputs"))
    {
        let found = run(x);
        let agree = found.iter().zip(expected).all(|(a, b)| (a - b).abs() < 2e-6);
        assert!(agree, "{found:?} is not {expected:?}");
    }
}

#[test]
fn a_model_runs_and_shows_its_layers() {
    network! { struct Net = "tests/fixtures/keras/keras_3/classifier.keras"; }
    assert_matches(("keras_3", "classifier.keras"), |x| Net.forward(x));
    let table = Net.to_string();
    let row = |name| table.lines().find(|row| row.ends_with(name)).unwrap().split_whitespace();
    assert_eq!(Vec::from_iter(row("memory")).join(" "), "gru [1, 3, 4] [1, 3] 81 memory");
    assert_eq!(row("norm").next(), Some("batch_normalization"));
    // As `model.summary()` counts them.
    assert_eq!(Net::PARAMS, 28 + 16 + 81 + 8);
}

#[test]
fn a_stateful_model_is_a_stream() {
    network! { struct Net = "tests/fixtures/keras/keras_2/stateful.h5"; }
    let mut state = Net.state();
    assert_matches(("keras_2", "stateful.h5"), |x| Net.step(&mut state, x));
}
