//! Rewrites a network into the one that it would be as a chain.
//!
//! No rule changes a result beyond rounding, or changes where a NaN goes. Only embedded numbers
//! are folded. Rules look at a bounded number of nodes, so time is linear. Fusing is left to
//! [`schedule`](crate::schedule).

mod activations;
mod identities;
mod layers;
mod movement;
mod norms;
mod polynomial;
mod rewriter;
mod rounding;
#[cfg(test)]
mod tests;

use rewriter::{Rule, rebuild};

use crate::graph::{Graph, Layer, Network, Node, Op, Tuning, Unary};
use crate::storage::Storage;

const RULES: &[Rule] = &[
    identities::fold_constants,
    identities::simplify,
    movement::simplify,
    activations::recognize,
    norms::recognize,
];

pub fn optimize(network: Network, storage: Storage) -> Network {
    let network = network.verified("lowering");
    let network = rebuild(network, RULES, |rewriter, _, Node { op, len }| rewriter.add(op, len));
    // The passes below ask who reads a value, so the readers that were replaced must go first.
    let mut network = prune(network.verified("simplifying"));
    let fragile = rounding::fragile_values(&network);
    layers::fold(&mut network, &fragile, storage);
    let usual = usual_tuning(&network.graph);
    let network = rebuild(network.verified("folding"), &[], |rewriter, value, Node { op, len }| {
        let mut op = rounding::without_division(rewriter, &op, fragile[value.0]).unwrap_or(op);
        if let Op::Dense(layer @ Layer { tuning: Tuning::General, .. }, x) = &mut op {
            let is_rectified =
                usual == Tuning::General && rewriter.as_unary(Unary::Relu, *x).is_some();
            layer.tuning = match rewriter.op(*x) {
                Op::History { .. } => Tuning::Blocks,
                _ if is_rectified => Tuning::Rectified,
                _ => usual,
            };
        }
        rewriter.add(op, len)
    });
    prune(network.verified("removing divisions"))
}

/// A stream that has history and no feedback runs many steps at once.
fn usual_tuning(graph: &Graph) -> Tuning {
    if graph.has_memory() && graph.updates().is_empty() { Tuning::Blocks } else { Tuning::General }
}

fn prune(network: Network) -> Network {
    rebuild(network, &[], |rewriter, _, Node { op, len }| rewriter.add(op, len)).verified("pruning")
}
