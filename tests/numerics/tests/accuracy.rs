//! Holds each activation to its bound, on every instruction set of this processor.
//!
//! By default it tries a grid. docs/accuracy.md has the command that tries every `f32`.

use std::collections::BTreeMap;
use std::f64::consts::FRAC_PI_2;
use std::ops::RangeInclusive;

use dnn_numerics::{activations, lanewise, report};
use dnn_runtime::__private::{self as rt, Unary};

/// Smaller results need only stay this small.
const TINY: f64 = 1e-30;
/// The absolute bound left of -1.
const TAIL: f64 = 2e-7;
const CHUNK: usize = 2048;

#[derive(Clone, Copy, PartialEq)]
enum Bound {
    /// To the bit, the sign of zero included.
    Exact,
    Ulps,
    Relative,
    /// Relative or, left of -1, absolute.
    AbsoluteInTail,
}

impl Bound {
    /// The error of `y`, and the most that it may be.
    fn measure(self, x: f32, y: f64, exact: f64) -> (f64, f64) {
        let difference = (y - exact).abs();
        match self {
            Self::AbsoluteInTail if x < -1.0 => (difference, TAIL),
            Self::Ulps => {
                let binade = f64::from_bits(exact.to_bits() & 0x7ff << 52);
                (difference / (binade * f64::from(f32::EPSILON)), 4.0)
            }
            _ => (difference / exact.abs(), 1e-6),
        }
    }
}

/// What a grid would miss, with its neighbours and in both signs.
fn awkward_inputs() -> impl Iterator<Item = f32> {
    const LARGEST_SELU: f32 = 3.238_622_1e38;
    /// Its cosine is -1.6e-9.
    const NEAR_A_ZERO: f32 = 16_367_173.0 * (1u128 << 72) as f32;
    /// Its `tanh` is a quotient of two numbers that round coarsely.
    const COARSE: f32 = 1.768_045_2;
    let ends =
        [0.0, f32::MIN_POSITIVE, COARSE, LARGEST_SELU, NEAR_A_ZERO, f32::MAX, INFINITY, f32::NAN];
    let ties = (0..33).flat_map(|n| [0.0, 0.5, 1.5].map(|less| (1u64 << n) as f32 - less));
    let quarter_turns = (1..1000).chain((1000..1_000_000).step_by(499));
    let zeros_and_peaks = quarter_turns.map(|n| (f64::from(n) * FRAC_PI_2) as f32);
    let centres = ends.into_iter().chain(ties).chain(zeros_and_peaks);
    centres.flat_map(|x| [x.next_down(), x, x.next_up()]).flat_map(|x| [x, -x])
}

/// One function, and the worst errors that it has shown.
struct Trial<'a> {
    name: &'a str,
    bound: Bound,
    range: RangeInclusive<f32>,
    worst: BTreeMap<&'static str, Errors>,
}

/// The worst absolute error in a tail, and the worst error elsewhere.
type Errors = [f64; 2];

impl Trial<'_> {
    fn judge(&self, isa: &str, inputs: &[f32], outputs: &[f32], exact: &[f64]) -> Errors {
        let mut worst = [0.0f64; 2];
        for ((&x, &y), &exact) in inputs.iter().zip(outputs).zip(exact) {
            let close = if exact.is_nan() {
                y.is_nan()
            } else if self.bound == Bound::Exact {
                f64::from(y).to_bits() == exact.to_bits()
            } else if y == exact as f32 {
                true
            } else if exact.abs() <= TINY {
                (f64::from(y) - exact).abs() <= TINY
            } else {
                let (error, limit) = self.bound.measure(x, y.into(), exact);
                let kind = &mut worst[usize::from(limit != TAIL)];
                *kind = kind.max(error);
                error <= limit
            };
            let in_range = self.range.contains(&y) || y.is_nan();
            assert!(close && in_range, "{}({x:e}) is {y:e} on {isa}, not {exact:e}", self.name);
        }
        worst
    }

    fn sweep(mut self, function: impl Unary, exact: impl Fn(f64) -> f64, step: usize) {
        let grid = (0..=u32::MAX).step_by(step).map(f32::from_bits);
        let mut remaining = awkward_inputs().chain(grid).peekable();
        while remaining.peek().is_some() {
            let mut inputs: Vec<f32> = remaining.by_ref().take(CHUNK).collect();
            inputs.resize(CHUNK, 0.0);
            let exact: Vec<f64> = inputs.iter().map(|&x| exact(x.into())).collect();

            // Most instruction sets agree with the one before, and need no second judging.
            let (mut previous, mut errors) = (Vec::new(), [0.0; 2]);
            for (isa, outputs) in lanewise::unary(function, &inputs) {
                let bits: Vec<u32> = outputs.iter().map(|y| y.to_bits()).collect();
                if bits != previous {
                    errors = self.judge(isa, &inputs, &outputs, &exact);
                }
                let worst = self.worst.entry(isa).or_default();
                *worst = [worst[0].max(errors[0]), worst[1].max(errors[1])];
                previous = bits;
            }
        }
        for (isa, [tail, error]) in self.worst {
            let tail = if self.bound == Bound::AbsoluteInTail {
                format!(", tail {tail:.2e}")
            } else {
                String::new()
            };
            report(&format!("{} on {isa}: {error:.2e}{tail}", self.name));
        }
    }
}

