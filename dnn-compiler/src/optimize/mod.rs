//! Rewrites a network into the one that it would be as a chain.
//!
//! No rule changes a result beyond rounding, or changes where a NaN goes, but for the one that keeps
//! a log-sigmoid from underflowing. Only embedded numbers are folded. Rules look at a bounded number
//! of nodes, so time is linear. Fusing is left to [`schedule`](crate::schedule).

mod activations;
mod cropping;
mod hoisting;
mod identities;
mod layers;
mod movement;
mod norms;
mod polynomial;
mod quantized;
mod rewriter;
mod rounding;
#[cfg(test)]
pub mod tests;

use rewriter::{Rewriter, Rule, rebuild, rewrite};

use crate::graph::{
    Binary, Filter, Graph, Layer, Network, Node, Op, Storage, Tuning, Unary, Value,
};

const RULES: &[Rule] = &[
    identities::fold_constants,
    identities::simplify,
    movement::simplify,
    activations::recognize,
    activations::stabilize_log_sigmoid,
    norms::recognize,
    quantized::cancel,
];

pub fn optimize(network: Network, storage: Storage) -> Network {
    run_passes(network.verified("lowering"), storage, Network::verified)
}

/// Moves fewer numbers and drops what is not needed, but changes no arithmetic.
pub fn tidy(network: Network) -> Network {
    prune(rewrite(network, &[movement::simplify, quantized::cancel]))
}

/// `after` sees what each pass has made.
fn run_passes(network: Network, storage: Storage, after: fn(Network, &str) -> Network) -> Network {
    let network = after(with_optimized_bodies(network, storage), "optimizing loops");
    let network = rewrite(network, RULES);
    // The passes below ask who reads a value, so the readers that were replaced must go first.
    let network = prune(after(network, "simplifying"));
    let network = prune(after(cropping::crop(network), "cropping"));
    let mut network = prune(after(hoisting::hoist(network), "hoisting"));
    let mut fragile = rounding::fragile_values(&network);
    layers::fold(&mut network, &fragile, storage);
    if network.graph.is_quantized() {
        let rules = &[
            identities::fold_constants,
            movement::simplify,
            quantized::fuse,
            quantized::simplify_tables,
        ];
        network = rewrite(prune(network), rules);
        network = prune(after(network, "fusing integers"));
        fragile = rounding::fragile_values(&network);
    }
    let usual = usual_tuning(&network.graph);
    let network = rebuild(after(network, "folding"), &[], |rewriter, value, Node { op, len }| {
        let op = rounding::without_division(rewriter, &op, fragile[value.0]).unwrap_or(op);
        let op = tuned(rewriter, &op, usual).map_or(op.clone(), |layer| op.with_layer(layer));
        rewriter.add(op, len)
    });
    after(prune(after(network, "removing divisions")), "pruning")
}

fn with_optimized_bodies(
    Network { mut graph, mut parameters }: Network,
    storage: Storage,
) -> Network {
    let needed = graph.needed();
    for (node, _) in graph.nodes.iter_mut().zip(needed).filter(|&(_, is_needed)| is_needed) {
        let Op::Scan(scan, _) = &mut node.op else { continue };
        // The next step may do anything with an output, as with a stream's updates.
        let mut body = Graph::clone(&scan.body);
        body.outputs.insert(0, Graph::INPUT);
        Network { graph: body, parameters } =
            run_passes(Network { graph: body, parameters }, storage, |body, _| body);
        body.outputs.remove(0);
        scan.body = body.into();
    }
    Network { graph, parameters }
}

/// The layer of `op`, laid out for the way in which it will run.
fn tuned(rewriter: &Rewriter, op: &Op, usual: Tuning) -> Option<Layer> {
    let layer = op.layer().filter(|layer| layer.tuning == Tuning::General)?;
    let x = op.operands()[0];
    let tuning = if let Op::Stencil(stencil, _) = op {
        let split = Layer { tuning: Tuning::Positions, ..layer }.layout().partial_sums;
        let may_split =
            matches!(stencil.filter, Filter::Full(_)) && stencil.run().is_multiple_of(split);
        if may_split { Tuning::Positions } else { Tuning::Blocks }
    } else if matches!(rewriter.op(x), Op::History { .. }) {
        Tuning::Blocks
    } else if usual == Tuning::General && rewriter.as_unary(Unary::Relu, x).is_some() {
        Tuning::Rectified
    } else if usual == Tuning::General
        && (Layer { tuning: Tuning::Inputs, ..layer }).layout().may_skip_zeros
        && keeps_zeros_of_input(rewriter, x)
    {
        Tuning::Inputs
    } else {
        usual
    };
    Some(Layer { tuning, ..layer })
}

/// Whether `x` is the network's input, moved or scaled at most a few times.
fn keeps_zeros_of_input(rewriter: &Rewriter, x: Value) -> bool {
    let source = |&x: &Value| match *rewriter.op(x) {
        Op::View(_, x) | Op::Binary(Binary::Mul | Binary::Div, x, _) => Some(x),
        _ => None,
    };
    std::iter::successors(Some(x), source).take(4).any(|x| x == Graph::INPUT)
}

/// A stream that has history and no feedback runs many steps at once.
fn usual_tuning(graph: &Graph) -> Tuning {
    if graph.has_memory() && graph.updates().is_empty() { Tuning::Blocks } else { Tuning::General }
}

fn prune(network: Network) -> Network {
    rewrite(network, &[])
}
