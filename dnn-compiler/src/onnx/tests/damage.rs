//! Whatever the file holds, the result is a graph that runs or an error with help.

use fastrand::Rng;

use super::{assert_refused, edited, fixture, lower, proto};
use crate::limits;
use crate::onnx::decode::ENTRIES;

const MODELS: [&str; 8] = [
    "activations.onnx",
    "arithmetic.onnx",
    "batch_of_one.onnx",
    "batch_of_three.onnx",
    "layers.onnx",
    "movement.onnx",
    "opset_6.onnx",
    "pipelines.onnx",
];
const ROUNDS: usize = 40;

fn assert_sound(model: &[u8]) {
    match lower(model, &[]) {
        Ok(import) => {
            let inputs = import.inputs.iter().map(|port| port.width).sum();
            let outputs = import.network.evaluate(&vec![0.5; inputs]).unwrap();
            assert_eq!(outputs.len(), import.outputs.iter().map(|port| port.width).sum::<usize>());
        }
        Err(errors) => assert!(errors.iter().all(|error| error.contains("\nhelp: "))),
    }
}

#[test]
fn garbled_bytes() {
    let mut rng = Rng::with_seed(1);
    for name in MODELS {
        for _ in 0..ROUNDS {
            let mut model = fixture(name);
            for _ in 0..rng.usize(1..4) {
                let at = rng.usize(..model.len());
                model[at] = rng.u8(..);
            }
            assert_sound(&model);
        }
    }
}

/// Most garbled bytes break the encoding. These edits reach the operators.
#[test]
fn well_encoded_nonsense() {
    let mut rng = Rng::with_seed(2);
    for name in MODELS {
        for _ in 0..ROUNDS {
            assert_sound(&edited(name, |_, graph| (0..20).for_each(|_| disturb(graph, &mut rng))));
        }
    }
}

fn disturb(graph: &mut proto::Graph, rng: &mut Rng) {
    let number = rng.choice([0, 1, -1, 2, -2, 3, 6, -7, 1 << 40, i64::MAX, i64::MIN]).unwrap();
    let other = rng.choice(&graph.nodes).unwrap();
    let (operator, input) = (other.operator.clone(), rng.choice(&other.inputs).cloned());
    let (node, tensor) = (rng.usize(..graph.nodes.len()), rng.usize(..graph.initializers.len()));
    let (node, tensor) = (&mut graph.nodes[node], &mut graph.initializers[tensor]);
    match rng.u8(..7) {
        0 => node.operator = operator,
        1 => node.inputs.truncate(rng.usize(..3)),
        2 | 3 => rng
            .choice(&mut node.inputs)
            .into_iter()
            .for_each(|name| *name = input.clone().unwrap_or_default()),
        4 => {
            if let Some(attribute) = rng.choice(&mut node.attributes) {
                attribute.int = number;
                rng.choice(&mut attribute.ints).into_iter().for_each(|int| *int = number);
            }
        }
        5 => {
            tensor.dims.insert(0, number);
            tensor.raw.truncate(if number == 0 { 0 } else { usize::MAX });
        }
        _ => rng
            .choice(tensor.raw.as_chunks_mut().0)
            .into_iter()
            .for_each(|bytes| *bytes = number.to_le_bytes()),
    }
}

#[test]
fn a_file_cut_short_is_never_a_model() {
    let model = fixture("opset_6.onnx");
    // The last bytes import domains that no node uses.
    let needed = edited("opset_6.onnx", |model, _| model.opsets.truncate(0)).len();
    for length in 0..needed {
        assert_refused(lower(&model[..length], &[]), "is damaged");
    }
}

#[test]
fn a_claimed_length_is_not_allocated() {
    let graph_of_an_exabyte = [0x3a, 0x80, 0x80, 0x80, 0x80, 0x80, 0x80, 0x80, 0x80, 0x10];
    assert_refused(lower(&graph_of_an_exabyte, &[]), "is damaged");
}

#[test]
fn countless_empty_entries_are_refused_wherever_they_are() {
    let field = |tag: u32, bytes: Vec<u8>| {
        let mut field = Vec::new();
        prost::encoding::bytes::encode(tag, &bytes, &mut field);
        field
    };
    // The tags that lead from the model to a list.
    let lists: [&[u32]; 6] = [
        &[7, 5],
        &[7, 1, 5, 6, 1],
        &[7, 1, 5, 5, 13],
        &[7, 11, 2, 1, 2, 1],
        &[7, 15, 1, 13],
        &[25, 11, 9],
    ];
    for tags in lists {
        let (&list, outer) = tags.split_last().unwrap();
        let entries = field(list, Vec::new()).repeat(ENTRIES);
        let model = outer.iter().rfold(entries, |inner, &tag| field(tag, inner));
        assert_refused(lower(&model, &[]), "more than the limit of 1048576 nodes, tensors");
    }
}

