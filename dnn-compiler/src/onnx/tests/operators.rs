use super::{declare, edited, fixture, lower, proto};
use crate::builder::integer::Integer;
use crate::graph::{Binary, Node, Op};

/// The inputs in `name`.txt, and each case with its numbers.
pub fn cases(name: &str) -> (Vec<f64>, Vec<(String, Vec<f64>)>) {
    let text = String::from_utf8(fixture(&format!("{name}.txt"))).unwrap();
    let mut lines = text.lines().map(|line| {
        let (case, numbers) = line.split_once(' ').unwrap();
        let number = |word: &str| f64::from(word.parse::<f32>().unwrap());
        (case.to_owned(), numbers.split(' ').map(number).collect())
    });
    (lines.next().unwrap().1, lines.collect())
}

/// Compares each output of `model`, imported alone, with the numbers in `name`.txt.
pub fn assert_matches(name: &str, model: &[u8]) {
    let (inputs, cases) = cases(name);
    for (case, expected) in cases {
        let network = lower(model, &[&case]).unwrap_or_else(|errors| panic!("{errors:#?}")).network;
        let rows = inputs.chunks(network.inputs());
        let actual: Vec<f64> = rows.flat_map(|row| network.evaluate(row).unwrap()).collect();
        let close = |(&a, &e): (&f64, &f64)| {
            a == e || a.is_nan() && e.is_nan() || (a - e).abs() / e.abs().max(1.0) < 2e-6
        };
        let same = actual.len() == expected.len() && actual.iter().zip(&expected).all(close);
        assert!(same, "{name}, {case}:\n{actual:?}\n{expected:?}");
    }
}

fn assert_fixture_matches(name: &str) {
    assert_matches(name, &fixture(&format!("{name}.onnx")));
}

#[test]
fn each_operator_matches_onnx_runtime_whatever_the_declared_batch() {
    for name in [
        "activations",
        "arithmetic",
        "layers",
        "movement",
        "pipelines",
        "resized",
        "sliding",
        "tokens",
    ] {
        for rows in [0, 1, 7] {
            let redeclare =
                |_: &mut _, graph: &mut proto::Graph| declare(&mut graph.inputs[0], &[rows, 6]);
            assert_matches(name, &edited(&format!("{name}.onnx"), redeclare));
        }
    }
}

#[test]
fn each_opset_has_its_own_meanings() {
    ["opset_6", "upsampled", "opset_10", "opset_29"].into_iter().for_each(assert_fixture_matches);
}

#[test]
fn exported_models_match_pytorch() {
    for name in ["exported/image", "exported/tokens"] {
        for exporter in ["legacy", "dynamo"] {
            assert_matches(name, &fixture(&format!("{name}_{exporter}.onnx")));
        }
    }
}

#[test]
fn a_batch_of_one_is_an_axis_like_any_other() {
    assert_fixture_matches("batch_of_one");
}

#[test]
fn a_fixed_batch_may_be_written_into_constants() {
    assert_fixture_matches("batch_of_three");
}

#[test]
fn inputs_are_joined_and_weights_come_from_a_side_file() {
    assert_fixture_matches("agent");
}

#[test]
fn nodes_may_come_in_any_order() {
    assert_matches("movement", &edited("movement.onnx", |_, graph| graph.nodes.reverse()));
}

#[test]
fn an_initializer_listed_as_an_input_is_a_constant() {
    let model = edited("opset_6.onnx", |_, graph| {
        let names = graph.initializers.iter().map(|tensor| tensor.name.clone());
        graph.inputs.extend(names.map(|name| proto::ValueInfo { name, kind: None }));
    });
    assert_matches("opset_6", &model);
}

#[test]
fn an_index_outside_its_axis_gives_nan_and_not_a_neighbour() {
    let network = lower(&fixture("movement.onnx"), &["embedding_wrapped"]).unwrap().network;
    let y = network.evaluate(&[4.0, 5.0, -11.0, 3e9, f64::NAN, -5.0]).unwrap();
    assert_eq!(
        y.iter().map(|y| y.is_nan()).collect::<Vec<_>>(),
        [false, true, true, true, true, false]
    );

    let model = edited("movement.onnx", |_, graph| {
        graph
            .nodes
            .iter_mut()
            .filter(|node| node.operator == "Clip")
            .for_each(|clip| clip.inputs.truncate(1));
    });
    let network = lower(&model, &["gather_elements_runs"]).unwrap().network;
    let y = network.evaluate(&[2.0, 3.0, -4.0, -3.0, 0.0, 0.0]).unwrap();
    assert_eq!(format!("{y:?}"), "[0.0, NaN, NaN, 3.0, 2.0, 3.0]");
}

#[test]
fn the_rows_of_one_example_share_their_layer() {
    let network = lower(&fixture("layers.onnx"), &["matmul_rows"]).unwrap().network;
    let rows = |node: &Node| match &node.op {
        Op::Dense(layer, _) => Some(node.len / layer.outputs),
        _ => None,
    };
    assert_eq!(network.graph.nodes.iter().filter_map(rows).collect::<Vec<_>>(), [3]);
}

#[test]
fn arithmetic_on_the_batch_size_holds_for_every_batch() {
    use Binary::*;
    let numbers = || (-4..=4).flat_map(|slope| (-4..=4).map(move |n| Integer::linear(slope, n)));
    let at = |n: Integer, rows| (n.line().0 * rows + n.line().1) as f64;
    let mut answered = 0;
    for function in [Add, Sub, Mul, Div, Pow, Min, Max, Less, LessOrEqual, Equal] {
        for (a, b) in numbers().flat_map(|a| numbers().map(move |b| (a, b))) {
            let Some(result) = a.apply(function, b) else { continue };
            answered += usize::from(a.per_row || b.per_row);
            for rows in (1..=12).filter(|&rows| function != Div || at(b, rows) != 0.0) {
                let expected = function.apply(at(a, rows), at(b, rows)).trunc();
                assert_eq!(at(result, rows), expected, "{a:?} {function:?} {b:?} for {rows} rows");
            }
        }
    }
    assert!(answered > 1000, "only {answered} results involve the batch size");
}
