//! Random graphs, rich in what the rules look for, give the same numbers after optimization.

use std::env;
use std::ops::Range;
use std::rc::Rc;

use fastrand::Rng;

use super::spellings::{LOOK_ALIKES, SPELLINGS};
use super::{disagreement, summary};
use crate::graph::{
    Binary, Graph, Network, Op, Product, Reduction, RowFunction, Scan, Unary, View,
};
use crate::testing::{Term, Weights, network, optimize};

/// `DNN_SEEDS=20000` tries more.
pub fn seeds() -> Range<u64> {
    0..env::var("DNN_SEEDS").map_or(2000, |seeds| seeds.parse().unwrap())
}

fn step<'a>(random: &mut Rng, x: Term<'a>, other: Term<'a>) -> Term<'a> {
    use Binary::{Add, Div, Max, Min, Mul, Sub};
    let width = x.width();
    let numbers: Vec<f32> = (0..[1, width][random.usize(..2)])
        .map(|_| [0.0, 1.0, 0.5, -1.0, 0.3 + random.f32(), -0.3 - random.f32()][random.usize(..6)])
        .collect();
    let function = [Add, Sub, Mul, Min, Max][random.usize(..5)];
    match random.usize(..21) {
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
        14 => x.apply([Unary::Relu, Unary::Neg, Unary::Tanh][random.usize(..3)]),
        _ => step_along_axes(random, x, other),
    }
}

/// Takes `x` for a matrix.
fn step_along_axes<'a>(random: &mut Rng, x: Term<'a>, other: Term<'a>) -> Term<'a> {
    let (rows, columns) = (random.usize(1..4), random.usize(1..5));
    let resized = |x: Term<'a>, len| x.gather((0..len).map(|at| at % x.width()));
    let x = resized(x, rows * columns);
    let function = [Binary::Add, Binary::Sub, Binary::Mul][random.usize(..3)];
    let reduction = [Reduction::Sum, Reduction::Min, Reduction::Max][random.usize(..3)];
    let each_row = |row: Term<'a>| row.view(View::strided(0, &[rows, row.width()], &[0, 1]));
    let each_column = |column: Term<'a>| column.view(View::strided(0, &[rows, columns], &[1, 0]));
    let mut table = |len| x.table(&(0..len).map(|_| random.f32() + 0.3).collect::<Vec<_>>());
    let (row, entries) = (table(columns), table(rows * columns));
    match random.usize(..12) {
        0 => x.view(View::strided(0, &[columns, rows], &[1, columns])),
        1 => x.with(function, each_row(row)),
        2 => x.with(function, each_column(x.reduce_axis(reduction, columns, 1))),
        3 => x.reduce_axis(reduction, rows, columns),
        4 => x.through(Weights::trained(columns, random.usize(1..5))),
        5 => {
            let y = x.through(Weights::trained(columns, columns));
            y.with(function, if random.bool() { each_row(row) } else { entries })
        }
        6 => x.rowwise([RowFunction::Softmax, RowFunction::LogSoftmax][random.usize(..2)], columns),
        7 => {
            let lowered = x - each_column(x.reduce_axis(Reduction::Max, columns, 1));
            let powers = lowered.apply(Unary::Exp);
            powers / each_column(powers.reduce_axis(Reduction::Sum, columns, 1))
        }
        8 => x.join_rows(rows, resized(other, rows * random.usize(1..3))),
        9 => {
            let stacks = if random.bool() { rows } else { 1 };
            let product = Product { stacks, rows: rows / stacks, depth: columns, columns: 2 };
            let factor = resized(if random.bool() { other } else { entries }, stacks * columns * 2);
            x.push(Op::MatMul(product, x.value, factor.value), rows * 2)
        }
        10 => {
            // Indices come from the input alone, so that no rounding can move them to another row.
            let mut input = x;
            input.value = Graph::INPUT;
            let indices = if random.bool() { input } else { x.table(&[-1.0, 0.0]) };
            let table = if random.bool() { x } else { entries }.value;
            let lookup = Op::Lookup { width: columns, table, indices: indices.value };
            x.push(lookup, indices.width() * columns)
        }
        _ => {
            let mut body = Graph::new(columns);
            let next = body.push(Op::Input(1), columns);
            body.outputs = vec![body.push(Op::Binary(function, Graph::INPUT, next), columns); 2];
            let (is_backward, body) = (random.bool(), Rc::new(body));
            let scan = Scan { steps: rows, is_backward, states: 1, sequences: 1, body };
            let (sequence, len) = (columns..scan.result_len(), scan.result_len());
            let all = x.push(Op::Scan(scan, vec![row.value, x.value]), len);
            all.push(Op::Yielded(sequence, all.value), len - columns)
        }
    }
}

pub fn random_network(random: &mut Rng) -> Network {
    network(random.usize(1..8), |input| {
        let mut terms = vec![input];
        for _ in 0..random.usize(1..12) {
            let other = terms[random.usize(..terms.len())];
            terms.push(step(random, terms[terms.len() - 1], other));
        }
        terms[terms.len() - 1].join(terms[random.usize(..terms.len())])
    })
}

/// The verifier has checked the rest.
fn assert_no_dead_nodes(graph: &Graph) {
    assert!(graph.needed().iter().all(|&needed| needed), "a node is dead:\n{graph}");
}

#[test]
fn optimization_changes_no_result_beyond_rounding_and_keeps_nans() {
    let mut unseen: Vec<&str> = SPELLINGS.iter().map(|group| group.0).collect();
    unseen.extend(["View", "Concat", "Reduce", "MatMul", "Lookup", "Scan"]);
    for seed in seeds() {
        let random = &mut Rng::with_seed(seed);
        let before = random_network(random);
        let after = optimize(before.clone());
        assert_no_dead_nodes(&after.graph);
        let optimized = summary(&after);
        unseen.retain(|pattern| !optimized.contains(pattern));

        let width = before.inputs();
        for with_nan in [false, false, true] {
            let mut input: Vec<f64> = (0..width).map(|_| random.f64() * 4.0 - 2.0).collect();
            if with_nan {
                input[random.usize(..width)] = f64::NAN;
            }
            let found = disagreement(&before, &after, &input);
            assert_eq!(found, None, "seed {seed}:\n{}\n\n{}", before.graph, after.graph);
        }
    }
    assert!(unseen.is_empty(), "no graph gave rise to {unseen:?}");
}
