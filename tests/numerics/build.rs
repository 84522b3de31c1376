//! Draws the chains that `tests/random.rs` compares. `DNN_SEED` draws others.

use std::fmt::Write;
use std::{env, fs};

use fastrand::Rng;

const CHAINS: usize = 8;
const ACTIVATIONS: [&str; 14] = [
    "linear",
    "relu",
    "relu",
    "leaky_relu(0.2)",
    "elu",
    "selu",
    "gelu",
    "gelu_tanh",
    "silu",
    "mish",
    "softplus",
    "tanh",
    "sigmoid",
    "log_softmax",
];

fn main() {
    println!("cargo::rerun-if-env-changed=DNN_SEED");
    let seed = env::var("DNN_SEED").map_or(1, |seed| seed.parse().expect("DNN_SEED is a number"));
    let mut random = Rng::with_seed(seed);
    let mut tests = String::new();
    for index in 0..CHAINS {
        let chain = chain(&mut random);
        writeln!(tests, "#[test] fn chain_{index}() {{ dnn_numerics::compare!({chain}); }}")
            .unwrap();
    }
    fs::write(env::var("OUT_DIR").unwrap() + "/chains.rs", tests).unwrap();
}

fn chain(random: &mut Rng) -> String {
    let mut chain = width(random).to_string();
    for _ in 0..random.u32(1..=3) {
        let (activation, outputs) = (random.choice(ACTIVATIONS).unwrap(), width(random));
        let outputs = if activation == "log_softmax" { outputs.max(2) } else { outputs };
        write!(chain, " => {activation} {outputs}").unwrap();
        match random.u32(..8) {
            0 if outputs > 4 => chain += " => layer_norm",
            1 => chain += " => clip(-0.5, 2.0)",
            2 => write!(chain, " => residual(tanh {} => linear {outputs})", width(random)).unwrap(),
            _ => {}
        }
    }
    if random.bool() {
        write!(chain, " => softmax {}", width(random).max(2)).unwrap();
    }
    chain
}

/// As likely below 12 as above it.
fn width(random: &mut Rng) -> u32 {
    if random.bool() { random.u32(1..12) } else { random.u32(12..150) }
}
