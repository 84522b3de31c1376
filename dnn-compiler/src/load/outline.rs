//! A graph without its numbers, in an order that does not depend on how a file listed its nodes.

use std::collections::HashSet;

use crate::files::cksum;
use crate::graph::{
    Filter, Graph, Layer, Network, Node, Op, Parameter, ParameterId, Parameters, Value,
};

/// Numbers that a loaded network keeps in a field.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Home {
    /// It has room for a bias even if the example has none, since exporters drop zeros.
    Layer(Layer),
    /// With its length.
    Vector(ParameterId, usize),
}

#[derive(Default)]
pub struct Outline {
    /// A line for each operation: the checksum of all that it is, a space, and what to call it.
    pub operations: String,
    /// For each operation that names numbers.
    pub homes: Vec<Home>,
}

/// Stands for every parameter.
const ANY: ParameterId = ParameterId(0);

impl Outline {
    pub fn of(Network { graph, parameters }: &Network) -> Self {
        let mut outline = Self::default();
        outline.graph(graph);
        // The user's Rust constants come from no file.
        outline.homes.retain(|home| {
            !matches!(*home, Home::Vector(id, _) if matches!(parameters[id], Parameter::Expression(..)))
        });
        // A model may spell out a NaN, but one that only the new file has comes from its training.
        let last = if outline.has_nan(parameters) { "a constant with a NaN" } else { "none" };
        outline.line(last, last);
        outline
    }

    /// Whether a vector has one. The readers refuse it in a layer.
    fn has_nan(&self, parameters: &Parameters) -> bool {
        let vectors = self.homes.iter().filter_map(|home| match *home {
            Home::Vector(id, _) => parameters.visible(id),
            Home::Layer(_) => None,
        });
        // Any number of operations may read one tensor.
        let mut seen = HashSet::new();
        vectors
            .filter(|numbers| seen.insert(numbers.as_ptr()))
            .flatten()
            .any(|number| number.is_nan())
    }

    /// Lists each node after its operands, from the outputs back.
    fn graph(&mut self, graph: &Graph) {
        let (mut positions, mut count) = (vec![None; graph.nodes.len()], 0);
        // An explicit stack, since recursion would overflow on a deep model.
        let mut pending: Vec<Value> = graph.outputs.iter().rev().copied().collect();
        while let Some(&value) = pending.last() {
            let (Node { op, len }, waiting) = (&graph[value], pending.len());
            if positions[value.0].is_some() {
                pending.pop();
                continue;
            }
            pending.extend(op.operands().into_iter().rev().filter(|x| positions[x.0].is_none()));
            if pending.len() == waiting {
                let op = self.without_numbers(graph, op, *len);
                let op = op.map_operands(|x| positions[x.0].expect("its operands are listed"));
                self.line(&format!("{op:?} {len}"), &description(&op, *len));
                (positions[value.0], count) = (Some(Value(count)), count + 1);
            }
        }
        let outputs = Vec::from_iter(graph.outputs.iter().map(|output| positions[output.0]));
        self.line(&format!("{outputs:?}"), "its outputs");
    }

    fn line(&mut self, identity: &str, description: &str) {
        self.operations += &format!("{:08x} {description}\n", cksum(identity.as_bytes()));
    }

    /// Notes the home of an operation's numbers, and lists the body of a loop.
    fn without_numbers(&mut self, graph: &Graph, op: &Op, len: usize) -> Op {
        if let Some(layer) = op.layer() {
            self.homes.push(Home::Layer(layer));
            return op.with_layer(Layer { weights: ANY, bias: None, ..layer });
        }
        let mut op = op.clone();
        let (id, len) = match &mut op {
            Op::Parameter(id) | Op::State { rest: Some(id), .. } => (id, len),
            Op::History { rest: Some(id), x, .. } => (id, graph[*x].len),
            Op::Scan(scan, _) => {
                let body = std::mem::take(&mut scan.body);
                self.graph(&body);
                return op;
            }
            _ => return op,
        };
        self.homes.push(Home::Vector(std::mem::replace(id, ANY), len));
        op
    }
}

/// Completes "it has".
fn description(op: &Op, len: usize) -> String {
    match op {
        Op::Input(_) => format!("{len} inputs"),
        Op::Parameter(_) => format!("a constant of {len} numbers"),
        Op::Dense(Layer { inputs, outputs, .. }, _) => {
            format!("a dense layer from {inputs} to {outputs} values")
        }
        Op::Stencil(stencil, _) => {
            let kind =
                if matches!(stencil.filter, Filter::Pool(_)) { "pooling" } else { "convolution" };
            let [across, along] = stencil.slides.map(|slide| slide.taps);
            format!("a {kind} of {across} by {along} taps that gives {len} values")
        }
        Op::View(..) => format!("a rearrangement into {len} values"),
        _ => format!("`{op}` that gives {len} values"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::graph::Binary;
    use crate::testing::network;

    #[test]
    fn a_nan_is_a_difference_and_the_infinity_of_a_mask_is_none() {
        let [finite, masked, diverged] = [1.0, f32::NEG_INFINITY, f32::NAN].map(|number| {
            let network = network(2, |x| x.with(Binary::Add, x.constant(&[0.0, number])));
            Outline::of(&network).operations
        });
        assert_eq!(masked, finite);
        assert_ne!(diverged, finite);
    }
}
