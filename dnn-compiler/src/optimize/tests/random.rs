//! Random graphs, rich in what the rules look for, give the same numbers after optimization.

use fastrand::Rng;

use super::optimize;
use super::spellings::{LOOK_ALIKES, SPELLINGS};
use super::term::{Term, graph};
use super::{disagreement, summary};
use crate::graph::{Binary, Graph, Op, Reduction, Unary};

fn step<'a>(random: &mut Rng, x: Term<'a>, other: Term<'a>) -> Term<'a> {
    use Binary::{Add, Div, Max, Min, Mul, Sub};
    let width = x.width();
    let numbers: Vec<f32> = (0..[1, width][random.usize(..2)])
        .map(|_| [0.0, 1.0, 0.5, -1.0, 0.3 + random.f32(), -0.3 - random.f32()][random.usize(..6)])
        .collect();
    let function = [Add, Sub, Mul, Min, Max][random.usize(..5)];
    match random.usize(..15) {
        // A vector of one or two numbers leaves a norm too little to be well conditioned.
        0..=2 if width > 2 => {
            let groups = [SPELLINGS, LOOK_ALIKES][random.usize(..3) / 2];
            let spellings = groups[random.usize(..groups.len())].1;
            spellings[random.usize(..spellings.len())](x)
        }
        0..=3 => x.matmul(random.usize(1..8)),
        4..=5 => x.with(function, x.constant(&numbers)),
        6 => x.constant(&numbers).with(function, x),
        // The divisors are `f32` already: folding would round them, where evaluating does not.
        7 => x.with(Div, x.constant(&numbers.iter().map(|n| n.exp()).collect::<Vec<_>>())),
        8 => x.with(function, other.gather((0..width).map(|i| i % other.width()))),
        9 => x.gather((0..random.usize(1..8)).map(|_| random.usize(..width))),
        10 => {
            let cut = random.usize(..width);
            let tail = x.gather(cut..width);
            if cut > 0 && random.bool() { x.gather(0..cut).join(tail) } else { tail }
        }
        11 => x.join(other),
        12 => x.reduce([Reduction::Sum, Reduction::Max][random.usize(..2)]).splat(width),
        // Broadcast on one side only, where a pattern may take one number for the whole vector.
        13 => {
            let number = x.gather([random.usize(..width)]);
            let gate = number.apply([Unary::Sigmoid, Unary::Tanh][random.usize(..2)]);
            x + number.splat(width) * gate
        }
        _ => x.apply([Unary::Relu, Unary::Neg, Unary::Tanh][random.usize(..3)]),
    }
}

fn random_graph(random: &mut Rng) -> Graph {
    graph(random.usize(1..8), |input| {
        let mut terms = vec![input];
        for _ in 0..random.usize(1..12) {
            let other = terms[random.usize(..terms.len())];
            terms.push(step(random, terms[terms.len() - 1], other));
        }
        terms[terms.len() - 1].join(terms[random.usize(..terms.len())])
    })
}

fn assert_well_formed(graph: &Graph) {
    let readers = graph.readers();
    for (value, node) in graph.iter().skip(1) {
        assert!(value == graph.output || !readers[value.0].is_empty(), "{value:?} is dead");
        let operands = node.op.operands();
        assert!(operands.iter().all(|&operand| operand < value));
        let widths: Vec<usize> = operands.iter().map(|&operand| graph[operand].width).collect();
        let fits = match &node.op {
            Op::Input => false,
            Op::Constant(numbers) => numbers.len() == node.width,
            Op::Dense(layer, _) => (layer.inputs, layer.outputs) == (widths[0], node.width),
            Op::Splat(_) => widths == [1],
            Op::Gather(positions, _) => positions.len() == node.width,
            Op::Concat(_) => widths.iter().sum::<usize>() == node.width,
            Op::Reduce(..) => node.width == 1,
            _ => widths.iter().all(|&width| width == node.width),
        };
        assert!(fits, "{node:?} has operands of widths {widths:?}");
    }
}

#[test]
fn optimization_changes_no_result_beyond_rounding_and_keeps_nans() {
    let mut unseen: Vec<&str> = SPELLINGS.iter().map(|group| group.0).collect();
    // The last one takes a mean from a flat row.
    for seed in (0..2000).chain([13817]) {
        let random = &mut Rng::with_seed(seed);
        let before = random_graph(random);
        let after = optimize(before.clone());
        assert_well_formed(&after);
        let (written, optimized) = (summary(&before), summary(&after));
        unseen.retain(|pattern| !optimized.contains(pattern));

        let width = before.nodes[0].width;
        for with_nan in [false, false, true] {
            let mut input: Vec<f64> = (0..width).map(|_| random.f64() * 4.0 - 2.0).collect();
            if with_nan {
                input[random.usize(..width)] = f64::NAN;
            }
            let found = disagreement(&before, &after, &input);
            assert_eq!(found, None, "seed {seed}: {written}\n{optimized}");
        }
    }
    assert!(unseen.is_empty(), "no graph gave rise to {unseen:?}");
}
