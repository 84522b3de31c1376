//! The table of an ONNX model, and the check of a chain that is written beside it.

use dnn_compiler::declaration::Definition;
use dnn_compiler::graph::Unary::{Clip, Elu, Exp, GeluTanh, LeakyRelu, Relu, Tanh};
use dnn_compiler::graph::{Network, Reduction};
use dnn_compiler::table::TableRow;
use dnn_compiler::testing::{Term, Weights, network, optimize, table, verify_chain};

use super::definition;

fn model(function: impl Fn(Term) -> Term) -> Network {
    optimize(network(4, function))
}

fn layer_norm(x: Term, epsilon: f32) -> Term {
    x.normalize(epsilon, true) * [2.0, 3.0] + [0.1, 0.2]
}

fn batch_norm(x: Term) -> Term {
    (x - [0.1, 0.2]) * [2.0, 3.0] + [0.3, 0.4]
}

fn plain() -> Network {
    model(|x| x.dense(8).apply(Relu).dense(6).apply(LeakyRelu(0.2)).dense(3).softmax())
}

fn everything() -> Network {
    model(|x| {
        let x = ((x - [1.0, 2.0]) / [3.0, 4.0]).apply(Clip(-5.0, 5.0)).dense(8);
        let inner = x + layer_norm(x, 1e-3).apply(GeluTanh).dense(8);
        let x = x + batch_norm(inner.dense(8).apply(Elu(1.0)));
        x.matmul(2).apply(Clip(0.0, f32::INFINITY)).apply(Clip(f32::NEG_INFINITY, 6.0))
    })
}

fn rows(network: &Network) -> Vec<String> {
    let row = |row: TableRow| format!("{} {} {} {}", row.step, row.inputs, row.outputs, row.params);
    table(network).into_iter().map(row).collect()
}

/// The number of assertions, or the messages.
fn verdict(chain: &str, network: &Network) -> Result<usize, Vec<String>> {
    let Ok(Definition::Values(chain)) = definition(chain) else { panic!("no chain") };
    match verify_chain(&chain, network, "m.onnx") {
        Ok(assertions) => Ok(assertions.len()),
        Err(error) => {
            Err(error.refusals().iter().map(|(_, refusal)| refusal.to_string()).collect())
        }
    }
}

#[track_caller]
fn causes(chain: &str, network: &Network) -> Vec<String> {
    let messages = verdict(chain, network).unwrap_err();
    messages.iter().map(|message| message.lines().next().unwrap().to_owned()).collect()
}

#[test]
fn a_layer_shares_its_row_with_its_activation() {
    assert_eq!(rows(&plain()), ["relu 4 8 40", "leaky_relu(0.2) 8 6 54", "softmax 6 3 21"]);
}

#[test]
fn rows_are_those_of_a_chain() {
    let expected = [
        "standardize 4 4 0",
        "clip(-5, 5) 4 4 0",
        "linear 4 8 40",
        "residual: residual: layer_norm(0.001) 8 8 16",
        "residual: residual: gelu_tanh 8 8 0",
        "residual: residual: linear 8 8 72",
        "residual: residual: add 8 8 0",
        "residual: elu 8 8 72",
        "residual: batch_norm 8 8 16",
        "residual: add 8 8 0",
        "relu 8 2 16",
        "clip(f32::NEG_INFINITY, 6) 2 2 0",
    ];
    assert_eq!(rows(&everything()), expected);
}

#[test]
fn other_operations_have_short_names() {
    let heads = model(|x| {
        let (a, b) = (x.dense(3), x.dense(2));
        (a.apply(Tanh) * 2.0).join(b.apply(Exp).reduce(Reduction::ArgMax))
    });
    let expected = [
        "tanh 4 3 15",
        "linear 4 2 10",
        "scale 3 3 0",
        "exp 2 2 0",
        "argmax 2 1 0",
        "concat 4 4 0",
    ];
    assert_eq!(rows(&heads), expected);
}

#[test]
fn a_shared_layer_is_counted_once() {
    let twice = model(|x| {
        let shared = x.embed(Weights::trained(4, 4));
        (0..2).fold(x, |x, _| (x.layer(shared) + [0.1, 0.2]).apply(Tanh))
    });
    assert_eq!(rows(&twice), ["tanh 4 4 20", "tanh 4 4 0"]);
}

#[test]
fn the_chain_in_the_help_line_is_accepted() {
    let rescaled = model(|x| (x * 0.5 + 1.0).dense(2).apply(Tanh) * 2.0 + 1.0);
    for network in [plain(), everything(), rescaled] {
        let message = verdict("99 => linear 1", &network).unwrap_err().remove(0);
        let (_, chain) = message.split_once("help: the file's chain is ").unwrap();
        assert!(verdict(chain, &network).is_ok(), "{chain}");
    }
}

#[test]
fn an_activation_may_be_written_apart() {
    let chain = "4 => linear 8 => relu => leaky_relu(0.2) 6 => linear 3 => softmax";
    assert_eq!(verdict(chain, &plain()), Ok(0));
}

#[test]
fn constant_widths_become_assertions() {
    assert_eq!(verdict("N => relu 8 => leaky_relu(0.2) {2 * M} => softmax 3", &plain()), Ok(2));
}

