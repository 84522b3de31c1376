//! Where the last bit of a value matters, and what may be saved where it does not.

use super::rewriter::Rewriter;
use crate::graph::{Binary, Filter, Layer, Network, Op, Parameters, Reduction, RowFunction};

/// For each value, whether rounding it another way could change an output by far more than that.
///
/// `floor(41 / 41)` is 1, but `floor(41 * (1 / 41))` is 0. And `3 - 21 / 7` is 0, which no
/// factor can enlarge, but `3 - 21 * (1 / 7)` is not.
pub fn fragile_values(network: &Network) -> Vec<bool> {
    use Binary::{Add, Div, Equal, Less, LessOrEqual, Max, Min, Mul, Pow, Sub};
    let (graph, depths) = (&network.graph, trained_depths(network));
    let mut fragile = vec![false; graph.nodes.len()];
    // The next step may do anything with an update.
    graph.updates().iter().for_each(|update| fragile[update.0] = true);
    for (value, node) in graph.iter().rev() {
        let only_if = |condition: bool| if condition { node.op.operands() } else { vec![] };
        let operands = match node.op {
            Op::Dense(_, x) => only_if(depths[x.0] == depths[value.0]),
            Op::Stencil(stencil, x) => {
                let adds = stencil.filter != Filter::Pool(Reduction::Max);
                only_if(depths[x.0] == depths[value.0] && (adds || fragile[value.0]))
            }
            _ if fragile[value.0] => node.op.operands(),
            Op::Unary(function, _) => only_if(function.amplifies_rounding()),
            Op::Binary(Div, _, x) | Op::Select(x, ..) | Op::Lookup { indices: x, .. } => vec![x],
            Op::Binary(Less | LessOrEqual | Equal | Pow, ..)
            | Op::MatMul(..)
            | Op::Scan(..)
            | Op::Transposed(..)
            | Op::Scatter { .. } => node.op.operands(),
            // Terms can cancel exactly, unless one has been through a further trained layer.
            Op::Binary(Add | Sub, a, b) => {
                [a, b].into_iter().filter(|x| depths[x.0] == depths[value.0]).collect()
            }
            Op::Reduce { reduction, .. } => {
                only_if(matches!(reduction, Reduction::Sum | Reduction::ArgMax))
            }
            Op::Rowwise { function, .. } => {
                only_if(matches!(function, RowFunction::Normalize { .. }))
            }
            Op::Input(_)
            | Op::Parameter(_)
            | Op::Binary(Mul | Min | Max, ..)
            | Op::View(..)
            | Op::Concat { .. }
            | Op::Yielded(..)
            | Op::Gate(..)
            | Op::Quantized(..)
            | Op::State { .. }
            | Op::History { .. } => vec![],
        };
        operands.iter().for_each(|operand| fragile[operand.0] = true);
    }
    fragile
}

/// For each value, the most trained layers on a path to it.
fn trained_depths(Network { graph, parameters }: &Network) -> Vec<usize> {
    let mut depths: Vec<usize> = Vec::new();
    for node in &graph.nodes {
        let before = node.op.operands().iter().map(|x| depths[x.0]).max().unwrap_or(0);
        let is_trained = node.op.layer().is_some_and(|layer| is_trained(&layer, parameters));
        depths.push(before + usize::from(is_trained));
    }
    depths
}

/// Trained weights use all their digits, so no two libraries agree on such a layer's last bit.
/// Weights that someone wrote down, such as 41 and 0.75, can give exact results, but are
/// never replaced.
pub fn is_trained(layer: &Layer, parameters: &Parameters) -> bool {
    /// The bits of an `f32` after its five leading ones.
    const LATER_DIGITS: u32 = (1 << 19) - 1;
    let is_long = |weight: &f32| weight.to_bits() & LATER_DIGITS != 0 && weight.fract() != 0.0;
    parameters.are_replaceable
        || parameters.embedded(layer.weights).is_some_and(|weights| weights.iter().any(is_long))
}

/// A division by a constant, as the multiplication that is several times faster.
pub fn without_division(rewriter: &mut Rewriter, op: &Op, fragile: bool) -> Option<Op> {
    let Op::Binary(Binary::Div, x, divisors) = *op else { return None };
    let is_fixed = !rewriter.parameters().are_replaceable;
    let reciprocal = |&divisor: &f32| {
        let reciprocal = 1.0 / divisor;
        let exact = is_fixed && f64::from(reciprocal) * f64::from(divisor) == 1.0;
        // One deviation of zero must not make a retrained file differ from its example.
        let is_usable = reciprocal.is_normal() || divisor == 0.0 && !is_fixed;
        (is_usable && (exact || !fragile)).then_some(reciprocal)
    };
    let view = if let Op::View(view, stored) = rewriter.op(divisors) {
        Some((view.clone(), *stored))
    } else {
        None
    };
    let stored = rewriter.numbers(view.as_ref().map_or(divisors, |view| view.1))?;
    let reciprocals = rewriter.constant(stored.iter().map(reciprocal).collect::<Option<_>>()?);
    let factors = view.map_or(reciprocals, |(view, _)| rewriter.view(view, reciprocals));
    Some(Op::Binary(Binary::Mul, x, factors))
}
