//! Holds each activation to its bound, on every instruction set of this processor.
//!
//! By default it tries a grid. docs/accuracy.md has the command that tries every `f32`.

use std::cell::RefCell;

use dnn_numerics::{activations, report};
use dnn_runtime::__private::{self as rt, Isa, Task, Unary, Vector};

/// Smaller results need only stay this small.
const TINY: f64 = 1e-30;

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
            Self::Gelu if x < -1.0 => (difference, 2e-7),
            Self::Ulps => {
                let binade = f64::from_bits(exact.to_bits() & 0x7ff << 52);
                (difference / (binade * f64::from(f32::EPSILON)), 4.0)
            }
            _ => (difference / exact.abs(), 1e-6),
        }
    }
}

/// The worst error under each limit, on each instruction set.
type Worst = Vec<(&'static str, f64, f64)>;

struct Chunk<'a, F> {
    name: &'a str,
    function: F,
    bound: Bound,
    range: (f32, f32),
    inputs: &'a [f32],
    exact: &'a [f64],
    worst: &'a RefCell<Worst>,
}

impl<F: Unary> Task for &Chunk<'_, F> {
    type Output = ();

    fn run<I: Isa>(self, isa: I) {
        let (name, lanes) = (self.name, I::X16::LANES);
        let mut outputs = vec![0.0; self.inputs.len()];
        isa.call(
            #[inline(always)]
            || {
                for (x, y) in self.inputs.chunks_exact(lanes).zip(outputs.chunks_exact_mut(lanes)) {
                    self.function.apply(I::X16::load(isa, x)).store(y);
                }
            },
        );

        let worst = &mut *self.worst.borrow_mut();
        for ((&x, &y), &exact) in self.inputs.iter().zip(&outputs).zip(self.exact) {
            let in_range = (self.range.0..=self.range.1).contains(&y);
            let acceptable = if exact.is_nan() {
                y.is_nan()
            } else if y == exact as f32 {
                in_range
            } else if exact.abs() <= TINY {
                in_range && (f64::from(y) - exact).abs() <= TINY
            } else {
                let (error, limit) = self.bound.measure(x, y.into(), exact);
                match worst.iter_mut().find(|entry| entry.1 == limit && entry.0 == I::NAME) {
                    Some(entry) => entry.2 = entry.2.max(error),
                    None => worst.push((I::NAME, limit, error)),
                }
                in_range && error <= limit
            };
            assert!(acceptable, "{name}({x:e}) is {y:e} on {}, not {exact:e}", I::NAME);
        }
    }
}

fn sweep(
    name: &str,
    function: impl Unary,
    exact: impl Fn(f64) -> f64,
    bound: Bound,
    range: (f32, f32),
    step: usize,
) {
    let ends = [0.0, f32::MIN_POSITIVE, 1.0, f32::MAX, f32::INFINITY, f32::NAN];
    let grid = (0..=u32::MAX).step_by(step).map(f32::from_bits);
    let mut all = ends.into_iter().flat_map(|x| [x, -x]).chain(grid).peekable();
    let worst = &RefCell::default();
    while all.peek().is_some() {
        let mut inputs: Vec<f32> = all.by_ref().take(4096).collect();
        inputs.resize(4096, 0.0);
        let exact: Vec<f64> = inputs.iter().map(|&x| exact(x.into())).collect();
        rt::on_every_isa(&Chunk {
            name,
            function,
            bound,
            range,
            inputs: &inputs,
            exact: &exact,
            worst,
        });
    }
    for (isa, limit, error) in worst.take() {
        report(&format!("{name} on {isa}: {error:.2e} of {limit:e}"));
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
                sweep(name, $function, functions!(@exact name $(, $exact)?), Bound::$bound, ($low, $high), $step);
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
