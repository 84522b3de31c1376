//! Weight files give their frameworks' numbers under every naming scheme, and where one is refused,
//! following the help does. tests/fixtures/binding/generate.py wrote the files and the numbers.

use dnn_numerics::assert_close;
use dnn_runtime::{Layout, Network, network};

const INPUTS: [[f32; 3]; 2] = [[0.5, -1.25, 2.0], [-2.0, 0.25, -0.5]];

/// Compares a network with the outputs that were recorded under the name `original`.
#[track_caller]
fn assert_is<const OUTPUTS: usize>(original: &str, network: impl Network<3, OUTPUTS>) {
    let mut lines = include_str!("../fixtures/binding/outputs.txt").lines();
    let line = lines.find_map(|line| line.strip_prefix(original)?.strip_prefix(' ')).unwrap();
    let expected: Vec<f64> = line.split(' ').map(|number| number.parse().unwrap()).collect();
    let outputs = INPUTS.map(|input| network.forward(&input));
    assert_close(outputs.as_flattened(), &expected, 1e-5, original);
}

/// Fails unless a help line of the refusal in tests/messages/binding.txt has this advice. A blank
/// in the help stands for any name.
#[track_caller]
fn assert_advised(refusal: &str, advice: &str) {
    let words = |text: &str| -> Vec<String> {
        let text = text.replace("()", "none");
        let words = text.split(|c: char| c.is_whitespace() || "`[],<>()".contains(c));
        words.filter(|word| !word.is_empty()).map(str::to_owned).collect()
    };
    let advice = words(advice);
    let has_advice = |line: &str| {
        let agree = |(printed, followed): (&String, &String)| printed == followed || printed == "_";
        let line = words(line);
        line.windows(advice.len())
            .any(|run| run[0] == advice[0] && run.iter().zip(&advice).all(agree))
    };
    let mut cases = include_str!("../messages/binding.txt").split("=== ");
    let errors = cases.find(|case| case.lines().next() == Some(refusal)).unwrap();
    assert!(errors.lines().filter(|line| line.contains("help:")).any(has_advice), "{errors}");
}

/// The network that most files hold.
macro_rules! plain {
    ($($file_and_options:tt)*) => {
        network!(3 => tanh 4 => tanh 4 => linear 2 = $($file_and_options)*)
    };
}

/// Checks that `refusal` advises the option, and that the option leads to `original`.
macro_rules! follow {
    ($refusal:literal, $original:literal, [$($chain:tt)*] = $file:literal, $($option:tt)*) => {
        assert_advised($refusal, stringify!($($option)*));
        assert_is($original, network!($($chain)* = $file, $($option)*));
    };
    ($refusal:literal, $original:literal, $file:literal, $($option:tt)*) => {
        follow!($refusal, $original, [3 => tanh 4 => tanh 4 => linear 2] = $file, $($option)*);
    };
}

mod advice;

#[test]
fn pytorch_names() {
    assert_is("plain", plain!("tests/fixtures/binding/plain.safetensors"));
    assert_is("plain", plain!("tests/fixtures/binding/wrapped.safetensors"));
    assert_is("plain", plain!("tests/fixtures/binding/ten_after_two.safetensors"));
    assert_is("plain", plain!("tests/fixtures/binding/shapes_decide.safetensors"));
}

#[test]
fn a_checkpoint_leaves_its_optimizer_and_counters_over() {
    assert_is("plain", plain!("tests/fixtures/binding/checkpoint.pt"));
    let network = network!(3 => tanh 3 => linear 1 = "tests/fixtures/binding/optimizers.pt");
    assert_is("lookalikes", network);
}

#[test]
fn a_bias_is_not_taken_for_a_counter_or_a_matrix() {
    network! {
        struct Score<3 => tanh 3 => linear 1> = "tests/fixtures/binding/bias_like_counter.npz";
        struct InTurn<3 => tanh 3 => linear 1> = "tests/fixtures/binding/biases_like_matrices.npz";
    }
    assert_is("lookalikes", Score);
    assert_is("lookalikes", InTurn);
}

