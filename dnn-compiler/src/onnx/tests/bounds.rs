//! Files that are cut short, circular or endless are refused in little time and memory.

use super::{assert_refused, edited, fixture, lower, proto};
use crate::limits;
use crate::onnx::decode::ENTRIES;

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