#[test]
fn a_batch_norm_may_have_been_folded() {
    let folded = model(|x| batch_norm(x.dense(8)).apply(Relu).dense(2));
    let kept = model(|x| batch_norm(x.dense(8) + 100.0).apply(Relu).dense(2));
    for network in [&folded, &kept] {
        assert_eq!(verdict("4 => linear 8 => batch_norm => relu => linear 2", network), Ok(0));
    }
    assert_eq!(verdict("4 => relu 8 => batch_norm => linear 2", &folded), Ok(0));
    assert_eq!(
        causes("4 => linear 8 => batch_norm => tanh => linear 2", &folded),
        ["the chain has `tanh` where m.onnx has `relu`"]
    );
    assert_eq!(
        causes("4 => relu 8 => leaky_relu(0.2) 6 => softmax 3 => batch_norm", &plain()),
        ["the chain has `batch_norm` where m.onnx ends"]
    );
}

#[test]
fn standardize_must_be_in_the_file_unless_a_layer_took_it_in() {
    let folded = model(|x| (x.dense(2) - [1.0, 2.0]) / [3.0, 4.0]);
    assert_eq!(verdict(r#"4 => linear 2 => standardize("m", "s")"#, &folded), Ok(0));
    assert_eq!(
        causes("4 => linear 2 => standardize(MEAN, STD)", &folded),
        ["the chain has `standardize` where m.onnx ends"]
    );
    assert_eq!(
        causes(r#"4 => standardize("m", "s") => linear 2"#, &folded),
        ["the chain has `standardize` where m.onnx has a dense layer"]
    );
}

#[test]
fn independent_differences_come_together() {
    let expected = [
        "the chain has 5 inputs, but in m.onnx it has 4",
        "layer 2 has 7 outputs, but in m.onnx it has 6",
        "layer 2 is `leaky_relu`, but in m.onnx it is `leaky_relu(0.2)`",
        "layer 3 is `linear`, but in m.onnx it is `softmax`",
    ];
    assert_eq!(causes("5 => relu 8 => leaky_relu 7 => linear 3", &plain()), expected);
}

#[test]
fn a_step_too_many_or_too_few_is_one_error() {
    assert_eq!(
        causes("4 => relu 8 => softmax 3", &plain()),
        ["the chain has 2 dense layers, but m.onnx has 3"]
    );
    assert_eq!(
        causes("4 => relu 8 => layer_norm => leaky_relu(0.2) 6 => softmax 3", &plain()),
        ["the chain has `layer_norm` where m.onnx has a dense layer"]
    );
    let clipped = model(|x| x.dense(2).apply(Clip(-1.0, 1.0)));
    assert_eq!(
        causes("4 => linear 2", &clipped),
        ["the chain ends where m.onnx has `clip(-1, 1)`"]
    );
}

#[test]
fn arguments_and_the_extent_of_residuals_are_compared() {
    let network = model(|x| x + layer_norm(x.dense(4), 1e-3).apply(Clip(0.0, 6.0)));
    let cause = |steps| causes(&format!("4 => {steps}"), &network).join("; ");
    assert_eq!(
        cause("residual(linear 4 => layer_norm => clip(0, 5))"),
        "the chain has `layer_norm` where m.onnx has `layer_norm(0.001)`; \
         the chain has `clip(0, 5)` where m.onnx has `clip(0, 6)`"
    );
    assert_eq!(
        cause("residual(linear 4 => layer_norm(1e-3)) => clip(0, 6)"),
        "this `residual` ends where m.onnx has `clip(0, 6)`"
    );
    assert_eq!(
        cause("linear 4 => layer_norm(1e-3) => clip(0, 6)"),
        "the chain has `linear` where m.onnx has `residual`"
    );
}

#[test]
fn a_model_that_is_no_chain_says_why() {
    let reason = |network| causes("4 => linear 4", &network).remove(0);
    let overlapping = model(|x| {
        let y = x.dense(4);
        (x + y.dense(4)).dense(4) + y
    });
    let prefix = "m.onnx is not a chain:";
    assert_eq!(reason(overlapping), format!("{prefix} its steps do not follow one another"));
    assert_eq!(
        reason(model(|x| x.dense(2).join(x.dense(2)))),
        format!("{prefix} a chain has no step for its `concat`")
    );
    assert_eq!(
        reason(model(|x| x.apply(Tanh).dense(4))),
        format!("{prefix} its `tanh` belongs to no layer")
    );
    assert_eq!(reason(model(|x| x)), format!("{prefix} it has 0 steps"));
}

#[test]
fn an_rms_norm_and_a_scale_are_steps() {
    let network = model(|x| {
        let normal = x.dense(2).normalize(1e-6, false);
        (normal * [2.0, 3.0]).apply(Tanh) * 2.0
    });
    let chain = |steps| format!("4 => linear 2 => {steps}");
    assert_eq!(verdict(&chain(r#"rms_norm(1e-6) => tanh => scale("k")"#), &network), Ok(0));
    assert_eq!(verdict(&chain("rms_norm(1e-6) => tanh => scale(2)"), &network), Ok(1));
    for norm in ["rms_norm(1e-5) => tanh => scale(2)", "layer_norm(1e-6) => tanh => scale(2)"] {
        assert!(causes(&chain(norm), &network)[0].ends_with("m.onnx has `rms_norm(0.000001)`"));
    }
    let shifted = model(|x| x * 2.0 + 1.0);
    assert_eq!(
        causes(r#"4 => scale("k")"#, &shifted),
        ["the chain has `scale` where m.onnx has `scale and shift`"]
    );
}