#[test]
fn the_indices_of_a_sequential_order_all_that_it_holds() {
    network! {
        struct Nested<3 => tanh 3 => tanh 3 => linear 3>
            = "tests/fixtures/binding/nested.safetensors";
        struct FinalNorm<3 => linear 4
            => residual(layer_norm => gelu 6 => linear 4)
            => residual(layer_norm => gelu 6 => linear 4)
            => layer_norm> = "tests/fixtures/binding/final_norm.safetensors";
    }
    assert_is("nested", Nested);
    assert_is("final_norm", FinalNorm);
}

#[test]
fn shapes_settle_the_layout_of_other_names() {
    assert_is("plain", plain!("tests/fixtures/binding/columns.safetensors"));
    assert_is("plain", plain!("tests/fixtures/binding/rows.safetensors"));
    assert_is("plain", plain!("tests/fixtures/binding/scikit.safetensors"));
    assert_is("plain", plain!("tests/fixtures/binding/haiku.safetensors"));
    assert_is("plain", plain!("tests/fixtures/binding/lists.safetensors"));
    assert_is("plain", plain!("tests/fixtures/binding/underscores.safetensors"));
}

#[test]
fn kernel_settles_the_layout_of_square_matrices() {
    network! {
        struct InModules<3 => tanh 3 => tanh 3 => linear 3>
            = "tests/fixtures/binding/square_kernels.safetensors",
            layers = ["Dense_1", "Dense_2", "Dense_3"];
        struct Flat<3 => tanh 3 => tanh 3 => linear 3>
            = "tests/fixtures/binding/square_flat_kernels.safetensors";
    }
    assert_is("square", InModules);
    assert_is("square", Flat);
}

#[test]
fn samples_confirm_the_order_that_a_framework_counted() {
    network! {
        struct Flax<3 => tanh 3 => tanh 3 => linear 3>
            = "tests/fixtures/binding/square_kernels.safetensors",
            check = "tests/fixtures/binding/square_samples.npz";
        struct Haiku<3 => tanh 3 => tanh 3 => linear 3>
            = "tests/fixtures/binding/square_haiku.safetensors", layout = in_out,
            check = "tests/fixtures/binding/square_samples.npz";
    }
    assert_is("square", Flax);
    assert_is("square", Haiku);
    follow!("order_refuted", "nested_calls", [3 => tanh 3 => linear 3]
        = "tests/fixtures/binding/nested_calls.npz",
        layers = ["params/Dense_1", "params/Dense_0"]);
}

#[test]
fn equinox_names() {
    network! {
        struct Mlp<3 => gelu_tanh 4 => gelu_tanh 4 => linear 2>
            = "tests/fixtures/binding/equinox.npz";
    }
    assert_is("equinox", Mlp);
}

#[test]
fn numbered_arrays() {
    assert_is("plain", plain!("tests/fixtures/binding/interleaved.npz"));
    assert_is("plain", plain!("tests/fixtures/binding/interleaved_columns.npz"));
    assert_is("plain", plain!("tests/fixtures/binding/weights_first.npz"));
}

#[test]
fn a_missing_bias_is_not_counted() {
    network! {
        struct Named<3 => tanh 4 => tanh 4 => linear 2>
            = "tests/fixtures/binding/missing_bias.safetensors";
    }
    assert_is("missing_bias", Named);
    assert_eq!(Named::PARAMS, 16 + 16 + 10);
    assert_is("missing_bias", plain!("tests/fixtures/binding/missing_bias.npz"));
}

#[test]
fn one_output_may_be_a_vector_and_a_number() {
    assert_is("regression", network!(3 => linear 1 = "tests/fixtures/binding/regression.npz"));
}

#[test]
fn weight_norm_by_rows_by_columns_and_whole() {
    network! {
        struct New<3 => tanh 3 => tanh 3 => linear 2>
            = "tests/fixtures/binding/weight_norm.safetensors";
        struct Old<3 => tanh 3 => tanh 3 => linear 2>
            = "tests/fixtures/binding/weight_norm_old.safetensors";
    }
    assert_is("weight_norm", New);
    assert_is("weight_norm_old", Old);
}

