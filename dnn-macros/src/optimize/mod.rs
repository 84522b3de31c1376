//! Rewrites a graph from a file into the one that its network would have as a chain.
//!
//! No rule changes a result beyond rounding, or changes where a NaN goes. Rules look at a bounded
//! number of nodes, so time is linear. Fusing is left to code generation.

mod activations;
mod builder;
mod identities;
mod layers;
mod movement;
mod norms;
mod polynomial;
mod rounding;
#[cfg(test)]
pub mod tests;

use builder::rebuild;

use crate::graph::Graph;
use crate::model::Storage;

pub fn optimize(graph: Graph, storage: Storage) -> Graph {
    let simplified = rebuild(graph, |builder, _, node| builder.add(node.op, node.width));
    // The rules below ask who reads a value, so the readers that were replaced must go first.
    let mut graph = prune(simplified);
    let fragile = rounding::fragile_values(&graph);
    layers::fold(&mut graph, &fragile, storage);
    prune(rebuild(graph, |builder, value, node| {
        let op = rounding::without_division(builder, &node.op, fragile[value.0]);
        builder.intern(op.unwrap_or(node.op), node.width)
    }))
}

fn prune(graph: Graph) -> Graph {
    rebuild(graph, |builder, _, node| builder.intern(node.op, node.width))
}
