//! ONNX models through the macro and the kernels, against the numbers beside each fixture.

use dnn_numerics::assert_examples;
use dnn_runtime::__private::Program;
use dnn_runtime::network;

fn assert_matches<N: Program<I, O>, const I: usize, const O: usize>(network: &N, fixture: &str) {
    assert_examples(network, &format!("tests/fixtures/onnx/{fixture}.txt"), 2e-6);
}

#[test]
fn activations() {
    network! { struct Net = "tests/fixtures/onnx/activations.onnx"; }
    assert_matches(&Net, "activations");
}

#[test]
fn arithmetic() {
    network! { struct Net = "tests/fixtures/onnx/arithmetic.onnx"; }
    assert_matches(&Net, "arithmetic");
}

#[test]
fn layers() {
    network! { struct Net = "tests/fixtures/onnx/layers.onnx"; }
    assert_matches(&Net, "layers");
}

#[test]
fn movement() {
    network! { struct Net = "tests/fixtures/onnx/movement.onnx"; }
    assert_matches(&Net, "movement");
}

#[test]
fn pipelines() {
    network! { struct Net = "tests/fixtures/onnx/pipelines.onnx"; }
    assert_matches(&Net, "pipelines");
}

#[test]
fn layers_on_tokens_count_their_biases() {
    network! { struct Net = "tests/fixtures/onnx/tokens.onnx"; }
    assert_matches(&Net, "tokens");
    assert_eq!(Net::PARAMS, (2 + 1) * 4 + (3 + 1) * 5);
}

#[test]
fn a_column_filter_between_two_stencils_finds_its_margins() {
    network! { struct Net = "tests/fixtures/onnx/factored.onnx"; }
    assert_matches(&Net, "factored");
}

#[test]
fn loops() {
    network! { struct Net = "tests/fixtures/onnx/loops.onnx"; }
    assert_matches(&Net, "loops");
}

#[test]
fn an_image_model_shows_its_layers() {
    network! { struct Net = "tests/fixtures/onnx/exported/image_legacy.onnx"; }
    assert_matches(&Net, "exported/image");
    let text = Net.to_string();
    let lines: Vec<&str> = text.lines().collect();
    let expected = [
        "layer                                              inputs                     outputs         parameters  name",
        "conv(kernel = [3, 3], stride = [2, 2]) clip(0, 6)  [1, 2, 8, 8]               [1, 4, 4, 4]            76  stem.0",
    ];
    assert_eq!(lines[..2], expected);
    assert_eq!(lines[15..17], ["input: x [1, 2, 8, 8]", "output: y [1, 3]"]);
    assert_eq!(Net::PARAMS, 225);
}

#[test]
fn opset_29() {
    network! { struct Net = "tests/fixtures/onnx/opset_29.onnx"; }
    assert_matches(&Net, "opset_29");
}

#[test]
fn masks_flat_rows_and_empty_parts() {
    network! { struct Net = "tests/fixtures/onnx/pitfalls.onnx"; }
    assert_matches(&Net, "pitfalls");
}

#[test]
fn f16_storage_keeps_the_digits_of_scaled_and_of_tiny_weights() {
    network! { struct Net = "tests/fixtures/onnx/halves.onnx", storage = f16; }
    assert_matches(&Net, "halves");

    // The trace shows the trainer's sums, and not those of the enlarged weights.
    let x = [0.3, -1.7, 2.5, -0.05, 1.1, -3.2];
    assert_eq!(Net.trace(&x).z3[1].abs() * (1 << 26) as f32, Net.forward(&x)[7]);
}

#[test]
fn f16_storage_keeps_the_tiny_weights_of_a_channel_and_of_a_depthwise_filter() {
    network! { struct Net = "tests/fixtures/onnx/tiny_filters.onnx", storage = f16; }
    assert_matches(&Net, "tiny_filters");
}

network! {
    /// Its first output is random, and its weights are in a side file.
    struct Agent = "tests/fixtures/onnx/agent.onnx",
        outputs = ["action", 2, "probs"],
        check = "tests/fixtures/onnx/agent.npz";

    struct Reordered = "tests/fixtures/onnx/agent.onnx", outputs = [3, "action"];
}

#[test]
fn chosen_outputs_of_several_inputs() {
    assert_matches(&Agent, "agent");
}

#[test]
fn ports_have_names_and_follow_the_chosen_order() {
    let obs = [-2.5, 0.0, 0.8, 3.5];
    let x = [-2.5, 0.0, 0.8, 3.5, 2.0];
    let AgentOutputs { action, state_value_0, probs } =
        Agent.forward_named(&AgentInputs { obs, last_action: [2.0] });
    assert_eq!([&action[..], &state_value_0, &probs].concat(), Agent.forward(&x));
    assert_eq!([&probs[..], &action].concat(), Reordered.forward(&x));
}

#[test]
fn an_integer_input_loses_its_fraction() {
    assert_eq!(
        Agent.forward(&[1.0, 1.0, 1.0, 1.0, 2.9]),
        Agent.forward(&[1.0, 1.0, 1.0, 1.0, 2.0])
    );
}

#[test]
fn quantized_layers() {
    network! { struct Net = "tests/fixtures/onnx/quantized.onnx"; }
    assert_matches(&Net, "quantized");
}

#[test]
fn ends_that_are_bytes_stand_for_real_numbers() {
    network! { struct Net = "tests/fixtures/onnx/integer_ends.onnx"; }
    assert_matches(&Net, "integer_ends");
    assert_eq!((Net::INPUT_SCALE, Net::INPUT_ZERO_POINT), (0.5, 100u8));
    assert_eq!((Net::OUTPUT_SCALE, Net::OUTPUT_ZERO_POINT), (0.75, -7i8));
    let integers = Net.forward_quantized(&[0, 90, 100, 101, 140, 255]);
    let reals = Net.forward(&[-50.0, -5.0, 0.0, 0.5, 20.0, 77.5]);
    assert_eq!(integers.map(|y| (f32::from(y) + 7.0) * 0.75), reals);
}