#[test]
fn norms_with_and_without_parameters() {
    network! {
        struct Full<3 => linear 4 => batch_norm => tanh => linear 4 => layer_norm => linear 2>
            = "tests/fixtures/binding/norms.safetensors";
        struct Lean<3 => linear 4 => batch_norm => tanh => linear 4 => layer_norm => linear 2>
            = "tests/fixtures/binding/lean_norms.safetensors";
        struct Flat<3 => linear 4 => batch_norm(1e-5) => tanh => linear 4 => layer_norm(1e-5)
            => linear 2> = "tests/fixtures/binding/norms_flat.safetensors";
    }
    assert_is("norms", Full);
    assert_is("lean_norms", Lean);
    assert_is("norms", Flat);
    assert_eq!([Full::PARAMS, Lean::PARAMS], [12 + 8 + 20 + 8 + 10, 12 + 20 + 4 + 10]);
}

#[test]
fn rms_norms_and_norms_without_a_weight() {
    network! {
        struct Torch<3 => linear 4 => rms_norm(0.1)> = "tests/fixtures/binding/rms_norm.safetensors";
        struct Flax<3 => linear 4 => rms_norm(1e-6) => tanh => layer_norm(1e-6) => linear 2>
            = "tests/fixtures/binding/flax_norms.npz";
        struct Keras<3 => linear 4 => batch_norm(1e-3) => linear 2>
            = "tests/fixtures/binding/keras_without_gamma.npz",
            layers = [("arr_0", "arr_1"), (none, "arr_2", "arr_3", "arr_4"), ("arr_5", "arr_6")];
    }
    assert_is("rms_norm", Torch);
    assert_is("flax_norms", Flax);
    assert_is("keras_without_gamma", Keras);
    assert_eq!([Torch::PARAMS, Keras::PARAMS], [16 + 4, 16 + 4 + 10]);
}

#[test]
fn an_rms_norm_takes_its_weight_as_values() {
    network! { struct Values<2 => rms_norm(0.5) => linear 1>; }
    let network = Values::from_layers(&[2.0, 3.0], (&[[1.0, 0.25]], &[0.5]));
    let params = [2.0, 3.0, 1.0, 0.25, 0.5];
    assert!(network.params(Layout::OutIn).eq(params));
    assert_eq!(network, Values::from_params(Layout::InOut, &params));
    // The root of the mean square and the epsilon is 3.
    assert_close(&network.forward(&[1.0, 4.0]), &[2.0 / 3.0 + 4.0 * 0.25 + 0.5], 1e-6, "values");
}

#[test]
fn normalizers_with_an_epsilon_and_scaled_outputs() {
    const LIMIT: [f32; 2] = [2.0, -0.5];
    macro_rules! policy {
        ([$($arguments:tt)*] => [$($last:tt)*] $(, $($option:tt)*)?) => {
            network!(3 => standardize($($arguments)*) => tanh 4 => linear 2 => $($last)*
                = "tests/fixtures/binding/normalizer.safetensors",
                ignore = ["mean", "var", "std", "limit"], $($($option)*)?)
        };
    }
    assert_is("inside_root", policy!(["mean", sqrt("var" + 0.25)] => [scale("limit")]));
    assert_is("inside_root", policy!(["mean", sqrt("var" + 0.25)] => [scale(LIMIT)]));
    assert_is("outside_root", policy!(["mean", "std" + 0.25] => [clip(-0.25, 9) => scale(2)]));
    assert_is(
        "outside_root",
        policy!(["mean", sqrt("var") + 0.25] => [clip(-0.25, 9) => scale(2)]),
    );
    let written_out = policy!(
        [[1.0, -2.0, 0.5], [2.25, 0.25, 0.75]] => [clip(-0.25, f32::INFINITY) => scale([2.0; 2])],
        check = "tests/fixtures/binding/normalizer_samples.npz"
    );
    assert_is("outside_root", written_out);
}

#[test]
fn sqrt_of_a_constant_is_the_users_function() {
    const fn sqrt(_: [f32; 1]) -> [f32; 1] {
        [5.0]
    }
    let network = network!(1 => standardize([1.0], sqrt([4.0]))).with_layers();
    assert_eq!(network.forward(&[11.0]), [2.0]);
}

/// The checks on constants compile beside names and methods that could take theirs over.
#[expect(dead_code, non_upper_case_globals, reason = "they only have to be in scope")]
mod hostile {
    #[expect(clippy::wrong_self_convention, reason = "by value, they come first")]
    trait Everything: Sized {
        fn is_finite(self) {}
        fn is_empty(self) {}
    }
    impl<T> Everything for T {}

