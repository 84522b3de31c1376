//! The fixtures in streams/ have a row of numbers for each step, with NaN where a model has none.

use super::operators::{assert_matches, cases};
use super::{Import, assert_refused, declare, edited, fixture, folder, lower, lower_with, proto};
use crate::declaration::{ForInput, Located, Options, OutputChoice};
use crate::error::Site;
use crate::files::Files;
use crate::graph::{Network, Op, Sequence};
use crate::testing::optimize;

const EXPORTS: [&str; 4] = ["legacy_open", "legacy_fixed", "dynamo_open", "dynamo_fixed"];

fn located<T>(value: T) -> Located<T> {
    Located { value, site: Site::default() }
}

/// The named outputs, or else all, as a stream along `axis`.
pub fn stream(model: &[u8], axis: usize, outputs: &[&str]) -> Result<Import, Vec<String>> {
    with_outputs(model, Options { time: Some(located(axis)), ..Options::default() }, outputs)
}

fn with_outputs(model: &[u8], options: Options, outputs: &[&str]) -> Result<Import, Vec<String>> {
    let chosen = outputs.iter().map(|&name| located(OutputChoice::Name(name.into())));
    let outputs = (!outputs.is_empty()).then(|| located(chosen.collect()));
    lower_with(&mut Files::under(folder()), "m.onnx", model, &Options { outputs, ..options })
}

fn with_state(input: &str, output: &str) -> Options {
    let pair = ForInput { name: located(input.into()), given: located(output.into()) };
    Options { state: Some(located(vec![pair])), ..Options::default() }
}

fn model(name: &str) -> Vec<u8> {
    fixture(&format!("streams/{name}.onnx"))
}

fn run(network: &Network, inputs: &[f64]) -> Vec<f64> {
    let mut sequence = Sequence::from_rest(network);
    inputs.chunks(network.inputs()).flat_map(|row| sequence.step(row).unwrap()).collect()
}

/// Compares each output of the model `name`, imported alone, with its `family`'s numbers.
fn assert_streams(family: &str, name: &str, axis: usize) {
    let model = model(name);
    assert_steps_match(family, name, |case| stream(&model, axis, &[case]));
}

fn assert_steps_match(
    family: &str,
    name: &str,
    import: impl Fn(&str) -> Result<Import, Vec<String>>,
) {
    let (inputs, cases) = cases(&format!("streams/{family}"));
    let failure = |(case, expected): &(String, Vec<f64>)| {
        let network = match import(case) {
            Ok(import) => import.network,
            Err(errors) => return Some(format!("{case}: {}", errors.concat())),
        };
        [optimize(network.clone()), network].iter().find_map(|network| {
            let actual = run(network, &inputs);
            let close = |(a, e): (&f64, &f64)| match e.is_nan() {
                true => a.is_finite(),
                false => (a - e).abs() / e.abs().max(1.0) < 2e-6,
            };
            let same = actual.len() == expected.len() && actual.iter().zip(expected).all(close);
            (!same).then(|| format!("{case}:\n{actual:.3?}\n{expected:.3?}"))
        })
    };
    let failures: Vec<String> = cases.iter().filter_map(failure).collect();
    assert!(failures.is_empty(), "{name}:\n{}", failures.join("\n"));
}

fn assert_each_export_streams(family: &str) {
    for export in EXPORTS {
        assert_streams(family, &format!("{family}_{export}"), 2);
    }
}

#[test]
fn causal_convolutions_match_onnx_runtime_on_the_window() {
    assert_each_export_streams("convolutions");
}

#[test]
fn recurrent_layers_match_onnx_runtime_on_the_window() {
    assert_each_export_streams("recurrent");
}

#[test]
fn each_attribute_of_a_recurrent_operator_counts() {
    assert_streams("attributes", "attributes", 0);
}

#[test]
fn convolutions_may_keep_their_own_caches() {
    let model = model("cached");
    let import = |case: &str| with_outputs(&model, with_state("cache", "next_cache"), &[case]);
    assert_steps_match("cached", "cached", import);
}

#[test]
fn only_a_recurrent_layers_state_passes_from_window_to_window() {
    let paired = |next, output| {
        let options = Options { time: Some(located(0)), ..with_state("h", next) };
        with_outputs(&model("carried"), options, &[output])
    };
    let inputs: Vec<f64> = (0..18).map(|n| f64::from(n).sin()).collect();
    let [last, of_y] = ["last", "last_of_y"].map(|next| paired(next, "y").unwrap().network);
    assert_eq!(run(&last, &inputs), run(&of_y, &inputs));

    for next in ["squashed", "swapped", "of_other_layer"] {
        assert_refused(paired(next, "y"), "does not come back unchanged");
    }
    assert_refused(paired("after_decay", "after_decay"), "does not come back unchanged");
    assert_refused(paired("phase", "phase"), "more than a recurrent layer's first state");
    assert_refused(paired("last", "change"), "more than a recurrent layer's first state");
}

#[test]
fn a_short_sequence_is_unrolled_whatever_the_declared_batch() {
    for rows in [0, 1, 7] {
        let model =
            edited("streams/unrolled.onnx", |_, graph| declare(&mut graph.inputs[0], &[rows, 6]));
        assert_matches("streams/unrolled", &model);
    }
}