macro_rules! functions {
    ($($name:ident: $function:expr, $bound:ident, $low:expr, $high:expr $(, $exact:expr)?;)*) => {
        functions!(@in grid, 40_009, cfg(true), $($name: $function, $bound, $low, $high $(, $exact)?;)*);
        functions!(@in every_f32, 1, ignore = "takes minutes", $($name: $function, $bound, $low, $high $(, $exact)?;)*);
    };
    (@in $module:ident, $step:expr, $attribute:meta, $($name:ident: $function:expr, $bound:ident, $low:expr, $high:expr $(, $exact:expr)?;)*) => {
        mod $module {
            use super::*;

            $(#[test]
            #[$attribute]
            fn $name() {
                let name = stringify!($name);
                let trial = Trial { name, bound: Bound::$bound, range: $low..=$high, worst: BTreeMap::new() };
                trial.sweep($function, functions!(@exact name $(, $exact)?), $step);
            })*
        }
    };
    (@exact $name:ident) => { activations::named($name, None) };
    (@exact $name:ident, $exact:expr) => { $exact };
}

const INFINITY: f32 = f32::INFINITY;

functions! {
    tanh: rt::Tanh, Ulps, -1.0, 1.0;
    sigmoid: rt::Sigmoid, Ulps, 0.0, 1.0;
    gate_tanh: rt::GateTanh, Ulps, -1.0, 1.0, f64::tanh;
    gate_sigmoid: rt::GateSigmoid, AbsoluteInTail, 0.0, 1.0, activations::named("sigmoid", None);
    relu: rt::Relu, Relative, 0.0, INFINITY;
    leaky_relu: rt::LeakyRelu(0.01), Relative, -INFINITY, INFINITY;
    elu: rt::Elu(1.0), Relative, -1.0, INFINITY;
    selu: rt::Selu, Relative, -1.7580994, INFINITY;
    gelu: rt::Gelu, AbsoluteInTail, -0.17, INFINITY;
    gelu_tanh: rt::GeluTanh, AbsoluteInTail, -0.1701, INFINITY;
    silu: rt::Silu, Relative, -0.2785, INFINITY;
    mish: rt::Mish, Relative, -0.3089, INFINITY;
    softplus: rt::Softplus, Relative, 0.0, INFINITY;
    exp: rt::Exp, Relative, 0.0, INFINITY, f64::exp;
    log: rt::Log, Relative, -INFINITY, INFINITY, f64::ln;
    erf: rt::Erf, Ulps, -1.0, 1.0, libm::erf;
    erfc: rt::Erfc, Relative, 0.0, 2.0, libm::erfc;
    sin: rt::Sin, Ulps, -1.0, 1.0, f64::sin;
    cos: rt::Cos, Ulps, -1.0, 1.0, f64::cos;
    atan: rt::Atan, Ulps, -FRAC_PI_2 as f32, FRAC_PI_2 as f32, f64::atan;
    floor: rt::Floor, Exact, -INFINITY, INFINITY, f64::floor;
    ceil: rt::Ceil, Exact, -INFINITY, INFINITY, f64::ceil;
    round: rt::Round, Exact, -INFINITY, INFINITY, f64::round_ties_even;
    trunc: rt::Trunc, Exact, -INFINITY, INFINITY, f64::trunc;
}

#[test]
fn landmarks_are_exact() {
    #[track_caller]
    fn check(function: impl Unary, x: f32, expected: f32) {
        for (isa, outputs) in lanewise::unary(function, &[x; lanewise::MOST_LANES]) {
            assert_eq!(outputs[0], expected, "{isa}");
        }
    }

    check(rt::Sin, 0.0, 0.0);
    check(rt::Sin, FRAC_PI_2 as f32, 1.0);
    check(rt::Cos, 0.0, 1.0);
    check(rt::Cos, std::f32::consts::PI, -1.0);
    check(rt::Atan, 0.0, 0.0);
    check(rt::Atan, -INFINITY, -FRAC_PI_2 as f32);
    check(rt::Erf, 0.0, 0.0);
    check(rt::Erf, -4.0, -1.0);
    check(rt::Erfc, 0.0, 1.0);
    check(rt::Erfc, INFINITY, 0.0);
    check(rt::Erfc, -INFINITY, 2.0);
}