    macro_rules! constants {
        ($($name:ident)*) => { $(const $name: u8 = 0;)* };
    }
    constants!(unchecked first rest number numbers range ranges);

    const MEAN: [f32; 3] = [1000.0, -2.0, 0.0];

    dnn_runtime::network! {
        struct Values<3 => standardize(MEAN, [2.0; 3])>;
        struct BesideOnnx<3 => standardize(MEAN, [3.0, 0.5, 7.0]) => clip(-5, 5) => linear 8
            => layer_norm => residual(relu 12 => linear 8) => tanh 2>
            = "tests/fixtures/optimizer/policy_legacy.onnx";
    }
}

#[test]
fn residual_blocks() {
    network! {
        struct Blocks<3 => linear 4
            => residual(layer_norm => gelu 6 => linear 4)
            => residual(layer_norm => gelu 6 => linear 4)>
            = "tests/fixtures/binding/blocks.safetensors";
    }
    assert_is("blocks", Blocks);
}

#[test]
fn keras_names_and_positions() {
    network! {
        struct Named<3 => leaky_relu(0.2) 3 => batch_norm(1e-3) => gelu_exact 3 => layer_norm(1e-3)
            => linear 2> = "tests/fixtures/binding/keras.npz",
            layers = ["dense", "batch_normalization", "dense_1", "layer_normalization", "dense_2"];
        struct Numbered<3 => leaky_relu(0.2) 3 => batch_norm(1e-3) => gelu_exact 3
            => layer_norm(1e-3) => linear 2> = "tests/fixtures/binding/keras_positional.npz";
    }
    for step in ["leaky_relu(0.2)", "batch_norm(1e-3)", "gelu_exact", "layer_norm(1e-3)"] {
        assert_advised("disputed_defaults", step);
    }
    assert_is("keras", Named);
    assert_is("keras", Numbered);
}

#[test]
fn flax_collections() {
    network! {
        struct Flax<3 => linear 3 => batch_norm(1e-5) => gelu_tanh => linear 3 => layer_norm(1e-6)
            => linear 3> = "tests/fixtures/binding/flax.npz",
            check = "tests/fixtures/binding/flax_samples.npz";
    }
    assert_is("flax", Flax);
}

#[test]
fn statistics_by_name_or_as_constants() {
    const MEAN: [f32; 3] = [1000.0, -2.0, 0.5];
    network! {
        struct Named<3 => standardize("obs_mean", "obs_std") => clip(-1.5, 2)
            => tanh 4 => tanh 4 => linear 2> = "tests/fixtures/binding/standardized.safetensors";
        struct Constant<3 => standardize(MEAN, [500.0, 0.5, 2.0]) => clip(-1.5, 2)
            => tanh 4 => tanh 4 => linear 2> = "tests/fixtures/binding/plain.safetensors";
    }
    assert_is("standardized", Named);
    assert_is("standardized", Constant);
}

#[test]
fn constant_widths_take_their_values_from_the_file() {
    const HIDDEN: usize = 4;
    network! {
        struct Net<{ HIDDEN - 1 } => tanh HIDDEN => tanh HIDDEN => linear { HIDDEN / 2 }>
            = "tests/fixtures/binding/rows.safetensors";
    }
    assert_is("plain", Net);
}

#[test]
fn layers_may_leave_out_wrappers() {
    assert_is(
        "plain",
        plain!("tests/fixtures/binding/wrapped.safetensors", layers = ["0", "2", "4"]),
    );
    assert_is(
        "plain",
        plain!("tests/fixtures/binding/checkpoint.pt", layers = ["0", "net.2", "4"]),
    );
    assert_is(
        "plain",
        plain!("tests/fixtures/binding/rows.safetensors", layers = ["W1", ("W2", "b2"), "W3"]),
    );
}

#[test]
fn layers_wins_over_ignore() {
    let actor = plain!(
        "tests/fixtures/binding/critic.safetensors",
        layers = ["actor.0", "actor.2", "actor.4"],
        ignore = ["*"]
    );
    assert_is("plain", actor);
}

#[test]
fn a_module_that_runs_twice_is_counted_once() {
    network! {
        struct Twice<3 => tanh 3 => linear 3>
            = "tests/fixtures/binding/shared.safetensors", layers = ["cell", "cell"];
    }
    assert_is("shared", Twice);
    assert_eq!(Twice::PARAMS, 12);
}
