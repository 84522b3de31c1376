//! Notices inputs and outputs that look like state, and spells the option that would pair them.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::axes::Declared;
use super::proto;
use crate::text::{listed, literal, quoted};

/// A model with more inputs or outputs than this gets no hint, which takes a search for each.
const MOST_PORTS: usize = 64;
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

/// States of recurrent operators: the node's position, and 0 for the hidden state or 1 for the cell.
type Slots = BTreeSet<(usize, usize)>;

/// A sentence with the `state` line, if any input looks like state.
pub fn hint(graph: &proto::Graph, inputs: &[Declared]) -> Option<String> {
    if !(2..=MOST_PORTS).contains(&inputs.len()) || graph.outputs.len() > MOST_PORTS {
        return None;
    }
    let wiring = Wiring::of(graph);
    let outputs = graph.outputs.iter().map(|port| (Declared::of(port), wiring.ends(&port.name)));
    let outputs: Vec<(Declared, Slots)> = outputs.collect();
    let starts = wiring.starts(inputs);

    let mut candidates: Vec<(&str, Vec<&str>)> = Vec::new();
    for (position, (input, slots)) in inputs.iter().zip(&starts).enumerate() {
        let alike = || outputs.iter().filter(|(output, _)| have_one_shape(input, output));
        let mut choices: Vec<&str> =
            alike().filter(|(_, ends)| ends == slots).map(|(output, _)| output.name).collect();
        if choices.is_empty() && !slots.is_empty() {
            choices = alike().map(|(output, _)| output.name).collect();
        }
        // Unless it reaches a recurrent operator, the first input is the data, and a lone output
        // the result.
        if !choices.is_empty() && (!slots.is_empty() || position > 0 && outputs.len() > 1) {
            candidates.push((input.name, choices));
        }
    }

    let claims = |output| candidates.iter().filter(|(_, choices)| choices.contains(output)).count();
    let mut open = BTreeSet::new();
    let pairs = listed(candidates.iter().map(|(input, choices)| match &choices[..] {
        [only] if claims(only) == 1 => format!("({}, {})", literal(input), literal(only)),
        _ => {
            open.extend(choices);
            format!("({}, _)", literal(input))
        }
    }));
    let blanks = match listed(open.into_iter().map(|name: &&str| quoted(name))) {
        choices if choices.is_empty() => choices,
        choices => format!(", where each blank is one of {choices}"),
    };
    let hint = format!("if it carries state from step to step, add `state = [{pairs}]`{blanks}");
    (!candidates.is_empty()).then_some(hint)
}

/// Whether both are floats, and no size that they declare differs.
fn have_one_shape(input: &Declared, output: &Declared) -> bool {
    let (Some(own), Some(other)) = (&input.sizes, &output.sizes) else { return false };
    [input, output].iter().all(|port| port.kind.as_ref().is_ok_and(|kind| !kind.is_whole()))
        && own.len() == other.len()
        && own.iter().zip(other).all(|(a, b)| a.zip(*b).is_none_or(|(a, b)| a == b))
}

struct Wiring<'m> {
    nodes: &'m [proto::Node],
    /// The node that computes each name, and which of its outputs that is.
    producers: HashMap<&'m str, (usize, usize)>,
    /// The nodes that read each name, and as which of their inputs.
    readers: HashMap<&'m str, Vec<(usize, usize)>>,
}

impl<'m> Wiring<'m> {
    /// The position of a recurrent operator's first state among its inputs, and among its outputs.
    const FIRST_STATE: (usize, usize) = (5, 1);

    fn of(graph: &'m proto::Graph) -> Self {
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

    /// For each input, the states that start from it.
    fn starts(&self, inputs: &[Declared]) -> Vec<Slots> {
        let readers = |name: &str| self.readers.get(name).cloned().unwrap_or_default();
        let follow = |name| self.follow(name, Self::FIRST_STATE.0, readers, |node| &node.outputs);
        inputs.iter().map(|input| follow(input.name)).collect()
    }

    /// The states that end in an output.
    fn ends(&self, output: &str) -> Slots {
        let producer = |name: &str| self.producers.get(name).copied().into_iter().collect();
        self.follow(output, Self::FIRST_STATE.1, producer, |node| &node.inputs)
    }

    /// The states that `name` is moved to or from.
    fn follow(
        &self,
        name: &str,
        first_state: usize,
        neighbours: impl Fn(&str) -> Vec<(usize, usize)>,
        beyond: fn(&proto::Node) -> &[String],
    ) -> Slots {
        let (mut pending, mut seen, mut slots) = (neighbours(name), HashSet::new(), Slots::new());
        while let Some((position, at)) = pending.pop() {
            let node = &self.nodes[position];
            let operator = node.operator.as_str();
            if ["LSTM", "GRU", "RNN"].contains(&operator) {
                slots.extend(at.checked_sub(first_state).map(|state| (position, state)));
            } else if PASSAGES.contains(&operator) && seen.insert(position) {
                let names: HashSet<&String> = beyond(node).iter().collect();
                pending.extend(names.into_iter().flat_map(|name| neighbours(name)));
            }
        }
        slots
    }
}
