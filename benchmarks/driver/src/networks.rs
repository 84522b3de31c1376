//! The chains that are timed.

use std::ops::RangeInclusive;

use common::{Activation, spec};
use fastrand::Rng;

#[derive(Clone)]
pub struct Shape {
    pub name: String,
    /// What `common::spec` reads.
    pub spec: String,
}

impl Shape {
    pub fn new(name: &str, spec: &str) -> Self {
        Self { name: name.into(), spec: spec.into() }
    }

    /// A model that is named after its kind.
    pub fn of_kind(kind: &str, sizes: &str) -> Self {
        Self::new(kind, &format!("{kind} {sizes}"))
    }

    /// As [`Self::of_kind`], with each size drawn from its range.
    pub fn drawn(rng: &mut Rng, kind: &str, sizes: &[(&str, RangeInclusive<usize>)]) -> Self {
        let sizes = sizes.iter().cloned();
        let sizes = sizes.map(|(name, range)| format!("{name}={}", log_uniform(rng, range)));
        Self::of_kind(kind, &Vec::from_iter(sizes).join(" "))
    }

    pub fn is_stream(&self) -> bool {
        spec::parse(&self.spec).is_ok_and(|network| network.stream().is_ok())
    }
}

pub fn named() -> Vec<Shape> {
    vec![
        Shape::new("demo", "3 => tanh 4 => tanh 5 => softmax 2"),
        Shape::new("small", "16 => relu 32 => relu 32 => linear 4"),
        Shape::new("control", "17 => tanh 64 => tanh 64 => linear 6"),
        Shape::new("odd", "13 => sigmoid 37 => sigmoid 21 => softmax 3"),
        Shape::new("policy", "48 => elu 512 => elu 256 => elu 128 => linear 12"),
        Shape::new("mnist", "784 => relu 128 => relu 64 => softmax 10"),
    ]
}

/// The dense layers of public models from games and robots, without the arithmetic around them.
pub fn deployed() -> Vec<Shape> {
    vec![
        // PINTO0309/hand-gesture-recognition-using-onnx
        Shape::new("gesture", "42 => relu 20 => relu 10 => linear 3"),
        // edbeeching/godot_rl_agents_examples
        Shape::new("air-hockey", "26 => tanh 64 => tanh 64 => linear 2"),
        Shape::new("score-goal", "16 => relu 256 => relu 256 => tanh 2"),
        // Unity ML-Agents
        Shape::new("3d-ball", "8 => silu 128 => silu 128 => linear 2"),
        Shape::new("push-block", "210 => silu 256 => silu 256 => linear 7"),
        // TACPSLab/snn-ctrl
        Shape::new("navigation", "49 => relu 256 => relu 256 => tanh 6"),
        // google-deepmind/mujoco_playground
        Shape::new("go1", "48 => silu 512 => silu 256 => silu 128 => tanh 24"),
        // unitreerobotics/unitree_rl_lab
        Shape::new("g1", "480 => elu 512 => elu 256 => elu 128 => linear 29"),
        // kscalelabs/sim
        Shape::new("walk", "615 => elu 512 => elu 256 => elu 128 => linear 10"),
    ]
}

/// Networks of pictures, boards and one-hot features.
pub fn wide_inputs() -> Vec<Shape> {
    vec![
        Shape::new("mnist", "784 => relu 128 => relu 64 => softmax 10"),
        Shape::new("board", "768 => relu 256 => relu 32 => linear 1"),
        Shape::new("narrow", "1536 => relu 32 => relu 32 => linear 16"),
        Shape::new("features", "340 => relu 64 => relu 32 => linear 4"),
    ]
}

/// Ten shapes from tiny to large, with activations and widths like those of public models.
pub fn drawn(seed: u64) -> Vec<Shape> {
    const MOST_WEIGHTS: f64 = 500_000.0;
    const FEWEST_WEIGHTS: f64 = 100.0;
    let mut rng = Rng::with_seed(seed);
    let mut activations = [["relu"; 6].as_slice(), &["elu", "elu", "silu", "tanh"]].concat();
    rng.shuffle(&mut activations);
    // Each shape has its own tenth of the logarithmic range, so that every seed covers all sizes.
    let edge = |tenth| FEWEST_WEIGHTS * (MOST_WEIGHTS / FEWEST_WEIGHTS).powf(tenth as f64 / 10.0);
    let shape = |tenth: usize| loop {
        let (chain, weights) = draw(&mut rng, activations[tenth]);
        if (edge(tenth)..edge(tenth + 1)).contains(&(weights as f64)) {
            break Shape::new(&format!("drawn{tenth}"), &chain);
        }
    };
    (0..10).map(shape).collect()
}

/// A chain, and how many weights it has.
fn draw(rng: &mut Rng, activation: &str) -> (String, usize) {
    let first = log_uniform(rng, 6..=512);
    let mut inputs = log_uniform(rng, (first / 16).max(2)..=(8 * first).min(1536));
    let (mut chain, mut weights) = (inputs.to_string(), 0);
    let mut hidden = if rng.bool() { first.next_power_of_two() } else { first };
    let narrows = rng.bool();
    for _ in 0..[1, 2, 2, 2, 3, 3][rng.usize(..6)] {
        chain += &format!(" => {activation} {hidden}");
        weights += inputs * hidden;
        (inputs, hidden) = (hidden, if narrows { (hidden / 2).max(4) } else { hidden });
    }
    let outputs = log_uniform(rng, 1..=29);
    let last = match rng.usize(..4) {
        0 if outputs == 1 => "sigmoid",
        0 => "softmax",
        1 => "tanh",
        _ => "linear",
    };
    (format!("{chain} => {last} {outputs}"), weights + inputs * outputs)
}

pub fn log_uniform(rng: &mut Rng, range: RangeInclusive<usize>) -> usize {
    let (low, high) = (*range.start() as f64, *range.end() as f64);
    (low * (high / low).powf(rng.f64())).round() as usize
}

/// One small layer before each activation and norm, with `linear` first as the baseline.
pub fn activations() -> Vec<Shape> {
    let activations = Activation::ALL.map(|(name, _)| (name, format!("8 => {name} 128")));
    let norms =
        ["layer_norm", "batch_norm"].map(|name| (name, format!("8 => linear 128 => {name}")));
    activations.iter().chain(&norms).map(|(name, chain)| Shape::new(name, chain)).collect()
}
