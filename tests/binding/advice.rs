//! Where a file is refused, following the help gives the framework's numbers.

use dnn_runtime::network;

use crate::{assert_advised, assert_is};

#[test]
fn following_the_help_on_widths() {
    assert_advised("no_chain", "<3 => tanh 4 => tanh 4 => linear 2>");
    for refusal in ["wrong_width", "too_few_layers", "too_many_layers"] {
        assert_advised(refusal, "3 => 4 => 4 => 2");
    }
    assert_is("plain", plain!("tests/fixtures/binding/plain.safetensors"));
}

#[test]
fn following_the_help_on_order() {
    follow!("order_unknown", "deep", [3 => tanh 4 => tanh 4 => tanh 4 => linear 2]
        = "tests/fixtures/binding/two_squares.safetensors",
        layers = ["stem", "mix", "extra", "head"]);
    follow!("order_tied_numbers", "square", [3 => tanh 3 => tanh 3 => linear 3]
        = "tests/fixtures/binding/square_tied_numbers.safetensors",
        layers = ["fc1", "fc01", "fc2"]);
    follow!(
        "numbers_backwards",
        "plain",
        "tests/fixtures/binding/numbers_backwards.safetensors",
        layers = ["fc3", "fc2", "fc1"]
    );
    follow!(
        "layers_misordered",
        "plain",
        "tests/fixtures/binding/shapes_decide.safetensors",
        layers = ["stem", "body", "head"]
    );
}

#[test]
fn following_the_help_on_layout() {
    follow!("layout_unknown", "square", [3 => tanh 3 => tanh 3 => linear 3]
        = "tests/fixtures/binding/square_unnamed.safetensors",
        layout = in_out);
    follow!(
        "layout_against_name",
        "plain",
        "tests/fixtures/binding/weight_in_out.safetensors",
        layout = in_out
    );
    follow!("layout_wrong", "plain", "tests/fixtures/binding/plain.safetensors", layout = out_in);
}

#[test]
fn following_the_help_on_what_is_left_over() {
    follow!(
        "left_over_tensor",
        "plain",
        "tests/fixtures/binding/log_std.safetensors",
        ignore = ["log_std"]
    );
    follow!(
        "left_over_model",
        "plain",
        "tests/fixtures/binding/critic.safetensors",
        ignore = ["critic.*"]
    );
    follow!(
        "several_models",
        "plain",
        "tests/fixtures/binding/ema.safetensors",
        ignore = ["ema.*"]
    );
    follow!(
        "several_models",
        "ema",
        "tests/fixtures/binding/ema.safetensors",
        ignore = ["model.*"]
    );
}

#[test]
fn following_the_help_on_listing_tensors() {
    follow!("norm_without_parameters", "bare_norm",
        [3 => linear 4 => batch_norm => tanh => linear 4 => layer_norm => linear 2]
        = "tests/fixtures/binding/bare_norm.safetensors",
        layers = ["0", "1", "3", (), "5"]);
    follow!("positional_missing_bias_before_norm", "norms",
        [3 => linear 4 => batch_norm(1e-5) => tanh => linear 4 => layer_norm(1e-5) => linear 2]
        = "tests/fixtures/binding/norms.npz",
        layers = [("arr_0", none), ("arr_1", "arr_2", "arr_3", "arr_4"), ("arr_5", "arr_6"),
            ("arr_7", "arr_8"), ("arr_9", "arr_10")]);

    assert_advised("unknown_names", r#"layers = [("weight", "bias"), ...]"#);
    let unknown = plain!(
        "tests/fixtures/binding/unknown_names.safetensors",
        layers = [("A1", "c1"), ("A2", "c2"), ("A3", "c3")]
    );
    assert_is("plain", unknown);
    follow!(
        "positional_biases_first",
        "plain",
        "tests/fixtures/binding/biases_first.npz",
        layers = [("arr_1", "arr_0"), ("arr_3", "arr_2"), ("arr_5", "arr_4")]
    );
}
