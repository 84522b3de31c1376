//! Both directions against finite differences of the evaluator, on random graphs.

use fastrand::Rng;

use super::Derivatives;
use crate::graph::{Graph, Network, Parameter, Parameters};
use crate::numbers;
use crate::optimize::tests::random::{random_network, seeds};
use crate::testing::optimize;

fn evaluate(graph: &Graph, parameters: &Parameters, input: &[f64]) -> Vec<Vec<f64>> {
    let network = Network { graph: graph.clone(), parameters: parameters.clone() }
        .verified("differentiating");
    network.graph.evaluate(parameters, &[input], |_, _| None).unwrap()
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

        let (mut values, mut parameters) =
            (evaluate(&primal, &network.parameters, &x), network.parameters.clone());
        // The slope of a root of zero is infinite, even where the input cannot move that zero.
        if !values.iter().flatten().all(|number| number.abs() < 1e4) {
            continue;
        }
        for ((id, _), value) in saved.into_iter().zip(values.split_off(1)) {
            parameters[id] =
                Parameter::Embedded(numbers::map(&value, |number| number as f32).into());
        }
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
