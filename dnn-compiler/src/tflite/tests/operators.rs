use super::{fixture, located, lower, only};
use crate::declaration::{ForInput, Options};
use crate::describe;
use crate::graph::Storage;
use crate::graph::{Network, Sequence};
use crate::optimize::optimize;
use crate::tensors::{self, StoredData};

/// The inputs of all calls, and each output with its numbers.
fn cases(name: &str) -> (Vec<f64>, Vec<(String, Vec<f64>)>) {
    let samples = tensors::read(name, &fixture(&format!("{name}.npz"))).unwrap().tensors;
    let numbers = |data| match data {
        StoredData::Float(numbers) => numbers.iter().map(|&number| f64::from(number)).collect(),
        other => panic!("{other:?}"),
    };
    let mut cases = Vec::from_iter(samples.into_iter().map(|case| (case.name, numbers(case.data))));
    let inputs = cases.iter().position(|(name, _)| name == "inputs").unwrap();
    (cases.remove(inputs).1, cases)
}

/// The outputs of consecutive calls.
fn run(network: &Network, inputs: &[f64]) -> Vec<f64> {
    let mut calls = Sequence::from_rest(network);
    inputs.chunks(network.inputs()).flat_map(|row| calls.step(row).unwrap()).collect()
}

fn is_close(actual: &[f64], expected: &[f64]) -> bool {
    let close = |(a, e): (&f64, &f64)| (a - e).abs() <= 1e-5 * e.abs().max(1.0);
    actual.len() == expected.len() && actual.iter().zip(expected).all(close)
}

fn assert_matches(name: &str) {
    assert_matches_with(name, only);
}

/// Compares each output, imported alone and then optimized too, with the interpreter's.
fn assert_matches_with(name: &str, options: impl Fn(&str) -> Options) {
    let ((inputs, cases), model) = (cases(name), fixture(&format!("{name}.tflite")));
    let failure = |(case, expected): &(String, Vec<f64>)| {
        let network = match lower(&model, &options(case)) {
            Ok(import) => import.network,
            Err(error) => return Some(format!("{case}: {error}")),
        };
        let results = [run(&network, &inputs), run(&optimize(network, Storage::F32), &inputs)];
        let wrong = results.iter().find(|actual| !is_close(actual, expected))?;
        Some(format!("{case}: {wrong:.5?} is not {expected:.5?}"))
    };
    let failures = Vec::from_iter(cases.iter().filter_map(failure));
    assert!(!cases.is_empty() && failures.is_empty(), "{name}:\n{}", failures.join("\n"));
}

#[test]
fn each_operator_matches_the_interpreter() {
    ["elementwise", "axes", "images"].into_iter().for_each(assert_matches);
}

#[test]
fn a_fixed_batch_may_be_written_into_constants() {
    ["axes_fixed", "images_fixed"].into_iter().for_each(assert_matches);
}

#[test]
fn what_other_converters_write_matches() {
    // Its first axis is no batch.
    let whole =
        || located(vec![ForInput { name: located("x".into()), given: located(vec![3, 1, 4]) }]);
    assert_matches_with("assembled", |case| Options { shapes: Some(whole()), ..only(case) });
}

#[test]
fn keras_models_match() {
    ["sensor", "float16", "offsets", "causal", "attention"].into_iter().for_each(assert_matches);
}

#[test]
fn recurrent_layers_are_loops() {
    ["recurrent", "loops", "loops_of_three", "updates", "recast"]
        .into_iter()
        .for_each(assert_matches);
}

#[test]
fn loops_over_an_open_batch_write_lists() {
    ["lists", "lists_of_keras_2"].into_iter().for_each(assert_matches);
}

#[test]
fn a_fused_lstm_keeps_its_state_between_calls() {
    ["fused", "clipped"].into_iter().for_each(assert_matches);
}

#[test]
fn time_makes_a_stream_of_a_window() {
    // Only a fused LSTM carries anything from one of the interpreter's calls to the next.
    for (name, output, calls) in
        [("causal", "y", 1), ("loops", "gru", 1), ("clipped", "outputs", 3)]
    {
        let options = Options { time: Some(located(1)), ..only(output) };
        let network = lower(&fixture(&format!("{name}.tflite")), &options).unwrap().network;
        let (inputs, cases) = cases(name);
        let part = |all: &[f64]| all[..all.len() / 3 * calls].to_vec();
        assert!(network.inputs() < inputs.len() / 3, "{name}");
        assert!(is_close(&run(&network, &part(&inputs)), &part(&cases[0].1)), "{name}");
    }
}

#[test]
fn the_last_step_of_a_window_is_the_present() {
    for name in ["recurrent", "lists", "lists_of_keras_2"] {
        let options = Options { time: Some(located(1)), ..only("lstm") };
        let network = lower(&fixture(&format!("{name}.tflite")), &options).unwrap().network;
        let (inputs, cases) = cases(name);
        let (_, expected) = cases.iter().find(|(name, _)| name == "lstm").unwrap();
        let steps = run(&network, &inputs[..inputs.len() / 3]);
        assert!(is_close(&steps[steps.len() - 3..], &expected[..3]), "{name}: {steps:?}");
    }
}

#[test]
fn layers_have_their_authors_names() {
    let rows = |name: &str| {
        let import = lower(&fixture(name), &Options::default()).unwrap();
        let layers = describe::layers(&import.network, import.modules).into_iter();
        Vec::from_iter(layers.map(|layer| format!("{}: {}", layer.name, layer.layer)))
    };
    let expected = [
        "conv1d_4: pad",
        "conv1d_4: conv(kernel = [1, 3]) relu",
        "conv1d_5: pad",
        "conv1d_5: conv(kernel = [2], dilation = [2])",
        "dense_5: linear",
    ];
    assert_eq!(rows("causal.tflite"), expected);
}

#[test]
fn ends_have_the_names_of_the_signature() {
    let import = lower(&fixture("axes.tflite"), &only("mean")).unwrap();
    let mut inputs = Vec::from_iter(import.inputs.iter().map(|port| &*port.name));
    inputs.sort_unstable();
    assert_eq!((inputs, &*import.outputs[0].name), (vec!["ids", "x"], "mean"));
}
