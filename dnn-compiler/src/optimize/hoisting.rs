//! Moves a bias, a batch norm and an activation ahead of the views that follow a convolution, so
//! that it can take them in. Such views spread the phases of a transposed one, and crop them.

use super::rewriter::{Rewriter, rebuild};
use crate::graph::{Graph, Network, Node, Op, Value};

/// No more views are passed.
const DEEPEST: usize = 8;

pub fn hoist(network: Network) -> Network {
    let follows = follows_convolution(&network.graph);
    if !follows.contains(&true) {
        return network;
    }
    rebuild(network, &[], |rewriter, value, Node { op, len }| {
        let hoisted = follows[value.0].then(|| ahead_of_views(rewriter, &op)).flatten();
        hoisted.unwrap_or_else(|| rewriter.add(op, len))
    })
}

/// For each node, whether it alone reads a convolution, through views and arithmetic with constants.
fn follows_convolution(graph: &Graph) -> Vec<bool> {
    let readers = graph.readers();
    let (mut is_linear, mut follows) = (Vec::new(), Vec::new());
    for (_, Node { op, .. }) in graph.iter() {
        let is_private = |x: &Value| readers[x.0].len() == 1 && !graph.outputs.contains(x);
        let continues = op.operands().first().is_some_and(|x| is_linear[x.0] && is_private(x));
        let is_affine = matches!(op, Op::View(..))
            || matches!(*op, Op::Binary(function, _, b) if function.is_arithmetic() && graph.parameter_behind(b).is_some());
        follows.push(continues);
        is_linear
            .push(continues && is_affine || matches!(op, Op::Stencil(..)) && op.layer().is_some());
    }
    follows
}

fn ahead_of_views(rewriter: &mut Rewriter, op: &Op) -> Option<Value> {
    let (mut x, row) = match *op {
        Op::Unary(function, x) if function.is_cheap() => (x, None),
        Op::Binary(function, x, constant) if function.is_arithmetic() => {
            (x, Some((function, rewriter.repeated(constant)?.to_vec())))
        }
        _ => return None,
    };
    let (width, mut views) = (row.as_ref().map_or(1, |(_, row)| row.len()), Vec::new());
    while let Op::View(view, source) = rewriter.op(x)
        && view.moves_whole_rows(width)
        && rewriter.len(*source).is_multiple_of(width)
        && views.len() < DEEPEST
    {
        views.push(view.clone());
        x = *source;
    }
    if views.is_empty() {
        return None;
    }
    let y = match row {
        Some((function, row)) => {
            let constant = rewriter.tiled(row, rewriter.len(x));
            rewriter.binary(function, x, constant)
        }
        None => rewriter.add(op.map_operands(|_| x), rewriter.len(x)),
    };
    Some(views.into_iter().rfold(y, |y, view| rewriter.view(view, y)))
}
