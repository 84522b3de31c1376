//! Whatever the file holds, the result is a graph that runs or an error with help.

use fastrand::Rng;
use prost::Message;

use super::operators::assert_matches;
use super::streams::stream;
use super::{edited, fixture, lower, proto};
use crate::describe::layers;
use crate::schedule::{Unit, schedule, schedule_step};
use crate::testing::optimize;

const MODELS: [&str; 13] = [
    "activations.onnx",
    "arithmetic.onnx",
    "batch_of_one.onnx",
    "batch_of_three.onnx",
    "exported/keras3.onnx",
    "integer_ends.onnx",
    "layers.onnx",
    "movement.onnx",
    "opset_6.onnx",
    "pipelines.onnx",
    "quantized.onnx",
    "resized.onnx",
    "streams/unrolled.onnx",
];
/// With the axis that is time.
const STREAMS: [(&str, usize); 4] = [
    ("streams/attributes.onnx", 0),
    ("streams/convolutions_dynamo_fixed.onnx", 2),
    ("streams/convolutions_dynamo_open.onnx", 2),
    ("streams/recurrent_dynamo_fixed.onnx", 2),
];
const ROUNDS: usize = 60;
/// The number of this field in a model.
const DOC_STRING: u32 = 6;

/// Whether the model is accepted. If so, it must pass through the rest of the compiler and run.
fn is_accepted(model: &[u8], time: Option<usize>) -> bool {
    let import = match time.map_or_else(|| lower(model, &[]), |axis| stream(model, axis, &[])) {
        Ok(import) => import,
        Err(errors) => {
            let has_help = |error: &String| !error.ends_with("\nhelp: ");
            assert!(!errors.is_empty() && errors.iter().all(has_help), "{errors:#?}");
            return false;
        }
    };
    let [inputs, outputs] = [&import.inputs, &import.outputs]
        .map(|ports| ports.iter().map(|port| port.width).sum::<usize>());
    assert!(layers(&import.network, import.modules).len() <= import.network.graph.nodes.len());
    let network = optimize(import.network);
    assert_eq!(network.evaluate(&vec![0.5; inputs]).unwrap().len(), outputs);
    let routine = match time {
        Some(_) => schedule_step(&network, Unit::Cell),
        None => schedule(&network, &network.graph.outputs, Unit::Cell),
    };
    assert!(!routine.statements.is_empty());
    true
}

/// Damages each model many times. The floors keep either outcome from going untested.
#[track_caller]
fn assert_both_outcomes(mut damaged: impl FnMut(&str) -> Vec<u8>) {
    let mut all_accepted = 0;
    let streams = STREAMS.map(|(name, axis)| (name, Some(axis)));
    let models = [&MODELS.map(|name| (name, None))[..], &streams].concat();
    for &(name, time) in &models {
        let accepted = (0..ROUNDS).filter(|_| is_accepted(&damaged(name), time)).count();
        assert!((1..ROUNDS).contains(&accepted), "{name}: {accepted} of {ROUNDS} are accepted");
        all_accepted += accepted;
    }
    let (all, floor) = (models.len() * ROUNDS, models.len() * ROUNDS / 20);
    assert!((floor..=all - floor).contains(&all_accepted), "{all_accepted} of {all} are accepted");
}

#[test]
fn garbled_bytes() {
    let mut rng = Rng::with_seed(1);
    assert_both_outcomes(|name| {
        let mut model = fixture(name);
        for _ in 0..rng.usize(1..3) {
            let at = rng.usize(..model.len());
            model[at] = rng.u8(..);
        }
        model
    });
}

/// Most garbled bytes break the encoding. These edits reach the operators.
#[test]
fn well_encoded_nonsense() {
    let mut rng = Rng::with_seed(2);
    assert_both_outcomes(|name| {
        // A model may survive a few edits, and many reach more operators.
        let edits = rng.choice([1, 2, 20]).unwrap();
        edited(name, |_, graph| (0..edits).for_each(|_| disturb(graph, &mut rng)))
    });
}

#[test]
fn nonsense_in_and_around_loops() {
    let mut rng = Rng::with_seed(4);
    let mut damaged = || {
        edited("loops.onnx", |_, graph| {
            graph.outputs = vec![graph.outputs.swap_remove(rng.usize(..graph.outputs.len()))];
            for _ in 0..rng.usize(..8) {
                disturb(graph, &mut rng);
            }
            let attributes = graph.nodes.iter_mut().flat_map(|node| &mut node.attributes);
            for body in attributes.filter_map(|attribute| attribute.graph.as_mut()) {
                match rng.u8(..8) {
                    0 => drop(body.inputs.pop()),
                    1 => drop(body.outputs.pop()),
                    2 => rng.shuffle(&mut body.outputs),
                    3 | 4 => {
                        body.initializers.push(proto::Tensor::default());
                        disturb(body, &mut rng);
                    }
                    _ => {}
                }
            }
        })
    };
    let all = 10 * ROUNDS;
    let accepted = (0..all).filter(|_| is_accepted(&damaged(), None)).count();
    assert!((ROUNDS..all - ROUNDS).contains(&accepted), "{accepted} of {all} are accepted");
}

#[test]
fn damage_that_no_output_depends_on_changes_no_number() {
    let mut rng = Rng::with_seed(3);
    for name in MODELS {
        let mut model = edited(name, |_, graph| {
            let mut unused = proto::Graph::decode(&graph.encode_to_vec()[..]).unwrap();
            (0..100).for_each(|_| disturb(&mut unused, &mut rng));
            let results = unused.nodes.iter_mut().flat_map(|node| &mut node.outputs);
            let tensors = unused.initializers.iter_mut().map(|tensor| &mut tensor.name);
            results.chain(tensors).filter(|name| !name.is_empty()).for_each(|name| name.push('~'));
            graph.nodes.extend(unused.nodes);
            graph.initializers.extend(unused.initializers);
            rng.shuffle(&mut graph.nodes);
        });
        let noise: Vec<u8> = (0..100).map(|_| rng.u8(..)).collect();
        prost::encoding::bytes::encode(DOC_STRING, &noise, &mut model);
        assert_matches(name.trim_end_matches(".onnx"), &model);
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
