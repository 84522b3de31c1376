//! Holds `Pow` to its bound and to C's special cases, on every instruction set of this processor.

use std::collections::BTreeMap;

use dnn_numerics::lanewise::{self, MOST_LANES};
use dnn_numerics::report;
use dnn_runtime::__private::Pow;
use fastrand::Rng;

const BOUND: f64 = 1e-6;
const INFINITY: f32 = f32::INFINITY;
const NAN: f32 = f32::NAN;

/// Calls `judge` with the instruction set, the index of a pair and its power.
fn for_each_power(pairs: &[(f32, f32)], mut judge: impl FnMut(&'static str, usize, f32)) {
    let length = pairs.len().next_multiple_of(MOST_LANES);
    let (x, y): (Vec<f32>, Vec<f32>) = pairs.iter().copied().cycle().take(length).unzip();
    for (isa, powers) in lanewise::binary(Pow, &x, &y) {
        for (index, &power) in powers[..pairs.len()].iter().enumerate() {
            judge(isa, index, power);
        }
    }
}

/// The worst relative error on each instruction set.
type Errors = BTreeMap<&'static str, f64>;

fn assert_within_bound(pairs: &[(f32, f32)], worst: &mut Errors) {
    let exact: Vec<f64> = pairs.iter().map(|&(x, y)| libm::pow(x.into(), y.into())).collect();
    for_each_power(pairs, |isa, index, power| {
        let ((x, y), exact) = (pairs[index], exact[index]);
        let difference = (f64::from(power) - exact).abs();
        let close = if exact.is_nan() {
            power.is_nan()
        } else if power.is_infinite() {
            power == (exact * (1.0 + BOUND)) as f32
        } else if exact.abs() < f32::MIN_POSITIVE.into() {
            difference <= BOUND * f64::from(f32::MIN_POSITIVE)
        } else {
            let worst = worst.entry(isa).or_default();
            *worst = worst.max(difference / exact.abs());
            difference <= BOUND * exact.abs()
        };
        let signed = exact.is_nan() || power.is_sign_negative() == exact.is_sign_negative();
        assert!(close && signed, "pow({x:e}, {y:e}) is {power:e} on {isa}, not {exact:e}");
    });
}

fn assert_exact(cases: &[(f32, f32, f32)]) {
    let pairs: Vec<_> = cases.iter().map(|&(x, y, _)| (x, y)).collect();
    for_each_power(&pairs, |isa, index, power| {
        let (x, y, exact) = cases[index];
        let same = power.to_bits() == exact.to_bits() || (power.is_nan() && exact.is_nan());
        assert!(same, "pow({x:e}, {y:e}) is {power:e} on {isa}, not {exact:e}");
    });
}

/// Most exponents are chosen so that the results cover the range of `f32`, and a little more.
fn random_pair(random: &mut Rng) -> (f32, f32) {
    let x = match random.u8(..4) {
        0 => return (f32::from_bits(random.u32(..)), f32::from_bits(random.u32(..))),
        1 => f32::from_bits(random.u32(..INFINITY.to_bits())),
        // The logarithm is least accurate here.
        2 => 0.5 + 1.5 * random.f32(),
        _ => 1.0 + (random.f32() - 0.5) / (1 << random.u8(..24)) as f32,
    };
    let y = ((200.0 * random.f64() - 108.0) / f64::from(x).ln()) as f32;
    if random.bool() { (x, y) } else { (-x, y.round()) }
}

fn try_random_pairs(thousands: usize) {
    let (mut random, mut worst) = (Rng::with_seed(2027), Errors::new());
    for _ in 0..thousands {
        let pairs: Vec<_> = (0..1000).map(|_| random_pair(&mut random)).collect();
        assert_within_bound(&pairs, &mut worst);
    }
    for (isa, error) in worst {
        report(&format!("pow on {isa}: {error:.2e}"));
    }
}

#[test]
fn random_pairs() {
    try_random_pairs(100);
}

#[test]
#[ignore = "takes minutes"]
fn a_billion_random_pairs() {
    try_random_pairs(1_000_000);
}

#[test]
fn every_pair_of_unusual_values() {
    let small = [0.0, 1e-45, 1e-40, f32::MIN_POSITIVE, 1e-10, 0.5];
    let ordinary = [1f32.next_down(), 1.0, 1f32.next_up(), 1.5, 2.0, 3.0, 127.0, 128.0, 149.0];
    let last_fraction_and_odds = [8_388_607.5, 8_388_609.0, 16_777_215.0];
    let large = [16_777_216.0, 1e9, 4_294_967_296.0, 1e35, f32::MAX, INFINITY, NAN];
    let magnitudes = [&small[..], &ordinary, &last_fraction_and_odds, &large].concat();
    let values: Vec<f32> = magnitudes.into_iter().flat_map(|x| [x, -x]).collect();
    let pairs: Vec<_> = values.iter().flat_map(|&x| values.iter().map(move |&y| (x, y))).collect();
    assert_within_bound(&pairs, &mut Errors::new());
}

#[test]
fn special_cases_are_exact() {
    assert_exact(&[
        (1.0, NAN, 1.0),
        (1.0, -INFINITY, 1.0),
        (NAN, 0.0, 1.0),
        (0.0, 0.0, 1.0),
        (-INFINITY, -0.0, 1.0),
        (NAN, 1.0, NAN),
        (-1.0, NAN, NAN),
        (0.0, NAN, NAN),
        (-1.0, INFINITY, 1.0),
        (-1.0, 16_777_215.0, -1.0),
        (-8.0, 1.0 / 3.0, NAN),
        (0.0, 1e-45, 0.0),
        (-0.0, 3.0, -0.0),
        (-0.0, 0.5, 0.0),
        (-0.0, -3.0, -INFINITY),
        (-0.0, -2.0, INFINITY),
        (-0.5, INFINITY, 0.0),
        (-0.5, -INFINITY, INFINITY),
        (-2.0, INFINITY, INFINITY),
        (2.0, -INFINITY, 0.0),
        (-INFINITY, 3.0, -INFINITY),
        (-INFINITY, 0.5, INFINITY),
        (-INFINITY, -3.0, -0.0),
        (INFINITY, -0.5, 0.0),
        (2.0, 128.0, INFINITY),
    ]);
}

#[test]
fn whole_powers_of_two_are_exact() {
    let cases: Vec<_> = (-149..128).map(|n| (2.0, n as f32, libm::ldexpf(1.0, n))).collect();
    assert_exact(&cases);
}
