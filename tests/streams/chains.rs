//! Chains on the frameworks' own files give the frameworks' outputs.

use dnn_runtime::{Stream, network};

/// The numbers on one line of the file that tests/fixtures/temporal/generate.py wrote.
pub fn recorded(name: &str) -> Vec<f32> {
    let lines = include_str!("../fixtures/temporal/outputs.txt").lines();
    let mut lines = lines.filter_map(|line| line.split_once(' '));
    let (_, numbers) = lines.find(|line| line.0 == name).expect("the name has a line");
    numbers.split(' ').map(|number| number.parse().unwrap()).collect()
}

/// The outputs of all steps on the recorded inputs.
pub fn outputs<const OUTPUTS: usize>(stream: &impl Stream<3, OUTPUTS>) -> Vec<f32> {
    let (inputs, mut state) = (recorded("inputs"), stream.state());
    inputs.as_chunks().0.iter().flat_map(|input| stream.step(&mut state, input)).collect()
}

#[track_caller]
pub fn assert_matches<const OUTPUTS: usize>(name: &str, stream: &impl Stream<3, OUTPUTS>) {
    let (found, expected) = (outputs(stream), recorded(name));
    assert_eq!(found.len(), expected.len());
    for (index, (found, expected)) in found.iter().zip(expected).enumerate() {
        let step = index / OUTPUTS;
        assert!((found - expected).abs() < 1e-5, "step {step}: {found} instead of {expected}");
    }
}

#[test]
fn pytorchs_layers() {
    network! {
        struct Lstm<3 => lstm 5 => lstm 5 => linear 2> = "tests/fixtures/temporal/torch_lstm.safetensors";
        struct NoBias<3 => gru 3> = "tests/fixtures/temporal/torch_no_bias.safetensors";
        struct Rnn<3 => rnn 4 => rnn(relu) 2> = "tests/fixtures/temporal/torch_rnn.safetensors";
    }
    assert_matches("torch_lstm", &Lstm);
    assert_matches("torch_no_bias", &NoBias);
    assert_matches("torch_rnn", &Rnn);
    assert_eq!((Lstm::PARAMS, NoBias::PARAMS), (200 + 240 + 12, 54));
}

#[test]
fn pytorchs_cells() {
    let cells =
        network!(3 => lstm 4 => gru 5 => rnn 2 = "tests/fixtures/temporal/torch_cells.safetensors");
    assert_matches("torch_cells", &cells);
}

#[test]
fn pytorchs_convolutions_with_weight_norm() {
    network! {
        struct Tcn<3
            => causal_conv(3) 4 => tanh
            => residual(causal_conv(2, dilation = 5) 4 => relu)
            => causal_conv(1) 2> = "tests/fixtures/temporal/torch_tcn.safetensors";
    }
    assert_matches("torch_tcn", &Tcn);
}

#[test]
fn one_gru_by_its_names_by_a_list_and_by_layers() {
    const CELLS: usize = 18;
    network! {
        struct Named<3 => gru CELLS => linear 2> = "tests/fixtures/temporal/torch_gru.safetensors",
            check = "tests/fixtures/temporal/samples.npz";
        struct Numbered<3 => gru 18 => linear 2> = "tests/fixtures/temporal/torch_list.npz";
        struct Listed<3 => gru 18 => linear 2> = "tests/fixtures/temporal/torch_list.npz",
            layers = [("arr_0", "arr_1", "arr_2", "arr_3"), ("arr_4", "arr_5")];
    }
    assert_matches("torch_gru", &Named);
    assert_matches("torch_gru", &Numbered);
    assert_matches("torch_gru", &Listed);
}

#[test]
fn keras_by_a_list_and_by_its_names() {
    macro_rules! every_layer {
        ($path:literal) => {
            network!(3
                => causal_conv(2, dilation = 3) 4 => relu => lstm 5 => layer_norm(1e-3)
                => gru 6 => gru 3 => rnn 4 => linear 2 = $path)
        };
    }
    assert_matches("keras", &every_layer!("tests/fixtures/temporal/keras.npz"));
    assert_matches("keras", &every_layer!("tests/fixtures/temporal/keras_named.npz"));
}

#[test]
fn samples_settle_a_keras_gru_without_biases() {
    network! {
        struct Gru<3 => gru 2> = "tests/fixtures/temporal/keras_no_bias.npz",
            check = "tests/fixtures/temporal/keras_no_bias_samples.npz";
    }
    assert_matches("keras_no_bias", &Gru);
}

#[test]
fn flaxs_cells() {
    network! {
        struct Linen<3 => causal_conv(3, dilation = 2) 4 => lstm 5 => lstm 6 => gru 7 => rnn 2>
            = "tests/fixtures/temporal/linen.npz";
        struct Nnx<3 => lstm 4 => lstm 4 => gru 4 => rnn 2> = "tests/fixtures/temporal/nnx.npz";
    }
    assert_matches("linen", &Linen);
    assert_matches("nnx", &Nnx);
}

#[test]
fn keras_cells_with_relu() {
    let cells =
        network!(3 => lstm(relu) 8 => gru(relu) 6 = "tests/fixtures/temporal/keras_relu.npz");
    assert_matches("keras_relu", &cells);
}

#[test]
fn haikus_gru_by_its_names_and_by_layers() {
    network! {
        struct Named<3 => gru 4> = "tests/fixtures/temporal/haiku.npz";
        struct Listed<3 => gru 4> = "tests/fixtures/temporal/haiku.npz",
            layers = [("gru/w_i", "gru/w_h", "gru/b")];
    }
    assert_matches("haiku", &Named);
    assert_matches("haiku", &Listed);
}

#[test]
fn equinoxs_cells() {
    let cells = network!(3 => lstm 4 => gru 2 = "tests/fixtures/temporal/equinox.npz");
    assert_matches("equinox", &cells);
}

#[test]
fn a_layer_that_is_listed_twice_shares_its_weights_but_not_its_state() {
    network! {
        struct Once<3 => gru 3> = "tests/fixtures/temporal/torch_no_bias.safetensors";
        struct Twice<3 => gru 3 => gru 3> = "tests/fixtures/temporal/torch_no_bias.safetensors",
            layers = ["gru", "gru"];
    }
    let mut expected = outputs(&Once);
    Once.run(&mut Once.state(), outputs(&Once).as_chunks().0, expected.as_chunks_mut().0);
    assert_eq!(outputs(&Twice), expected);
    assert_eq!(Twice::PARAMS, Once::PARAMS);
}

#[test]
fn matrices_may_be_stored_in_f16() {
    network! {
        struct Rounded<3 => gru 18 => linear 2> = "tests/fixtures/temporal/torch_gru.safetensors",
            storage = f16, check = "tests/fixtures/temporal/samples.npz", tolerance = 1e-2;
    }
    let differences = outputs(&Rounded).into_iter().zip(recorded("torch_gru")).map(|(a, b)| a - b);
    let largest = differences.map(f32::abs).max_by(f32::total_cmp).unwrap();
    assert!((1e-5..1e-2).contains(&largest), "{largest}");
}