/// ONNX Runtime has no such layout, so the numbers are those of the other one.
#[test]
fn the_batch_may_come_before_time() {
    let model = edited("streams/attributes.onnx", |_, graph| {
        declare(&mut graph.inputs[0], &[0, 0, 3]);
        for node in &mut graph.nodes {
            let (name, kind) = ("layout".to_owned(), proto::Attribute::INT);
            node.attributes.extend((node.operator == "GRU").then(|| proto::Attribute {
                name,
                kind,
                int: 1,
                ..Default::default()
            }));
        }
    });
    let (inputs, cases) = cases("streams/attributes");
    let (case, expected) = cases.iter().find(|(case, _)| case == "reset_before").unwrap();
    let actual = run(&stream(&model, 1, &[case]).unwrap().network, &inputs);
    assert_eq!(actual.len(), expected.len());
    assert!(actual.iter().zip(expected).all(|(a, e)| (a - e).abs() < 2e-6), "{actual:?}");
}

#[test]
fn unpadded_convolutions_start_as_if_after_zeros() {
    let (inputs, _) = cases("streams/convolutions");
    let network = stream(&model("convolutions_legacy_open"), 2, &["valid_twice"]).unwrap().network;
    let after_zeros = run(&network, &[vec![0.0; 10 * network.inputs()], inputs.clone()].concat());
    let from_rest = run(&network, &inputs);
    let mut pairs = after_zeros[10 * network.outputs()..].iter().zip(from_rest);
    assert!(pairs.all(|(a, b)| (a - b).abs() < 1e-6));
}

#[test]
fn a_layer_reads_its_history_directly() {
    for export in EXPORTS {
        let model = model(&format!("convolutions_{export}"));
        let graph = optimize(stream(&model, 2, &["chomp", "one_long_pad"]).unwrap().network).graph;
        let is_history = |x| matches!(graph[x].op, Op::History { .. });
        let layers =
            graph.nodes.iter().filter(|node| matches!(node.op, Op::Dense(_, x) if is_history(x)));
        assert_eq!(layers.count(), 5, "{graph}");
    }
}

#[test]
fn a_model_that_may_have_state_compiles_with_a_hint() {
    let hint = |name| lower(&fixture(name), &[]).unwrap().state_hint;
    let expected = r#"if it carries state from step to step, add `state = [("a", _), ("b", _)]`, where each blank is one of `p`, `q`"#;
    assert_eq!(hint("streams/lookalike.onnx").as_deref(), Some(expected));
    let masked = hint("streams/masked.onnx").unwrap();
    assert!(masked.ends_with(r#"`state = [("h", "next_h"), ("c", "next_c")]`"#), "{masked}");
    assert_eq!(hint("activations.onnx"), None);
}

#[test]
fn an_lstms_two_states_may_not_be_crossed() {
    let paired = |input, output| with_outputs(&model("masked"), with_state(input, output), &[]);
    assert!(paired("h", "next_h").is_ok());
    assert_refused(paired("h", "next_c"), "enters as `h` leaves as `next_h`");
    assert_refused(paired("c", "next_h"), "enters as `c` leaves as `next_c`");
}

#[test]
fn what_is_not_causal_is_refused_by_name() {
    const WINDOW: &str = "the whole window";
    const REFUSALS: &[(&str, &str, &str)] = &[
        ("centred", "Conv", "pads after the last step"),
        ("centred_last", "Conv", "pads after the last step"),
        ("short_chomp", "Conv", "pads after the last step"),
        ("next_step", "Pad", "pads after the last step"),
        ("last_replaced", "Pad", "pads after the last step"),
        ("strided", "Conv", "one step for each step"),
        ("every_other", "Slice", "one step for each step"),
        ("pooled", "AveragePool", "one step for each step"),
        ("mean", "ReduceMean", WINDOW),
        ("softmax", "Softmax", WINDOW),
        ("instance_norm", "InstanceNormalization", WINDOW),
        ("attention", "MatMul", WINDOW),
        ("flattened", "", WINDOW),
        ("flipped", "Slice", WINDOW),
        ("minus_last", "Sub", "last step to its earlier steps"),
        ("minus_first", "Slice", WINDOW),
        ("first", "Gather", WINDOW),
        ("position", "", WINDOW),
        ("without_last", "output `without_last`", "leaves out the last steps"),
        ("reflected", "Pad", "other than a constant"),
        ("twice", "Concat", "one step for each step"),
        ("knobs_in_padding", "Conv", "an input without time"),
        ("bidirectional", "GRU", "runs backwards"),
        ("decoder", "GRU", "last step to its earlier steps"),
        ("transposed", "ConvTranspose", "pads after the last step"),
        ("upsampled", "ConvTranspose", "one step for each step"),
        ("shuffled", "Conv", "several entries for each step"),
    ];
    for export in EXPORTS {
        let model = model(&format!("not_causal_{export}"));
        for (case, operator, words) in REFUSALS {
            let errors = stream(&model, 2, &[case]).err();
            let error = errors.unwrap_or_else(|| panic!("{export}: {case} compiles")).concat();
            assert!(error.contains(operator) && error.contains(words), "{export}, {case}: {error}");
        }
    }
}

#[test]
fn what_a_recurrent_operator_cannot_compute_is_refused() {
    for (case, words) in [
        ("input_forget", "`input_forget`"),
        ("peepholes", "its weights do not fit"),
        ("lengths", "`sequence_lens`"),
        ("reverse", "runs backwards"),
        ("spare_alpha", "more numbers than its functions take"),
        ("no_alpha", "lacks `activation_alpha`"),
        ("by_length", "on its length"),
    ] {
        assert_refused(stream(&model("refused"), 0, &[case]), words);
    }
}
