//! What is folded into dense layers, and what is not.

use super::{WIDTH, becomes, optimized, stays};
use crate::graph::Unary::{Floor, Relu, Tanh};
use crate::graph::{Layer, Network, Op};
use crate::testing::{Term, Weights, network, optimize};

fn only_layer(Network { graph, .. }: &Network) -> Layer {
    let [_, node] = &graph.nodes[..] else { panic!("more than a layer:\n{graph}") };
    let Op::Dense(layer, _) = node.op else { panic!("not a layer:\n{graph}") };
    layer
}

fn only_weights(network: &Network) -> Weights {
    let Layer { outputs, weights, bias, .. } = only_layer(network);
    let numbers = |id| network.parameters.embedded(id).unwrap().to_vec();
    Weights { outputs, matrix: numbers(weights), bias: bias.map(numbers) }
}

fn identity(bias: f32) -> Weights {
    let matrix = (0..WIDTH * WIDTH).map(|i| f32::from(i % (WIDTH + 1) == 0)).collect();
    Weights { outputs: WIDTH, matrix, bias: Some(vec![bias; WIDTH]) }
}

fn sum_times(weight: f32) -> Weights {
    Weights { outputs: 1, matrix: vec![weight; WIDTH], bias: None }
}

#[test]
fn a_bias_joins_its_layer_bit_for_bit() {
    for bias in [[0.1, -3e7], [0.0, 0.0]] {
        let network = optimized(|x| x.matmul(2) + bias);
        assert_eq!(
            only_weights(&network),
            Weights { bias: Some(bias.to_vec()), ..Weights::trained(WIDTH, 2) }
        );
    }
    becomes("Dense Floor", |x| x.dense(3).apply(Floor));
}

#[test]
fn scales_and_batch_norms_are_folded() {
    becomes("Dense Relu", |x| ((x.dense(3) - [0.5, -2.0]) * [3.0, -0.1] + [1.0, 2.0]).apply(Relu));
    becomes("Dense", |x| 0.25 * (x.dense(3) / [3.0, 7.0]));
    assert_eq!(only_layer(&optimized(|x| x.matmul(3) * 3.0)).bias, None);
}

#[test]
fn a_gather_of_outputs_is_a_smaller_layer() {
    let network = optimized(|x| (x.dense(6).gather([4, 1, 2]) * [2.0, 3.0]).gather(0..2));
    assert_eq!(only_weights(&network).matrix.len(), 2 * WIDTH);
    stays(|x| x.matmul(2).gather([0, 1, 0, 1]));
}

#[test]
fn nothing_before_a_layer_is_folded() {
    stays(|x| ((x - [1e6, 2.0]) * [3.0, 0.5]).matmul(2));
    stays(|x| x.gather([0, 2]).matmul(2));
}

#[test]
fn a_large_bias_is_not_rounded_again() {
    becomes("Dense Mul Add", |x| (x.matmul(2) - 1e6) * 0.3 + 0.1);
    stays(|x| x.through(identity(-1e6)) + 0.01);
}

#[test]
fn folded_numbers_stay_in_range() {
    stays(|x| x.matmul(2) + [1.0, f32::NEG_INFINITY]);
    stays(|x| x.matmul(2) * [1.0, f32::NAN]);
    stays(|x| x.matmul(2) * [1.0, 0.0]);
    stays(|x| x.matmul(2) * 1e-6);
    stays(|x| x.matmul(2) * 1e6);
    stays(|x| x.through(sum_times(1e38)) * 100.0);
}

#[test]
fn exact_layers_stay_exact_before_a_jump() {
    stays(|x| (x.through(identity(0.0)) / 41.0).apply(Floor));
    stays(|x| (x / 41.0).through(identity(0.0)).apply(Floor));
    stays(|x| x - x.through(sum_times(1.0)) / 7.0);
}

#[test]
fn only_arithmetic_that_a_layer_can_do_is_folded() {
    stays(|x| 2.0 / x.matmul(2));
    stays(|x| x.matmul(2).apply(Tanh) * 2.0);
    stays(|x| x.matmul(WIDTH) + x);
}

#[test]
fn a_result_with_other_readers_is_kept() {
    stays(|x| {
        let y = x.matmul(3);
        y.join(y * 2.0)
    });
}

#[test]
fn a_shared_layer_stays_shared() {
    stays(|x| {
        let shared = x.embed(Weights::trained(WIDTH, WIDTH));
        (x.layer(shared) * 2.0).layer(shared) * 3.0
    });
}

#[test]
fn weights_are_not_copied() {
    let functions: [fn(Term) -> Term; 2] = [|x| x.matmul(3), |x| x.matmul(3) * 3.0 + 1.0];
    for function in functions {
        let before = network(WIDTH, function);
        let Op::Dense(layer, _) = before.graph.nodes[1].op else { panic!("{}", before.graph) };
        let address = before.parameters.embedded(layer.weights).unwrap().as_ptr();
        let after = optimize(before);
        let matrix = after.parameters.embedded(only_layer(&after).weights).unwrap();
        assert_eq!(matrix.as_ptr(), address);
    }
}
