//! Seeded random graphs through the emitter and the kernels, against the evaluator.

use dnn_numerics::{assert_examples, assert_sequence};

/// Of an output's largest number, or of 1. The rounding of up to hundreds of operations adds up.
const TOLERANCE: f64 = 2e-5;

macro_rules! graph {
    ($name:ident, $file:literal $(, $trace:ident)?) => {
        #[test]
        fn $name() {
            dnn_runtime::network! { struct Net = concat!(env!("OUT_DIR"), $file); }
            let examples = concat!(env!("OUT_DIR"), "/", stringify!($name), ".txt");
            assert_examples(&Net, examples, TOLERANCE);
            $(let _ = Net.$trace(&[0.5; Net::INPUTS]);)?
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
