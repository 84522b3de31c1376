//! Captures and other JSON files, against the outputs of tests/fixtures/json/generate.py.

use dnn_numerics::assert_close;
use dnn_runtime::{Stream, network};

network! {
    struct WaveNet = "tests/fixtures/json/wavenet.nam";
    struct Container = "tests/fixtures/json/container.nam";
    struct Submodel = "tests/fixtures/json/container.nam", submodel = 0;
    struct Lstm = "tests/fixtures/json/lstm.nam";
    struct ConvNet = "tests/fixtures/json/convnet.nam";
    struct Convolutions = "tests/fixtures/json/convolutions.json";
    struct Grus = "tests/fixtures/json/grus.json";
    struct Aida = "tests/fixtures/json/aida.json";
    struct Pedal<1 => residual(lstm 4 => linear 1)> = "tests/fixtures/json/guitarml.json";
    struct Bare<1 => lstm 4 => linear 1> = "tests/fixtures/json/guitarml.json",
        ignore = ["model_data.skip"];
}

/// Each row of the file has a step's inputs and then its outputs.
fn assert_gives<const I: usize, const O: usize>(net: &impl Stream<I, O>, path: &str) {
    let (mut inputs, mut expected) = (Vec::new(), Vec::new());
    for line in std::fs::read_to_string(path).unwrap().lines() {
        let row: Vec<f64> = line.split(',').map(|number| number.parse().unwrap()).collect();
        inputs.push(std::array::from_fn(|index| row[index] as f32));
        expected.extend_from_slice(&row[I..]);
    }
    assert!(!inputs.is_empty(), "{path}");
    let mut outputs = vec![[0.0; O]; inputs.len()];
    net.run(&mut net.state(), &inputs, &mut outputs);
    assert_close(outputs.as_flattened(), &expected, 1e-5, path);
}

#[test]
fn captures_agree_with_pytorch() {
    assert_gives(&WaveNet, "tests/fixtures/json/wavenet.csv");
    assert_gives(&Container, "tests/fixtures/json/container.csv");
    assert_gives(&Submodel, "tests/fixtures/json/submodel.csv");
    assert_gives(&Lstm, "tests/fixtures/json/lstm.csv");
    assert_gives(&ConvNet, "tests/fixtures/json/convnet.csv");
}

#[test]
fn rtneural_models_agree_with_keras() {
    assert_gives(&Convolutions, "tests/fixtures/json/convolutions.csv");
    assert_gives(&Grus, "tests/fixtures/json/grus.csv");
    assert_gives(&Aida, "tests/fixtures/json/aida.csv");
}

#[test]
fn a_state_dict_agrees_with_pytorch() {
    assert_gives(&Pedal, "tests/fixtures/json/guitarml.csv");
    let ([whole], [bare]) =
        (Pedal.step(&mut Pedal.state(), &[0.5]), Bare.step(&mut Bare.state(), &[0.5]));
    assert_close(&[bare + 0.5], &[whole.into()], 1e-6, "the input, added in Rust");
}

#[test]
fn the_example_agrees_with_its_trainer() {
    network! { struct Amp = "examples/amp/amp.nam"; }
    assert_gives(&Amp, "examples/amp/pytorch_outputs.csv");
}

#[test]
fn rate_and_loudness_are_the_files_own() {
    assert_eq!((WaveNet.sample_rate(), WaveNet.loudness()), (Some(44_100.0), Some(-18.5)));
    assert_eq!((Submodel.sample_rate(), Submodel.loudness()), (Some(48_000.0), Some(-20.0)));
    assert_eq!(Container.loudness(), Some(-12.0));
    assert_eq!((Aida.sample_rate(), Aida.loudness()), (Some(48_000.0), None));
    assert_eq!((Lstm.sample_rate(), Grus.sample_rate()), (None, None));
}

#[test]
fn params_is_the_files_own_count() {
    let capture = include_str!("../fixtures/json/wavenet.nam");
    let capture: serde_json::Value = serde_json::from_str(capture).unwrap();
    assert_eq!(WaveNet::PARAMS, capture["weights"].as_array().unwrap().len());
    assert_eq!(Aida::PARAMS, (2 + 5 + 1) * 4 * 5 + 5 + 1);
}

#[test]
fn the_table_shows_the_authors_layers() {
    let steps = |table: String| -> Vec<String> {
        table.lines().skip(1).map(|row| row.split("  ").next().unwrap().into()).collect()
    };
    assert_eq!(steps(Aida.to_string())[..5], ["in_gain", "lstm", "linear", "in_skip", "out_gain"]);
    let wavenet = steps(WaveNet.to_string());
    assert_eq!(wavenet[..2], ["rechannel", "residual causal_conv(3) tanh"]);
    assert_eq!(
        wavenet[8..11],
        ["residual causal_conv(3, dilation = 5) tanh * sigmoid", "head", "head_scale"]
    );
}
