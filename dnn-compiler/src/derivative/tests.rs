//! Both directions against finite differences of the evaluator, on random graphs.

use fastrand::Rng;

use super::Derivatives;
use crate::builder::tensor::Tensor;
use crate::builder::{Batch, TensorBuilder};
use crate::graph::{
    Binary, Graph, Network, Op, Parameter, ParameterId, Parameters, Reduction, Unary,
};
use crate::numbers;
use crate::optimize::tests::random::{random_network, seeds};
use crate::testing::{Term, network, optimize};

fn evaluate(graph: &Graph, parameters: &Parameters, input: &[f64]) -> Vec<Vec<f64>> {
    let network = Network { graph: graph.clone(), parameters: parameters.clone() }
        .verified("differentiating");
    network.graph.evaluate(parameters, &[input], |_, _| None).unwrap()
}

/// The network's parameters, with the `values` that the primal part saved.
fn with_saved(
    network: &Network,
    saved: Vec<(ParameterId, usize)>,
    values: Vec<Vec<f64>>,
) -> Parameters {
    let mut parameters = network.parameters.clone();
    for ((id, _), value) in saved.into_iter().zip(values) {
        parameters[id] = Parameter::Embedded(numbers::map(&value, |number| number as f32).into());
    }
    parameters
}

fn takes_root_of_zero(Network { graph, parameters }: &Network, x: &[f64]) -> bool {
    let roots = graph.iter().filter(|(_, node)| matches!(node.op, Op::Unary(Unary::Sqrt, _)));
    let roots = Graph { outputs: roots.map(|(value, _)| value).collect(), ..graph.clone() };
    roots.evaluate(parameters, &[x], |_, _| None).unwrap().concat().contains(&0.0)
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

#[test]
fn derivatives_are_the_limits_of_differences() {
    let mut compared = 0;
    for seed in seeds() {
        let random = &mut Rng::with_seed(seed);
        let mut network = optimize(random_network(random));
        let Ok(Derivatives { primal, saved, pullback, pushforward }) =
            Derivatives::graphs(&mut network, true)
        else {
            continue;
        };
        let mut draw = |len| Vec::from_iter((0..len).map(|_| random.f64() * 4.0 - 2.0));
        let (x, direction, weights) =
            (draw(network.inputs()), draw(network.inputs()), draw(network.outputs()));
        let at = |step: f64| {
            let moved = Vec::from_iter(x.iter().zip(&direction).map(|(x, along)| x + step * along));
            dot(&network.evaluate(&moved).unwrap(), &weights)
        };
        let [expected, rough] = [1e-6, 1e-5].map(|step| (at(step) - at(-step)) / (2.0 * step));

        let mut values = evaluate(&primal, &network.parameters, &x);
        // A steep slope magnifies the rounding of what is saved, and so does a deviation of zero.
        let is_steep = !values.iter().flatten().all(|number| number.abs() < 1e4);
        if is_steep || takes_root_of_zero(&network, &x) {
            continue;
        }
        let parameters = with_saved(&network, saved, values.split_off(1));
        let gradient = evaluate(&pullback, &parameters, &weights).remove(0);
        let tangent = evaluate(&pushforward.unwrap(), &parameters, &direction).remove(0);
        // What is saved has the precision of `f32`.
        let tolerance =
            1e-5 * gradient.iter().chain(&tangent).fold(1.0, |sum, number| sum + number.abs());
        // Otherwise a kink is near.
        if (expected - rough).abs() < 1e-6 * (1.0 + expected.abs()) {
            for found in [dot(&gradient, &direction), dot(&tangent, &weights)] {
                assert!(
                    (found - expected).abs() < tolerance,
                    "seed {seed}: {found} is not {expected}\n{}",
                    network.graph
                );
            }
            compared += 1;
        }
    }
    assert!(compared > seeds().end * 3 / 4, "only {compared} graphs were compared");
}

/// Asserts that both directions give the `expected` gradient of a network with one output.
#[track_caller]
fn assert_gradient(network: Network, x: [f64; 2], expected: [f64; 2]) {
    let mut network = optimize(network);
    let Derivatives { primal, saved, pullback, pushforward } =
        Derivatives::graphs(&mut network, true).unwrap();
    let values = evaluate(&primal, &network.parameters, &x).split_off(1);
    let (parameters, pushforward) = (with_saved(&network, saved, values), pushforward.unwrap());
    let along = |direction: [f64; 2]| evaluate(&pushforward, &parameters, &direction)[0][0];
    assert_eq!(evaluate(&pullback, &parameters, &[1.0])[0], expected, "in reverse");
    assert_eq!([[1.0, 0.0], [0.0, 1.0]].map(along), expected, "forward");
}

#[test]
fn an_infinite_slope_that_no_change_reaches_spoils_nothing() {
    let sum = |function: fn(Term) -> Term| network(2, |x| function(x).reduce(Reduction::Sum));
    assert_gradient(sum(|x| x.apply(Unary::Relu).apply(Unary::Sqrt)), [-1.0, 4.0], [0.0, 0.25]);
    let root = sum(|x| x.apply(Unary::Relu).with_number(Binary::Pow, 0.25));
    assert_gradient(root, [-1.0, 1.0], [0.0, 0.25]);
    assert_gradient(sum(|x| x.above(0.0).select(x.apply(Unary::Log), x)), [0.0, 2.0], [1.0, 0.5]);
    let inverse = sum(|x| x.above(0.0).select(x.number(1.0).with(Binary::Div, x), x));
    assert_gradient(inverse, [0.0, 2.0], [1.0, -0.25]);
    let capped = sum(|x| x.apply(Unary::Exp).with_number(Binary::Min, 10.0));
    assert_gradient(capped, [100.0, 0.0], [0.0, 1.0]);
}

#[test]
fn a_length_has_no_slope_at_zero() {
    let length = || network(2, |x| x.square().reduce(Reduction::Sum).apply(Unary::Sqrt));
    assert_gradient(length(), [0.0, 0.0], [0.0, 0.0]);
    assert_gradient(length(), [0.0, -2.0], [0.0, -1.0]);
    assert_gradient(network(2, |x| x.square().mean().apply(Unary::Sqrt)), [0.0; 2], [0.0; 2]);
    let root = network(2, |x| x.apply(Unary::Sqrt).reduce(Reduction::Sum));
    assert_gradient(root, [0.0, 4.0], [f64::INFINITY, 0.25]);
}

#[test]
fn a_prelu_has_its_left_slope_at_zero() {
    let b = TensorBuilder::new(2, Batch::Any);
    let y = b.prelu(&b.input(), &Tensor::floats(&[0.25, 0.5])).unwrap();
    let sum = b.reduce(Reduction::Sum, &y, &[0]).unwrap();
    assert_gradient(b.finish(&sum).unwrap(), [0.0, 0.0], [0.25, 0.5]);
}
