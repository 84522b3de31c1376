//! Files from the real frameworks give those frameworks' outputs.

use dnn_runtime::{Network, network};

macro_rules! rows {
    ($name:literal) => {
        parse(include_str!(concat!("fixtures/formats/", $name, ".csv")))
    };
}

fn parse<const WIDTH: usize>(csv: &str) -> Vec<[f32; WIDTH]> {
    let row = |line: &str| line.split(',').map(|x| x.parse().unwrap()).collect::<Vec<_>>();
    csv.lines().map(|line| row(line).try_into().unwrap()).collect()
}

#[track_caller]
fn assert_outputs(network: impl Network<4, 3>, expected: Vec<[f32; 3]>) {
    assert_maps(network, rows!("inputs"), expected);
}

#[track_caller]
fn assert_maps<const I: usize, const O: usize>(
    network: impl Network<I, O>,
    inputs: Vec<[f32; I]>,
    expected: Vec<[f32; O]>,
) {
    assert_eq!(inputs.len(), expected.len());
    for (input, expected) in inputs.iter().zip(expected) {
        let found = network.forward(input);
        let close = |(a, b): (&f32, f32)| (a - b).abs() <= 1e-5 * b.abs().max(1.0);
        assert!(found.iter().zip(expected).all(close), "{found:?} is not {expected:?}");
    }
}

// The declarations of docs/python.md.
network! {
    struct Torch<4 => gelu 16 => linear 3> = "tests/fixtures/formats/torch.pt",
        check = "tests/fixtures/formats/torch_samples.npz";
    struct Sklearn<4 => standardize("mean", "std") => relu 16 => relu 8 => softmax 3>
        = "tests/fixtures/formats/sklearn.npz",
        check = "tests/fixtures/formats/sklearn_samples.npz";
    struct Keras = "tests/fixtures/formats/model.keras",
        check = "tests/fixtures/formats/keras_samples.npz";
    struct Flax<4 => gelu_tanh 16 => linear 3> = "tests/fixtures/formats/flax.npz",
        check = "tests/fixtures/formats/flax_samples.npz";
    struct Numpy<4 => tanh 8 => linear 3> = "tests/fixtures/formats/numpy.npz",
        check = "tests/fixtures/formats/numpy_samples.npz";
    struct Ppo<3 => standardize("mean", sqrt("var" + 1e-8)) => clip(-10.0, 10.0)
        => tanh 16 => tanh 16 => linear 1 => clip(-2.0, 2.0)> = "tests/fixtures/formats/ppo.pt",
        check = "tests/fixtures/formats/ppo_samples.npz";
    struct Sac<3 => standardize("mean", sqrt("var" + 1e-8)) => clip(-10.0, 10.0)
        => relu 16 => relu 16 => tanh 1 => scale(2.0)> = "tests/fixtures/formats/sac.pt",
        check = "tests/fixtures/formats/sac_samples.npz";
    struct Lstm<4 => lstm 16 => lstm 16 => linear 1> = "tests/fixtures/formats/lstm.pt",
        check = "tests/fixtures/formats/lstm_samples.npz";
}

#[test]
fn each_framework_gives_its_own_numbers() {
    assert_outputs(Torch, rows!("torch"));
    assert_outputs(Sklearn, rows!("sklearn"));
    assert_outputs(Keras, rows!("keras"));
    assert_outputs(Flax, rows!("flax"));
    assert_outputs(Numpy, rows!("numpy"));
    assert_maps(Ppo, rows!("observations"), rows!("ppo"));
    assert_maps(Sac, rows!("observations"), rows!("sac"));
}

#[test]
fn the_rows_of_a_streams_samples_are_its_steps() {
    let (inputs, expected): (_, Vec<[f32; 1]>) = (rows!("inputs"), rows!("lstm"));
    let mut found = vec![[0.0]; expected.len()];
    Lstm.run(&mut Lstm.state(), &inputs, &mut found);
    assert!(found.iter().zip(expected).all(|([a], [b])| (a - b).abs() <= 1e-5), "{found:?}");
}

/// One PyTorch model, from any of its files.
macro_rules! assert_variant {
    ($($source:tt)*) => {
        assert_outputs(network!(4 => tanh 5 => linear 3 = $($source)*), rows!("variants"))
    };
}

