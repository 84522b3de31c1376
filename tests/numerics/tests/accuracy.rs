//! Holds each activation to its bound, on every instruction set of this processor.
//!
//! By default it tries a grid. docs/accuracy.md has the command that tries every `f32`.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use dnn_numerics::{activations, report};
use dnn_runtime::__private::{self as rt, Isa, Task, Unary, Vector};

/// Smaller results need only stay this small.
const TINY: f64 = 1e-30;
/// The absolute bound on the GELUs left of -1.
const TAIL: f64 = 2e-7;
const CHUNK: usize = 2048;

#[derive(Clone, Copy, PartialEq)]
enum Bound {
    Ulps,
    Relative,
    /// Relative or, left of -1, absolute.
    Gelu,
}

impl Bound {
    /// The error of `y`, and the most that it may be.
    fn measure(self, x: f32, y: f64, exact: f64) -> (f64, f64) {
        let difference = (y - exact).abs();
        match self {
            Self::Gelu if x < -1.0 => (difference, TAIL),
            Self::Ulps => {
                let binade = f64::from_bits(exact.to_bits() & 0x7ff << 52);
                (difference / (binade * f64::from(f32::EPSILON)), 4.0)
            }
            _ => (difference / exact.abs(), 1e-6),
        }
    }
}

/// One function, and the worst errors that it has shown.
struct Trial<'a> {
    name: &'a str,
    bound: Bound,
    range: RangeInclusive<f32>,
    worst: BTreeMap<&'static str, Errors>,
}

/// The worst absolute error of a GELU's tail, and the worst error elsewhere.
type Errors = [f64; 2];

impl Trial<'_> {
    fn judge(&self, isa: &str, inputs: &[f32], outputs: &[f32], exact: &[f64]) -> Errors {
        let mut worst = [0.0f64; 2];
        for ((&x, &y), &exact) in inputs.iter().zip(outputs).zip(exact) {
            let close = if y == exact as f32 || exact.is_nan() {
                y.is_nan() == exact.is_nan()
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
        const LARGEST_SELU: f32 = 3.238_622_1e38;
        let ends = [0.0, f32::MIN_POSITIVE, 1.0, LARGEST_SELU, f32::MAX, f32::INFINITY, f32::NAN];
        let mut inputs = ends.map(|x| [x, -x]).concat();
        let mut grid = (0..=u32::MAX).step_by(step).map(f32::from_bits);
        while !inputs.is_empty() {
            inputs.resize(CHUNK, 0.0);
            let exact: Vec<f64> = inputs.iter().map(|&x| exact(x.into())).collect();
            let results = RefCell::default();
            rt::on_every_isa(&Apply { function, inputs: &inputs, results: &results });

            // Most instruction sets agree with the one before, and need no second judging.
            let (mut previous, mut errors) = (Vec::new(), [0.0; 2]);
            for (isa, outputs) in results.into_inner() {
                if outputs != previous {
                    errors = self.judge(isa, &inputs, &outputs, &exact);
                }
                let worst = self.worst.entry(isa).or_default();
                *worst = [worst[0].max(errors[0]), worst[1].max(errors[1])];
                previous = outputs;
            }
            inputs.clear();
            inputs.extend(grid.by_ref().take(CHUNK));
        }
        for (isa, [tail, error]) in self.worst {
            let tail = if self.bound == Bound::Gelu {
                format!(", tail {tail:.2e}")
            } else {
                String::new()
            };
            report(&format!("{} on {isa}: {error:.2e}{tail}", self.name));
        }
    }
}

struct Apply<'a, F> {
    function: F,
    inputs: &'a [f32],
    results: &'a RefCell<Vec<(&'static str, Vec<f32>)>>,
}

impl<F: Unary> Task for &Apply<'_, F> {
    type Output = ();

    fn run<I: Isa>(self, isa: I) {
        let (lanes, mut outputs) = (I::X16::LANES, vec![0.0; self.inputs.len()]);
        isa.call(
            #[inline(always)]
            || {
                for (x, y) in self.inputs.chunks_exact(lanes).zip(outputs.chunks_exact_mut(lanes)) {
                    self.function.apply(I::X16::load(isa, x)).store(y);
                }
            },
        );
        self.results.borrow_mut().push((I::NAME, outputs));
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
    relu: rt::Relu, Relative, 0.0, INFINITY;
    leaky_relu: rt::LeakyRelu(0.01), Relative, -INFINITY, INFINITY;
    elu: rt::Elu(1.0), Relative, -1.0, INFINITY;
    selu: rt::Selu, Relative, -1.7580994, INFINITY;
    gelu: rt::Gelu, Gelu, -0.17, INFINITY;
    gelu_tanh: rt::GeluTanh, Gelu, -0.1701, INFINITY;
    silu: rt::Silu, Relative, -0.2785, INFINITY;
    mish: rt::Mish, Relative, -0.3089, INFINITY;
    softplus: rt::Softplus, Relative, 0.0, INFINITY;
    exp: rt::Exp, Relative, 0.0, INFINITY, f64::exp;
    log: rt::Log, Relative, -INFINITY, INFINITY, f64::ln;
}
