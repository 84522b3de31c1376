//! Where the last bit of a value matters, and what may be saved where it does not.

use super::builder::Builder;
use crate::graph::{Binary, Graph, Layer, Op, Reduction, Unary};

/// For each value, whether rounding it another way could change an output by far more than that.
///
/// `floor(41 / 41)` is 1, but `floor(41 * (1 / 41))` is 0.
pub fn fragile_values(graph: &Graph) -> Vec<bool> {
    use Unary::{Ceil, Cos, Floor, Log, Round, Sin, Sqrt, Trunc};
    let mut fragile = vec![false; graph.nodes.len()];
    for (value, node) in graph.iter().rev() {
        let operands = match node.op {
            Op::Dense(ref layer, _) if always_rounds(layer) => vec![],
            _ if fragile[value.0] => node.op.operands(),
            // Each has a jump, a pole, an edge to its domain, or a period that large inputs dwarf.
            Op::Unary(Floor | Ceil | Round | Trunc | Sqrt | Log | Sin | Cos, x)
            | Op::Binary(Binary::Div, _, x)
            | Op::Select(x, ..)
            | Op::Lookup { positions: x, .. }
            | Op::Reduce(Reduction::ArgMax, x) => vec![x],
            Op::Binary(Binary::Less | Binary::LessOrEqual | Binary::Equal | Binary::Pow, a, b) => {
                vec![a, b]
            }
            _ => vec![],
        };
        operands.iter().for_each(|operand| fragile[operand.0] = true);
    }
    fragile
}

/// Trained weights use all their digits, so no two libraries agree on such a layer's last bit.
/// Weights that someone wrote down, such as 1 and 0.5, can give exact results.
fn always_rounds(layer: &Layer) -> bool {
    layer.weights[..layer.inputs].iter().any(|weight| weight.to_bits() & 0xff != 0)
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
