//! Seeded random graphs through the emitter and the kernels, against the evaluator.

use dnn_numerics::{assert_examples, assert_sequence, derivatives};
use dnn_runtime::__private::{Differentiable, Program};

/// Of an output's largest number, or of 1. The rounding of up to hundreds of operations adds up.
const TOLERANCE: f64 = 2e-5;

/// The most numbers in a Jacobian that is computed. Unoptimized kernels are slow.
const JACOBIAN: usize = 2_000;

/// `slopes` are the derivatives of the outputs along a `direction`.
fn assert_derivatives<N, const I: usize, const O: usize, const WITH_JACOBIAN: bool>(
    network: &N,
    x: &[f32; I],
    direction: &[f32; I],
    slopes: &[f64; O],
) where
    N: Program<I, O> + Differentiable<I, O>,
{
    let weights = std::array::from_fn(|at| 1.0 / (1 + at % 5) as f32);
    let weighted =
        slopes.iter().zip(weights).map(|(slope, weight)| slope * f64::from(weight)).sum();
    for (isa, rows) in derivatives::<N, I, O, WITH_JACOBIAN>("derivatives", network, x, &weights) {
        for (index, (row, expected)) in
            rows.chunks(I).zip([weighted].iter().chain(slopes)).enumerate()
        {
            let terms = row.iter().zip(direction).map(|(&slope, &along)| f64::from(slope * along));
            let (found, size) =
                terms.fold((0.0, 1.0), |(sum, size), term| (sum + term, size + term.abs()));
            assert!(
                (found - expected).abs() <= TOLERANCE * size,
                "row {index} on {isa}: {found} is not {expected}"
            );
        }
    }
}

macro_rules! graph {
    ($name:ident, $file:literal $(, $trace:ident)? $(; $x:expr, $direction:expr, $slopes:expr)?) => {
        #[test]
        fn $name() {
            dnn_runtime::network! { struct Net = concat!(env!("OUT_DIR"), $file); }
            let examples = concat!(env!("OUT_DIR"), "/", stringify!($name), ".txt");
            assert_examples(&Net, examples, TOLERANCE);
            $(let _ = Net.$trace(&[0.5; Net::INPUTS]);)?
            $(assert_derivatives::<_, _, _, { Net::INPUTS * Net::OUTPUTS <= JACOBIAN }>(&Net, &$x, &$direction, &$slopes);)?
        }
    };
}

macro_rules! stream {
    ($name:ident, $file:literal) => {
        #[test]
        fn $name() {
            dnn_runtime::network! { struct Net = concat!(env!("OUT_DIR"), $file), time = 0; }
            let steps = concat!(env!("OUT_DIR"), "/", stringify!($name), ".txt");
            assert_sequence(&Net, steps, TOLERANCE);
        }
    };
}

include!(concat!(env!("OUT_DIR"), "/graphs.rs"));

#[test]
#[cfg_attr(other_graphs, ignore = "only the usual graphs promise this")]
fn the_graphs_have_every_operation_kernel_and_pattern() {
    assert_eq!(MISSING, [""; 0]);
}
