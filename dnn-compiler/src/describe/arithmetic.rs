//! Names the functions that exporters spell as arithmetic, such as `gelu` and `layer_norm`.

use std::collections::{BTreeSet, HashMap};

use super::steps::{self, Kind};
use crate::graph::{Graph, Network, Op, Storage, Value};
use crate::optimize::optimize;

/// No function is spelt with more nodes.
const MOST_NODES: usize = 256;

pub struct Function {
    /// As a chain spells it.
    pub label: String,
    pub is_activation: bool,
    pub params: usize,
}

/// The functions that lead from `input` to `result` one after another, if each keeps the length.
pub fn functions(network: &Network, input: Value, result: Value) -> Option<Vec<Function>> {
    let excerpt = optimize(excerpt(network, input, result)?, Storage::F32);
    let (graph, mut steps) = (&excerpt.graph, steps::of(&excerpt));
    steps.retain(|step| !matches!(graph[step.output].op, Op::View(..)));
    let function = |step: steps::GraphStep| {
        (graph[step.output].len == excerpt.inputs()).then(|| Function {
            label: step.kind.to_string(),
            is_activation: matches!(step.kind, Kind::Activation(_) | Kind::Clip(..)),
            params: step.params,
        })
    };
    steps.into_iter().map(function).collect()
}

/// The nodes between two values as a network of their own, if they are only arithmetic.
fn excerpt(
    Network { graph, parameters }: &Network,
    input: Value,
    result: Value,
) -> Option<Network> {
    let (mut between, mut pending) = (BTreeSet::new(), vec![result]);
    while let Some(value) = pending.pop() {
        if value != input && between.insert(value) && between.len() <= MOST_NODES {
            pending.extend(graph[value].op.operands());
        }
    }
    if between.len() > MOST_NODES {
        return None;
    }
    let mut excerpt = Network::new(graph[input].len);
    let mut moved = HashMap::from([(input, Graph::INPUT)]);
    for value in between {
        let op = &graph[value].op;
        let is_arithmetic = op.is_elementwise()
            || matches!(op, Op::View(..) | Op::Reduce { .. } | Op::Rowwise { .. });
        let op = match *op {
            Op::Parameter(id) => Op::Parameter(excerpt.parameters.push(parameters[id].clone())),
            _ if is_arithmetic => op.map_operands(|operand| moved[&operand]),
            _ => return None,
        };
        moved.insert(value, excerpt.graph.push(op, graph[value].len));
    }
    excerpt.graph.outputs = vec![moved[&result]];
    Some(excerpt)
}
