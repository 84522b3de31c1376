//! A graph's inputs and outputs, and the recurrent states that they are wired to.

use std::collections::{HashMap, HashSet};

use super::proto;
use super::store::decode_type;
use crate::builder::fault::{Result, unsupported};
use crate::error::Refusal;
use crate::import::state_hint::{MOST_PORTS, Slots};
use crate::import::{Declared, Signature};

/// Operators between a port and the state of a recurrent operator: they move it, or reset it at
/// the start of an episode.
const PASSAGES: [&str; 12] = [
    "Cast",
    "Concat",
    "Gather",
    "Identity",
    "Mul",
    "Reshape",
    "Slice",
    "Split",
    "Squeeze",
    "Transpose",
    "Unsqueeze",
    "Where",
];

pub fn signature(graph: &proto::Graph) -> Result<Signature<'_>> {
    if !graph.sparse_initializers.is_empty() {
        return Err(Refusal::new("it has sparse tensors", "export the model with dense weights"));
    }
    // Old exporters list the weights as inputs too.
    let stored: HashSet<&str> = graph.initializers.iter().map(|x| x.name.as_str()).collect();
    let inputs = graph.inputs.iter().filter(|x| !stored.contains(&*x.name));
    let mut inputs: Vec<_> = inputs.map(declared).collect();
    let mut outputs: Vec<_> = graph.outputs.iter().map(declared).collect();
    if inputs.len() > 1 && inputs.len().max(outputs.len()) <= MOST_PORTS {
        let wiring = Wiring::of(graph);
        for input in &mut inputs {
            let ports = wiring.readers_beyond(input.name, &PASSAGES);
            input.states = wiring.states(ports, Wiring::FIRST_STATE.0);
        }
        for output in &mut outputs {
            let ports = wiring.producers_beyond(output.name, &PASSAGES);
            output.states = wiring.states(ports, Wiring::FIRST_STATE.1);
        }
    }
    Ok(Signature { inputs, outputs })
}

fn declared(value: &proto::ValueInfo) -> Declared<'_> {
    let tensor = value.kind.as_ref().and_then(|kind| kind.tensor.as_ref());
    let kind = tensor.ok_or_else(|| unsupported("it is not a tensor"));
    let kind = kind.and_then(|tensor| decode_type(tensor.data_type.into())?.0.computable());
    let dims = tensor.and_then(|tensor| tensor.shape.as_ref()).map(|shape| &shape.dims);
    let fixed = |dim: &proto::Dimension| usize::try_from(dim.size).ok().filter(|&n| n > 0);
    let sizes = dims.map(|dims| dims.iter().map(fixed).collect());
    let mut declared = Declared::new(&value.name, kind, sizes);
    declared.symbols = dims.into_iter().flatten().map(|dim| &dim.symbol[..]).collect();
    declared
}

pub struct Wiring<'m> {
    nodes: &'m [proto::Node],
    /// The node that computes each name, and which of its outputs that is.
    producers: HashMap<&'m str, (usize, usize)>,
    /// The nodes that read each name, and as which of their inputs.
    readers: HashMap<&'m str, Vec<(usize, usize)>>,
}

impl<'m> Wiring<'m> {
    /// The position of a recurrent operator's first state among its inputs, and among its outputs.
    const FIRST_STATE: (usize, usize) = (5, 1);

    pub fn of(graph: &'m proto::Graph) -> Self {
        let (mut producers, mut readers) = (HashMap::new(), HashMap::<_, Vec<_>>::new());
        for (position, node) in graph.nodes.iter().enumerate() {
            let named = |names: &'m [String]| {
                names.iter().map(String::as_str).zip(0..).filter(|(name, _)| !name.is_empty())
            };
            producers.extend(named(&node.outputs).map(|(name, at)| (name, (position, at))));
            for (name, at) in named(&node.inputs) {
                readers.entry(name).or_default().push((position, at));
            }
        }
        Self { nodes: &graph.nodes, producers, readers }
    }

    /// The nodes that read an input, or what some `passages` make of it.
    pub fn readers_beyond(&self, input: &str, passages: &[&str]) -> Vec<(usize, usize)> {
        let readers = |name: &str| self.readers.get(name).cloned().unwrap_or_default();
        self.follow(input, passages, readers, |node| &node.outputs)
    }

    /// The nodes whose results become an output, through any `passages`.
    pub fn producers_beyond(&self, output: &str, passages: &[&str]) -> Vec<(usize, usize)> {
        let producer = |name: &str| self.producers.get(name).copied().into_iter().collect();
        self.follow(output, passages, producer, |node| &node.inputs)
    }

    /// The states among these ports of nodes. A recurrent operator has its first at `first_state`.
    fn states(&self, ports: Vec<(usize, usize)>, first_state: usize) -> Slots {
        let state = |(position, at): (usize, usize)| {
            let is_recurrent = ["LSTM", "GRU", "RNN"].contains(&&*self.nodes[position].operator);
            Some((position, at.checked_sub(first_state).filter(|_| is_recurrent)?))
        };
        ports.into_iter().filter_map(state).collect()
    }

    /// The position of each node that is no passage, and of its input or output.
    fn follow(
        &self,
        name: &str,
        passages: &[&str],
        neighbours: impl Fn(&str) -> Vec<(usize, usize)>,
        beyond: fn(&proto::Node) -> &[String],
    ) -> Vec<(usize, usize)> {
        let (mut pending, mut seen, mut ports) = (neighbours(name), HashSet::new(), Vec::new());
        while let Some((position, at)) = pending.pop() {
            let node = &self.nodes[position];
            if !passages.contains(&&*node.operator) {
                ports.push((position, at));
            } else if seen.insert(position) {
                let names: HashSet<&String> = beyond(node).iter().collect();
                pending.extend(names.into_iter().flat_map(|name| neighbours(name)));
            }
        }
        ports
    }
}