fn node(operator: &str, input: &str, output: &str) -> proto::Node {
    let (inputs, outputs) = (vec![input.into()], vec![output.into()]);
    proto::Node { operator: operator.into(), inputs, outputs, ..Default::default() }
}

/// A model of the input `x` and the output `y`.
fn model_of(nodes: Vec<proto::Node>, functions: Vec<proto::Function>) -> Vec<u8> {
    edited("opset_10.onnx", |model, graph| {
        graph.outputs = vec![proto::ValueInfo { name: "y".into(), kind: None }];
        (graph.nodes, model.functions) = (nodes, functions);
    })
}

#[test]
fn nested_branches_do_not_overflow_the_stack() {
    let nest = |inner| {
        let graph = Some(Box::new(proto::Graph { nodes: vec![inner], ..Default::default() }));
        let attributes = vec![proto::Attribute { graph, ..Default::default() }];
        proto::Node { attributes, ..node("If", "x", "y") }
    };
    let nested = (0..60).fold(node("Relu", "x", "y"), |inner, _| nest(inner));
    assert_refused(lower(&model_of(vec![nested], vec![]), &[]), "is damaged");
}

#[test]
fn a_long_chain_meets_the_limit_and_not_the_end_of_the_stack() {
    let mut nodes = vec![node("Relu", "x", "0"), node("Relu", &limits::NODES.to_string(), "y")];
    nodes.extend((0..limits::NODES).map(|i| node("Tanh", &i.to_string(), &(i + 1).to_string())));
    assert_refused(lower(&model_of(nodes, vec![]), &[]), "the limit of 16384 operations");
}

#[test]
fn cycles_and_double_definitions_are_refused() {
    let cycle = vec![node("Relu", "y", "a"), node("Relu", "a", "y")];
    assert_refused(lower(&model_of(cycle, vec![]), &[]), "depends on itself");
    let twice = vec![node("Relu", "x", "y"), node("Tanh", "x", "y")];
    assert_refused(lower(&model_of(twice, vec![]), &[]), "it defines `y` twice");
}

#[test]
fn a_function_that_calls_itself_twice_ends() {
    let function = proto::Function {
        name: "Again".into(),
        inputs: vec!["a".into()],
        outputs: vec!["c".into()],
        nodes: vec![node("Again", "a", "b"), node("Again", "b", "c")],
        ..Default::default()
    };
    let model = model_of(vec![node("Again", "x", "y")], vec![function]);
    assert_refused(lower(&model, &[]), "nests functions too deeply");
}

#[test]
fn calls_do_not_multiply_a_functions_constants_without_end() {
    let ones = 1f32.to_le_bytes().repeat(1 << 18);
    let model = |calls: usize| {
        let ones = proto::Tensor {
            dims: vec![1 << 18],
            data_type: 1,
            raw: ones.clone(),
            ..Default::default()
        };
        let value = proto::Attribute {
            name: "value".into(),
            kind: proto::Attribute::TENSOR,
            tensor: Some(Box::new(ones)),
            ..Default::default()
        };
        let constant = proto::Node { attributes: vec![value], ..node("Constant", "", "ones") };
        let function = proto::Function {
            name: "Count".into(),
            outputs: vec!["count".into()],
            nodes: vec![constant, node("Size", "ones", "count")],
            opsets: vec![proto::Opset { domain: String::new(), version: 10 }],
            ..Default::default()
        };
        let inputs: Vec<String> = (0..calls).map(|call| call.to_string()).collect();
        let mut nodes: Vec<_> = inputs.iter().map(|name| node("Count", "", name)).collect();
        nodes.push(proto::Node { inputs, ..node("Max", "", "y") });
        model_of(nodes, vec![function])
    };
    assert!(lower(&model(2), &[]).is_ok());
    assert_refused(lower(&model(1000), &[]), "it calls large functions too often");
}

#[test]
fn a_label_encoder_has_a_limit_on_its_keys() {
    let model = edited("pipelines.onnx", |_, graph| {
        let encoder = graph.nodes.iter_mut().find(|node| node.operator == "LabelEncoder").unwrap();
        for list in &mut encoder.attributes {
            list.ints.resize(limits::NODES + 1, 0);
            list.floats.resize(limits::NODES + 1, 0.0);
        }
    });
    assert_refused(lower(&model, &[]), "more than the limit of 16384 keys");
}
