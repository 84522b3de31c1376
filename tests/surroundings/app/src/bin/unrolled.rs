//! One small `forward` and nothing else, for `.ci/surroundings` to disassemble.

use std::hint::black_box;

use dnn_runtime::{network, Layout};

fn main() {
    let net = network!(3 => tanh 4 => tanh 5 => softmax 2).with_params(Layout::InOut, &[0.1; 53]);
    black_box(black_box(&net).forward(black_box(&[1.0, 2.0, 3.0])));
}
