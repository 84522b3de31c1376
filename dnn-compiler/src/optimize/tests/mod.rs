//! Tests of each rule, of what it must leave alone, and of all rules together.

mod arithmetic;
mod layers;
mod patterns;
pub mod random;
mod spellings;

use crate::graph::{Network, Op, RowFunction};
use crate::testing::{Term, network, optimize};

const WIDTH: usize = 4;

/// The operations in order, without the input and constants.
fn summary(Network { graph, .. }: &Network) -> String {
    let name = |op: &Op| match op {
        Op::Input(_) => None,
        Op::Unary(function, _) => Some(format!("{function:?}")),
        Op::Binary(function, ..) => Some(format!("{function:?}")),
        Op::Rowwise { function, .. } => Some(match function {
            RowFunction::Normalize { epsilon, centered: true } => format!("LayerNorm({epsilon})"),
            RowFunction::Normalize { epsilon, .. } => format!("RmsNorm({epsilon})"),
            _ => format!("{function:?}"),
        }),
        Op::View(view, _) if view.is_splat() && view.len() > 1 => Some("Splat".to_owned()),
        _ => format!("{op:?}").split(['(', ' ']).next().map(str::to_owned),
    };
    let computed = graph.iter().filter(|&(value, _)| graph.parameter_behind(value).is_none());
    computed.filter_map(|(_, node)| name(&node.op)).collect::<Vec<_>>().join(" ")
}

/// The first output on which two graphs disagree by more than rounding, or about NaN.
fn disagreement(before: &Network, after: &Network, input: &[f64]) -> Option<(f64, f64)> {
    let [before, after] = [before, after].map(|network| network.evaluate(input).unwrap());
    assert_eq!(before.len(), after.len());
    let size = before.iter().filter(|n| n.is_finite()).fold(1.0, |size, n| n.abs().max(size));
    let agree = |a: f64, b: f64| a == b || (a - b).abs() <= 1e-5 * size || a.is_nan() && b.is_nan();
    before.into_iter().zip(after).find(|&(a, b)| !agree(a, b))
}

/// Optimizes a function of `WIDTH` inputs, and holds the result to the original's numbers.
#[track_caller]
fn optimized(function: impl Fn(Term) -> Term) -> Network {
    let before = network(WIDTH, function);
    let after = optimize(before.clone());
    for input in [[0.3, -1.7, 2.9, 0.0], [-6.0, 25.0, -0.01, 1.0], [0.5, f64::NAN, -0.5, 2.0]] {
        assert_eq!(disagreement(&before, &after, &input), None, "at {input:?}");
    }
    after
}

#[track_caller]
fn becomes(expected: &str, function: impl Fn(Term) -> Term) {
    assert_eq!(summary(&optimized(function)), expected);
}

#[track_caller]
fn stays(function: impl Fn(Term) -> Term) {
    becomes(&summary(&network(WIDTH, &function)), function);
}
