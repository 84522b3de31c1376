//! Constants, identities, divisions and the movement of numbers.

use super::{becomes, optimized, stays, summary};
use crate::graph::Binary::{Equal, Max, Min};
use crate::graph::Unary::{Clip, Exp, Floor, LeakyRelu, Relu, Sin, Sqrt, Tanh};
use crate::graph::{Op, Reduction, Value};
use crate::limits;
use crate::testing::{Term, network, optimize};

#[test]
fn dead_nodes_go_but_the_input_stays() {
    let graph = optimized(|x| {
        x.dense(3).apply(Tanh);
        x.table(&[2.0, 3.0])
    })
    .graph;
    assert!(matches!(graph.nodes[0].op, Op::Input(0)));
    assert_eq!((graph.nodes.len(), graph.result()), (2, Value(1)));
}

#[test]
fn constants_are_folded() {
    becomes("Mul", |x| x * (x.constant(&[1.0, 2.0]).apply(Exp) + 1.0).dense(4));
    becomes("Add", |x| x + x.constant(&[1.0, 2.0]).mean());
}

#[test]
fn expressions_are_opaque() {
    let before = network(4, |x| {
        let [a, b] = [0, 1].map(|number| x.expression(number).apply(Tanh));
        x.dense(4) / a - b
    });
    assert_eq!(summary(&optimize(before)), "Tanh Tanh Dense Div Sub");
}

#[test]
fn equal_nodes_are_made_once() {
    becomes("Tanh Add Mul", |x| (x.apply(Tanh) + x) * (x + x.apply(Tanh)));
    stays(|x| x.apply(LeakyRelu(0.1)) - x.apply(LeakyRelu(0.2)));
    stays(|x| (x - x.apply(Tanh).apply(Exp)).join(x.gather([0, 2]) * x.gather([2, 0])));
    stays(|x| x.reduce(Reduction::Min) - x.reduce(Reduction::Max));
}

#[test]
fn operations_that_do_nothing_go() {
    becomes("", |x| (0.0 + 1.0 * x - 0.0) / 1.0);
    becomes("", |x| -(-x).apply(Clip(f32::NEG_INFINITY, f32::INFINITY)));
    becomes("", |x| x.above(1.0).select(x, x));
    becomes("Tanh", |x| x.number(0.0).select(x, x.apply(Tanh)));
    becomes("View", |x| x.gather([1]).splat(1).reduce(Reduction::Sum));
}

#[test]
fn operations_that_only_seem_to_do_nothing_stay() {
    stays(|x| x * 0.0);
    stays(|x| x - x);
    stays(|x| 0.0 - x);
    stays(|x| 1.0 / x);
    stays(|x| x * [1.0, 2.0]);
    stays(|x| x.gather([1]).reduce(Reduction::ArgMax));
}

#[test]
fn bounds_are_one_clip() {
    becomes("Clip(-1.0, 2.0)", |x| x.with_number(Min, 2.0).with_number(Max, -1.0));
    becomes("Clip(0.0, 6.0)", |x| x.number(6.0).with(Min, x.apply(Relu)));
    becomes("Clip(1.0, 1.0)", |x| x.with_number(Max, 2.0).with_number(Min, 1.0));
    becomes("Relu", |x| x.apply(Clip(0.0, f32::INFINITY)));
    stays(|x| x.with_number(Max, f32::NAN));
    stays(|x| x.with(Max, x.constant(&[0.0, 1.0])));
}

#[test]
fn division_by_a_constant_is_a_multiplication() {
    becomes("Sub Mul Dense", |x| ((x - [1e6, 2.0]) / [3.0, 7.0]).dense(2));
    becomes("Mul Floor", |x| (x / 4.0).apply(Floor));
    becomes("Mul Dense Reduce", |x| (x / 41.0).dense(3).reduce(Reduction::ArgMax));
}

#[test]
fn division_stays_where_its_last_bit_matters() {
    stays(|x| (x / 41.0 + 1.0).gather([1, 0]).apply(Floor));
    stays(|x| (x / 41.0).with_number(Equal, 1.0));
    stays(|x| (1.0 - x / 41.0).apply(Sqrt));
    stays(|x| (x / 0.4).apply(Sin));
    stays(|x| (x / [41.0, 3.0]).reduce(Reduction::ArgMax));
}

#[test]
fn division_stays_where_terms_may_cancel() {
    stays(|x| (x - x.reduce(Reduction::Sum) / 7.0) * 1e8);
    stays(|x| (x / 7.0 - 3e6).matmul(2));
    stays(|x| (x / 7.0).reduce(Reduction::Sum));
    stays(|x| (x / [7.0, 3.0]).normalize(1e-12, true));
    becomes("Mul Dense Add", |x| x / 7.0 + (x / 7.0).matmul(4));
}

#[test]
fn division_stays_without_a_usable_reciprocal() {
    stays(|x| x / [2.0, 0.0]);
    stays(|x| x / 1e-40);
    stays(|x| x / 3e38);
}

#[test]
fn gathers_are_composed() {
    becomes("", |x| x.gather(0..4));
    becomes("", |x| x.gather([3, 0, 1, 2]).gather([1, 2, 3, 0]));
    becomes("View", |x| x.gather([3, 0, 1]).gather([2, 0]));
    becomes("Reduce Splat", |x| x.reduce(Reduction::Max).gather([0; 5]).gather([1, 3]));
    stays(|x| x.gather([1, 0, 2, 3]));
}

#[test]
fn gathers_look_through_concatenations() {
    becomes("Tanh", |x| x.apply(Exp).join(x.apply(Tanh)).gather(4..8));
    becomes("Tanh View", |x| x.apply(Exp).join(x.apply(Tanh)).gather([7, 4]));
    becomes("Tanh View Concat", |x| x.join(x.apply(Tanh)).gather(1..8));
    stays(|x| x.join(x.apply(Tanh)).gather([0, 4, 1, 5]));
}

#[test]
fn concatenations_are_flattened_and_joined() {
    becomes("Tanh Exp Concat", |x| x.join(x.apply(Tanh)).join(x.apply(Exp).join(x)));
    becomes("", |x| x.gather([0]).join(x.gather(1..3)).join(x.gather([3])));
    stays(|x| x.gather(2..4).join(x.gather(0..2)));
    assert_eq!(optimized(|x| x.join(x.number(1.0)).join(x.number(2.0))).graph.nodes.len(), 3);
}

/// Each of these would be quadratic, exponential or as deep as the graph, if rules had no bounds.
#[test]
fn the_largest_graphs_need_little_stack() {
    let steps: [fn(Term) -> Term; 4] = [
        |x| x * x,
        |x| x.apply(Tanh) + x,
        |x| x.join(x).gather([5, 0, 7, 2]),
        |x| x.join(x.gather([0]).apply(Tanh)).gather(1..5),
    ];
    let run = move || {
        for step in steps {
            let before = network(4, |x| (0..limits::NODES / 4).fold(x, |x, _| step(x)));
            let after = optimize(before.clone());
            assert!(after.graph.nodes.len() <= before.graph.nodes.len());
            assert_eq!(super::disagreement(&before, &after, &[0.1, -0.5, 1.0, 0.0]), None);
        }
    };
    std::thread::Builder::new().stack_size(256 << 10).spawn(run).unwrap().join().unwrap();
}
