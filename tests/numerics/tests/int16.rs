//! `precision = int16` against plain integers and against `f32`, on every instruction set.

use std::array;
use std::iter::zip;

use dnn_numerics::extreme_weights::{INPUTS, patterns, rows};
use dnn_numerics::{
    Outcome, assert_digest, compare_examples, entry_points, stream_entry_points, uniform,
};
use dnn_runtime::network;

/// On both sides of each tile's size.
const LENGTHS: [usize; 8] = [0, 1, 3, 4, 11, 12, 13, 29];
/// Of the largest output.
const TOLERANCE: f32 = 1e-3;

fn random_rows<const N: usize>(count: usize) -> Vec<[f32; N]> {
    let random = &mut fastrand::Rng::with_seed(1);
    (0..count).map(|_| array::from_fn(|_| 2.0 * uniform(random))).collect()
}

/// They must be close, but too far apart for `f32` to have computed both.
#[track_caller]
fn assert_rounded(outcome: &Outcome, exact: &[f32]) {
    let largest = exact.iter().fold(0.0, |largest, y| y.abs().max(largest));
    for (isa, outputs) in outcome {
        assert!(outputs.iter().all(|y| y.is_finite()), "on {isa}");
        let error = zip(outputs, exact).fold(0.0, |most, (a, b)| (a - b).abs().max(most)) / largest;
        assert!((1e-5..TOLERANCE).contains(&error), "off by {error} on {isa}");
    }
}

network! {
    struct Exact<301 => relu 131 => tanh 70 => linear 5> = concat!(env!("OUT_DIR"), "/dense.json");
    struct Dense<301 => relu 131 => tanh 70 => linear 5> = concat!(env!("OUT_DIR"), "/dense.json"),
        precision = int16;
}

#[test]
fn dense_layers() {
    let inputs = random_rows(29);
    let outcome = entry_points("dense", &Dense, &inputs, &LENGTHS);
    assert_rounded(&outcome, &Vec::from_iter(inputs.iter().flat_map(|x| Exact.forward(x))));
    assert_digest(0xf25d_8167, [outcome]);
}

#[test]
fn what_is_not_finite_spoils_its_own_row_alone() {
    let mut inputs = random_rows(29);
    let unusual = [f32::NAN, -f32::NAN, f32::INFINITY, f32::NEG_INFINITY];
    for (turn, value) in unusual.into_iter().enumerate() {
        inputs[7 * turn][100 * turn] = value;
    }
    for (isa, outputs) in entry_points("dense", &Dense, &inputs, &LENGTHS) {
        for (row, y) in outputs.chunks(5).enumerate() {
            assert!(y.iter().all(|y| y.is_nan() == (row % 7 == 0 && row < 28)), "{y:?} on {isa}");
        }
    }
}

#[test]
fn recurrent_layers() {
    network! {
        struct Exact<41 => lstm 73> = concat!(env!("OUT_DIR"), "/lstm.json");
        struct Lstm<41 => lstm 73> = concat!(env!("OUT_DIR"), "/lstm.json"), precision = int16;
    }
    let (inputs, mut state) = (random_rows(150), Exact.state());
    let outcome = stream_entry_points("lstm", &Lstm, &inputs);
    assert_rounded(
        &outcome,
        &Vec::from_iter(inputs.iter().flat_map(|x| Exact.step(&mut state, x))),
    );
    assert_digest(0xfe40_2923, [outcome]);
}

#[test]
fn convolutions() {
    network! { struct Net = concat!(env!("FIXTURES"), "/onnx/wide_filters.onnx"), precision = int16; }
    let examples = include_str!("../../fixtures/onnx/wide_filters.txt");
    let outcome = compare_examples(&Net, "wide_filters.txt", examples, 3e-3);
    assert_digest(0x469f_2822, [outcome]);
}

/// The multiples of a step that bounds a vector's norm and its numbers, and that step.
fn rounded(numbers: &[f32], norm: f64) -> (Vec<i64>, f64) {
    let numbers = numbers.iter().map(|&x| f64::from(x));
    let length = numbers.clone().map(|x| x * x).sum::<f64>().sqrt();
    let step = numbers.clone().fold(length / norm, |step, x| step.max(x.abs() / 32_767.0));
    (numbers.map(|x| (x / step).round_ties_even() as i64).collect(), step)
}

#[test]
fn the_largest_sums_are_those_of_plain_integers() {
    network! { struct Net<4096 => linear 30> = concat!(env!("OUT_DIR"), "/extreme.json"), precision = int16; }
    let mut inputs = Vec::new();
    for factor in [1.0, -1e-20, 1e19] {
        inputs.extend(patterns().concat().iter().map(|x| x * factor));
    }
    let inputs = inputs.as_chunks::<INPUTS>().0;
    let (outcome, weights) = (entry_points("extreme", &Net, inputs, &[15]), rows());
    let mut largest = 0;
    for (row, x) in inputs.iter().enumerate() {
        let (x, step) = rounded(x, 32_000.0);
        for (output, (weights, unit)) in
            weights.iter().map(|row| rounded(row, 65_000.0)).enumerate()
        {
            let sum: i64 = zip(&x, weights).map(|(x, weight)| x * weight).sum();
            let expected = sum as f64 * step * unit;
            for (isa, outputs) in &outcome {
                let actual = f64::from(outputs[row * 30 + output]);
                assert!(
                    (actual - expected).abs() <= 1e-6 * expected.abs(),
                    "{actual:e} is not {expected:e}: {row}, {output} on {isa}"
                );
            }
            largest = largest.max(sum.abs());
        }
    }
    assert!((2_000_000_000..=i32::MAX.into()).contains(&largest), "{largest}");
}