#[test]
fn every_float_type_is_read() {
    assert_variant!("tests/fixtures/formats/float16.safetensors");
    assert_variant!("tests/fixtures/formats/bfloat16.safetensors");
    assert_variant!("tests/fixtures/formats/float64.safetensors");
}

#[test]
fn any_file_name_works() {
    assert_variant!("tests/fixtures/formats/best model.pth.tar");
    assert_variant!("tests/fixtures/formats/LEGACY.PT");
    assert_variant!("tests/fixtures/formats/modèle");
}

#[test]
fn samples_may_be_images_in_any_format() {
    assert_variant!(
        "tests/fixtures/formats/float64.safetensors",
        check = "tests/fixtures/formats/samples.safetensors"
    );
    assert_variant!(
        "tests/fixtures/formats/float64.safetensors",
        check = "tests/fixtures/formats/samples.pt"
    );
}

#[test]
fn f16_storage_keeps_f16_weights_exactly() {
    assert_variant!(
        "tests/fixtures/formats/float16.safetensors",
        storage = f16,
        check = "tests/fixtures/formats/samples.pt",
        tolerance = 1e-6
    );
}

#[test]
fn weights_need_not_be_tensors() {
    let numpy = network!(2 => relu 3 => linear 1 = "tests/fixtures/files/numpy_bias.pt");
    let python = network!(2 => relu 3 => linear 1 = "tests/fixtures/files/python_bias.pt");
    let expected = [3.5 - 7.25 + 4.0 + 8.0];
    assert_eq!([numpy.forward(&[1.0; 2]), python.forward(&[1.0; 2])], [expected; 2]);
}

#[test]
fn a_path_may_hold_variables() {
    assert_variant!(
        concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/formats/float64.safetensors"),
        check = std::concat!(
            ::core::env!("CARGO_MANIFEST_DIR", "use cargo"),
            "/tests/",
            concat!["fixtures/formats/samples.pt"],
        )
    );
}

/// The numbers are those that `cksum` prints.
#[test]
fn display_identifies_the_model_and_its_side_file_but_not_their_folder() {
    let network = network!(
        concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/onnx/agent.onnx"),
        outputs = ["probs"]
    );
    let shown = network.to_string();
    let expected = "\ncksum: 180122615 767 agent.onnx\ncksum: 4093339202 256 agent.onnx.data";
    assert!(shown.ends_with(expected), "{shown}");
}

#[test]
fn subnormal_weights_become_zero() {
    let network = network!(2 => linear 1 = "tests/fixtures/check/extremes.npz");
    assert_eq!(network.forward(&[1e38, 0.0]), [0.0]);
    assert_eq!(network.forward(&[0.0, 1.0]), [1e5]);
}

#[test]
fn the_tolerance_that_the_help_gives_for_f16_passes() {
    let mut cases = include_str!("messages/samples.txt").split("=== ");
    let refusal = cases.find(|case| case.starts_with("rounded_to_f16\n")).unwrap();
    assert!(refusal.contains("`tolerance = 1e-3`"));
    network! {
        struct Rounded<2 => gelu 3 => linear 2> = "tests/fixtures/check/model.npz",
            storage = f16, check = "tests/fixtures/check/samples.npz", tolerance = 1e-3;
    }
    let exact = network!(2 => gelu 3 => linear 2 = "tests/fixtures/check/model.npz");
    assert_ne!(Rounded.forward(&[4.0, -4.0]), exact.forward(&[4.0, -4.0]));
}

#[test]
fn a_tflite_model_with_variables_is_a_stream() {
    network! {
        struct Lstm = "tests/fixtures/tflite/clipped.tflite",
            check = "tests/fixtures/tflite/clipped.npz";
    }
    let (mut state, window) = (Lstm.state(), [0.5; 40]);
    let first = Lstm.step(&mut state, &window);
    assert_ne!(Lstm.step(&mut state, &window), first);
    Lstm.reset(&mut state);
    assert_eq!(Lstm.step(&mut state, &window), first);
}

#[test]
fn a_resource_variable_is_a_state() {
    network! { struct TwiceTheTotal = "tests/fixtures/tflite/variable.tflite"; }
    let mut state = TwiceTheTotal.state();
    let outputs = [[1.0, -2.0], [0.5, 4.0]].map(|x| TwiceTheTotal.step(&mut state, &x));
    assert_eq!(outputs, [[2.0, -4.0], [3.0, 4.0]]);
}
