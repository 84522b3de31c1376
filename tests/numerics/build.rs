//! Draws the chains that `tests/random.rs` compares, and the weights of `tests/int16.rs`.
//! `DNN_SEED` draws others.

#[path = "src/extreme_weights.rs"]
mod extreme_weights;

use std::fmt::Write;
use std::{env, fs};

use fastrand::Rng;

const CHAINS: usize = 8;
const STREAMS: usize = 6;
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
    println!("cargo::rustc-env=FIXTURES=../fixtures");
    println!("cargo::rustc-env=DNN_SPECIALIZE=1");
    println!("cargo::rerun-if-env-changed=DNN_SEED");
    let seed = env::var("DNN_SEED").map_or(1, |seed| seed.parse().expect("DNN_SEED is a number"));
    let mut random = Rng::with_seed(seed);
    let mut tests = String::new();
    for index in 0..CHAINS {
        let chain = chain(&mut random);
        writeln!(tests, "#[test] fn chain_{index}() {{ dnn_numerics::compare!({chain}); }}")
            .unwrap();
    }
    for index in 0..STREAMS {
        let chain = stream(&mut random, index);
        writeln!(
            tests,
            "#[test] fn stream_{index}() {{ dnn_numerics::compare_stream!({chain}); }}"
        )
        .unwrap();
    }
    for index in 0..CHAINS {
        let chain = chain(&mut random);
        writeln!(
            tests,
            "#[test] fn derivatives_{index}() {{ dnn_numerics::differentiate!({chain}); }}"
        )
        .unwrap();
    }
    fs::write(env::var("OUT_DIR").unwrap() + "/chains.rs", tests).unwrap();

    let dense = [("0.weight", 131, 301), ("1.weight", 70, 131), ("2.weight", 5, 70)];
    let lstm = [("weight_ih_l0", 4 * 73, 41), ("weight_hh_l0", 4 * 73, 73)];
    for (name, matrices) in [("dense", &dense[..]), ("lstm", &lstm)] {
        save(
            name,
            matrices.iter().map(|&(name, outputs, inputs)| {
                let mut weight = || (random.f32() - 0.5) * (12.0 / inputs as f32).sqrt();
                let row = |_| Vec::from_iter((0..inputs).map(|_| weight()));
                (name, Vec::from_iter((0..outputs).map(row)))
            }),
        );
    }
    save("extreme", [("weight", extreme_weights::rows())].into_iter());
}

/// As a state dict in JSON.
fn save(name: &str, matrices: impl Iterator<Item = (&'static str, Vec<Vec<f32>>)>) {
    let entries = Vec::from_iter(matrices.map(|(name, rows)| format!("{name:?}: {rows:?}")));
    let path = format!("{}/{name}.json", env::var("OUT_DIR").unwrap());
    fs::write(path, format!("{{{}}}", entries.join(", "))).unwrap();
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

/// By turns convolutional, recurrent and both. Each runs hundreds of steps, so it is narrower.
fn stream(random: &mut Rng, index: usize) -> String {
    let kinds = [0..1, 1..4, 0..4][index % 3].clone();
    let layer = |random: &mut Rng, outputs: u32| match random.u32(kinds.clone()) {
        0 => {
            let dilation = if random.bool() { random.u32(1..9) } else { random.u32(9..70) };
            let activation = random.choice(["tanh", "relu", "leaky_relu(0.2)", "silu"]).unwrap();
            format!(
                "causal_conv({}, dilation = {dilation}) {outputs} => {activation}",
                random.u32(2..6)
            )
        }
        kind => format!("{} {outputs}", ["lstm", "gru", "rnn"][kind as usize - 1]),
    };
    let narrow = |random: &mut Rng| width(random) % 37 + 1;
    let mut chain = narrow(random).to_string();
    for _ in 0..random.u32(1..=2) {
        let (outputs, inner) = (narrow(random), narrow(random));
        write!(chain, " => {}", layer(random, outputs)).unwrap();
        match random.u32(..4) {
            0 => write!(chain, " => residual({})", layer(random, outputs)).unwrap(),
            1 => {
                write!(chain, " => residual({} => linear {outputs})", layer(random, inner)).unwrap()
            }
            2 if outputs > 4 => chain += " => layer_norm",
            _ => {}
        }
    }
    format!("{chain} => {} {}", random.choice(&ACTIVATIONS[..13]).unwrap(), narrow(random))
}

/// As likely below 12 as above it.
fn width(random: &mut Rng) -> u32 {
    if random.bool() { random.u32(1..12) } else { random.u32(12..150) }
}
