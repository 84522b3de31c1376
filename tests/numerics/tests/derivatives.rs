//! Derivatives against `f64`: through each form of the transposed kernel, in the tails and at kinks.

use std::f64::consts::{PI, SQRT_2};

use dnn_numerics::{assert_digest, differentiate};
use dnn_runtime::network;

#[test]
fn every_layout_of_a_layer_has_its_transpose() {
    assert_digest(
        0xbca0_2184,
        [
            differentiate!(3 => tanh 4 => tanh 5 => softmax 2),
            differentiate!(131 => selu 1 => gelu 7 => log_softmax 3),
            differentiate!(135 => elu 64 => layer_norm => mish 33 => sigmoid 14),
            differentiate!(21 => relu 130 => relu 300 => leaky_relu 9),
        ],
    );
}

#[test]
fn a_network_that_widens_goes_forward() {
    assert_digest(
        0x942c_f6a1,
        [
            differentiate!(2 => silu 9 => layer_norm => softmax 5),
            differentiate!(17 => residual(gelu_tanh 20 => linear 17) => softplus 40 => log_softmax 19),
        ],
    );
}

fn sigmoid(x: f64) -> f64 {
    1.0 / (1.0 + (-x).exp())
}

macro_rules! slopes {
    ($([$($step:tt)*] $slope:expr;)*) => {$({
        let net = network!(1 => linear 1 => $($step)*).with_layers((&[[1.0]], &[0.0]));
        assert_slope(stringify!($($step)*), |x| net.vjp(&[x], &[1.0]).1[0], $slope);
    })*};
}

/// Holds a derivative to a few parts in a million of itself, wherever `f32` holds it.
fn assert_slope(step: &str, found: impl Fn(f32) -> f32, exact: fn(f64) -> f64) {
    for x in (-1200..1200).map(|at| at as f32 / 13.0).chain([-1e30, -1e4, 1e4, 1e30]) {
        let (found, exact) = (f64::from(found(x)), exact(x.into()));
        // Near a root, only the terms' size can be asked for. Far out, an exponent's rounding grows.
        let size = if x.abs() < 3.0 { exact.abs().max(0.1) } else { exact.abs() };
        let tolerance = size * (2e-6 + 2e-7 * -size.clamp(1e-38, 1.0).ln()) + 1e-34;
        assert!((found - exact).abs() <= tolerance, "{step} at {x}: {found:e} is not {exact:e}");
    }
}

#[test]
fn slopes_keep_their_digits_in_the_tails_and_are_pytorchs_at_kinks() {
    slopes! {
        [relu] |x| f64::from(x > 0.0);
        [leaky_relu(0.25)] |x| if x > 0.0 { 1.0 } else { 0.25 };
        [leaky_relu(-0.5)] |x| if x > 0.0 { 1.0 } else { -0.5 };
        [elu(0.5)] |x| if x > 0.0 { 1.0 } else { 0.5 * x.exp() };
        [selu] |x| 1.0507009873554805 * if x > 0.0 { 1.0 } else { 1.6732632423543772 * x.exp() };
        [clip(-1.0, 2.0)] |x| f64::from((-1.0..=2.0).contains(&x));
        [tanh] |x| x.cosh().powi(-2);
        [sigmoid] |x| sigmoid(x) * sigmoid(-x);
        [softplus] sigmoid;
        [silu] |x| sigmoid(x) * (1.0 + x * sigmoid(-x));
        [gelu] |x| libm::erfc(-x / SQRT_2) / 2.0 + x * (-x * x / 2.0).exp() / (2.0 * PI).sqrt();
        [gelu_tanh] |x| {
            let [u, rise] = [1.0, 3.0].map(|power| (8.0 / PI).sqrt() * (x + power * 0.044715 * x.powi(3)));
            sigmoid(u) * (1.0 + rise * sigmoid(-u))
        };
        [mish] |x| {
            let softplus = x.exp().ln_1p();
            softplus.tanh() + x * sigmoid(x) * softplus.cosh().powi(-2)
        };
    }
}

#[test]
fn so_does_a_softmax_that_is_nearly_certain() {
    let layer = (&[[1.0], [0.0]], &[0.0; 2]);
    let softmax = network!(1 => softmax 2).with_layers(layer);
    let logarithm = network!(1 => log_softmax 2).with_layers(layer);
    let of_softmax = |x| sigmoid(x) * sigmoid(-x);
    assert_slope("softmax", |x| softmax.vjp(&[x], &[1.0, 0.0]).1[0], of_softmax);
    assert_slope("softmax", |x| softmax.jacobian(&[x]).1[0][0], of_softmax);
    assert_slope("log_softmax", |x| logarithm.vjp(&[x], &[1.0, 0.0]).1[0], |x| sigmoid(-x));
    assert_slope("log_softmax", |x| logarithm.jacobian(&[x]).1[0][0], |x| sigmoid(-x));
}

#[test]
fn constant_widths_give_the_same_derivatives() {
    const FEW: usize = 3;
    const MANY: usize = 21;
    const BOUND: f32 = 0.5;
    macro_rules! assert_same {
        ([$($constants:tt)*], [$($literals:tt)*]) => {{
            network! { struct Constants<$($constants)*>; struct Literals<$($literals)*>; }
            let (layout, param) = (dnn_runtime::Layout::OutIn, |index: usize| (index * 7 % 11) as f32 / 8.0 - 0.6);
            let (constants, literals) = (Constants::from_fn(layout, param), Literals::from_fn(layout, param));
            let (x, weights) = (std::array::from_fn(param), std::array::from_fn(param));
            assert_eq!(constants.jacobian(&x), literals.jacobian(&x));
            assert_eq!(constants.vjp(&x, &weights), literals.vjp(&x, &weights));
        }};
    }
    assert_same!(
        [MANY => tanh FEW => linear MANY => layer_norm => softmax FEW],
        [21 => tanh 3 => linear 21 => layer_norm => softmax 3]
    );
    assert_same!(
        [FEW => elu 8 => rms_norm(1e-6) => linear MANY => clip(-BOUND, BOUND)],
        [3 => elu 8 => rms_norm(1e-6) => linear 21 => clip(-0.5, 0.5)]
    );
}
