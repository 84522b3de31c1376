//! Where the last bit of a value matters, and what may be saved where it does not.

use super::builder::Builder;
use crate::graph::{Binary, Graph, Layer, Op, Reduction, Unary};

/// For each value, whether rounding it another way could change an output by far more than that.
///
/// `floor(41 / 41)` is 1, but `floor(41 * (1 / 41))` is 0. And `3 - 21 / 7` is 0, which no
/// factor can enlarge, but `3 - 21 * (1 / 7)` is not.
pub fn fragile_values(graph: &Graph) -> Vec<bool> {
    use Binary::{Add, Div, Equal, Less, LessOrEqual, Pow, Sub};
    use Unary::{Ceil, Cos, Floor, Log, Round, Sin, Sqrt, Trunc};
    let depths = trained_depths(graph);
    let mut fragile = vec![false; graph.nodes.len()];
    for (value, node) in graph.iter().rev() {
        let operands = match node.op {
            Op::Dense(ref layer, _) if is_trained(layer) => vec![],
            _ if fragile[value.0] => node.op.operands(),
            // Each has a jump, a pole, an edge to its domain, or a period that large inputs dwarf.
            Op::Unary(Floor | Ceil | Round | Trunc | Sqrt | Log | Sin | Cos, x)
            | Op::Binary(Div, _, x)
            | Op::Select(x, ..)
            | Op::Lookup { positions: x, .. }
            | Op::Reduce(Reduction::ArgMax, x) => vec![x],
            Op::Binary(Less | LessOrEqual | Equal | Pow, a, b) => vec![a, b],
            // Terms can cancel exactly, unless one has been through a further trained layer.
            Op::Dense(_, x) | Op::Reduce(Reduction::Sum, x) | Op::Normalize { input: x, .. } => {
                vec![x]
            }
            Op::Binary(Add | Sub, a, b) => {
                [a, b].into_iter().filter(|x| depths[x.0] == depths[value.0]).collect()
            }
            _ => vec![],
        };
        operands.iter().for_each(|operand| fragile[operand.0] = true);
    }
    fragile
}

/// For each value, the most trained layers on a path to it.
fn trained_depths(graph: &Graph) -> Vec<usize> {
    let mut depths: Vec<usize> = Vec::new();
    for node in &graph.nodes {
        let before = node.op.operands().iter().map(|x| depths[x.0]).max().unwrap_or(0);
        depths.push(before + usize::from(matches!(&node.op, Op::Dense(l, _) if is_trained(l))));
    }
    depths
}

/// Trained weights use all their digits, so no two libraries agree on such a layer's last bit.
/// Weights that someone wrote down, such as 41 and 0.75, can give exact results.
pub fn is_trained(layer: &Layer) -> bool {
    /// The bits of an `f32` after its five leading ones.
    const LATER_DIGITS: u32 = (1 << 19) - 1;
    layer.weights.iter().any(|weight| weight.to_bits() & LATER_DIGITS != 0 && weight.fract() != 0.0)
}

/// A division by a constant, as the multiplication that is several times faster.
pub fn without_division(builder: &mut Builder, op: &Op, fragile: bool) -> Option<Op> {
    let Op::Binary(Binary::Div, x, divisors) = *op else { return None };
    let reciprocal = |&divisor: &f32| {
        let reciprocal = 1.0 / divisor;
        let exact = f64::from(reciprocal) * f64::from(divisor) == 1.0;
        (reciprocal.is_normal() && (exact || !fragile)).then_some(reciprocal)
    };
    let reciprocals = builder.numbers(divisors)?.iter().map(reciprocal).collect::<Option<_>>()?;
    Some(Op::Binary(Binary::Mul, x, builder.constant(reciprocals)))
}
