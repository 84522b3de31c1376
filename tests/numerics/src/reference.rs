//! A naive interpreter of chains in `f64`. It shares no code with the compiler.

use std::hint::black_box;

use crate::memory::{Layer, Memory, product, with_bias};
use crate::{activations, uniform};

/// A chain with seeded parameters.
pub struct Reference {
    steps: Vec<Step>,
    /// In flat order, with matrices output by output.
    pub params: Vec<f32>,
}

enum Step {
    Dense { outputs: usize },
    WithMemory { layer: Layer, outputs: usize },
    LayerNorm { epsilon: f64 },
    Each(Box<dyn Fn(f64) -> f64>),
    Softmax { log: bool },
    BeginResidual,
    EndResidual,
}

impl Reference {
    /// Draws parameters that keep values near 1 from layer to layer.
    pub fn new(chain: &str, random: &mut fastrand::Rng) -> Self {
        let chain: String = chain.split_whitespace().collect::<Vec<_>>().join(" ");
        let mut parts = chain.split("=>").map(str::trim);
        let mut width: usize = parts.next().unwrap().parse().unwrap();
        let steps: Vec<Step> = parts.flat_map(parse).collect();
        let mut params = Vec::new();
        for step in &steps {
            match *step {
                Step::Dense { outputs } => {
                    params.extend((0..width * outputs).map(|_| scale(width) * uniform(random)));
                    params.extend((0..outputs).map(|_| uniform(random) / 2.0));
                    width = outputs;
                }
                Step::WithMemory { layer, outputs } => {
                    for (len, terms) in layer.tensors(width, outputs) {
                        params.extend((0..len).map(|_| scale(terms) * uniform(random)));
                    }
                    width = outputs;
                }
                Step::LayerNorm { .. } => params.extend((0..2 * width).map(|_| uniform(random))),
                _ => {}
            }
        }
        Self { steps, params }
    }

    /// The output, and the largest magnitude on the way to it, which scales the rounding errors.
    pub fn run(&self, input: &[f32]) -> (Vec<f64>, f64) {
        self.step(input, &mut Vec::new())
    }

    /// The same for one time step. The `memories` start empty.
    pub fn step(&self, input: &[f32], memories: &mut Vec<Memory>) -> (Vec<f64>, f64) {
        self.evaluate(input.iter().map(|&x| x.into()).collect(), memories)
    }

    /// The derivatives of all outputs by the input at `position`, by central differences.
    pub fn column(&self, input: &[f32], position: usize) -> Vec<f64> {
        const STEP: f64 = 1e-7;
        let [above, below] = [STEP, -STEP].map(|step| {
            let mut moved: Vec<f64> = input.iter().map(|&x| x.into()).collect();
            moved[position] += step;
            self.evaluate(moved, &mut Vec::new()).0
        });
        above.iter().zip(below).map(|(above, below)| (above - below) / (2.0 * STEP)).collect()
    }

    fn evaluate(&self, mut x: Vec<f64>, memories: &mut Vec<Memory>) -> (Vec<f64>, f64) {
        memories.resize(self.steps.len(), Memory::new());
        let mut params = self.params.iter().map(|&p| f64::from(p));
        let (mut skipped, mut largest) = (Vec::new(), 1.0f64);
        for (step, memory) in self.steps.iter().zip(memories) {
            let width = x.len();
            x = match step {
                Step::Dense { outputs } => {
                    with_bias(&product(&x, *outputs, &mut params), &mut params)
                }
                Step::WithMemory { layer, outputs } => {
                    layer.step(&x, *outputs, &mut params, memory)
                }
                Step::LayerNorm { epsilon } => {
                    let mean = x.iter().sum::<f64>() / width as f64;
                    let variance = x.iter().map(|x| (x - mean).powi(2)).sum::<f64>() / width as f64;
                    let normal = x.iter().map(|x| (x - mean) / (variance + epsilon).sqrt());
                    let scaled: Vec<f64> = normal.zip(&mut params).map(|(x, w)| x * w).collect();
                    scaled.iter().zip(&mut params).map(|(x, bias)| x + bias).collect()
                }
                Step::Each(function) => x.into_iter().map(function).collect(),
                Step::Softmax { log } => {
                    let top = x.iter().copied().fold(f64::NEG_INFINITY, f64::max);
                    let log_sum = x.iter().map(|x| (x - top).exp()).sum::<f64>().ln();
                    let logs = x.iter().map(|x| x - top - log_sum);
                    logs.map(|y| if *log { y } else { y.exp() }).collect()
                }
                Step::BeginResidual => {
                    skipped.push(x.clone());
                    x
                }
                Step::EndResidual => {
                    x.iter().zip(skipped.pop().unwrap()).map(|(a, b)| a + b).collect()
                }
            };
            // A huge value saturates a bounded function, which then forgets the error in it too.
            let next = x.iter().map(|x| x.abs()).filter(|x| x.is_finite()).fold(1.0, f64::max);
            largest = if next < largest * 1e-6 { next } else { next.max(largest) };
        }
        (x, largest)
    }
}

/// The largest weight in a sum of so many terms. The x87 unit would not round the steps to `f32`.
fn scale(terms: usize) -> f32 {
    black_box(black_box(3.0 / terms as f32).sqrt())
}

/// The steps that the text between two arrows stands for.
fn parse(text: &str) -> Vec<Step> {
    let (opened, closed) = (text.matches("residual").count(), text.matches(')').count());
    let ended = closed + opened - text.matches('(').count();
    let text = text.replace("residual", "").replace("- ", "-").replace(['(', ')', ','], " ");
    let mut words = text.split_whitespace();
    let name = words.next().unwrap();
    let mut numbers: Vec<&str> = words.collect();

    let mut steps: Vec<Step> = (0..opened).map(|_| Step::BeginResidual).collect();
    let whole: Vec<usize> = numbers.iter().filter_map(|word| word.parse().ok()).collect();
    let layer = match (name, &whole[..]) {
        ("lstm", _) => Some(Layer::Lstm),
        ("gru", _) => Some(Layer::Gru),
        ("rnn", _) => Some(Layer::Rnn),
        ("causal_conv", &[taps, _]) => Some(Layer::Convolution { taps, dilation: 1 }),
        ("causal_conv", &[taps, dilation, _]) => Some(Layer::Convolution { taps, dilation }),
        _ => None,
    };
    // Arguments are written with a point or an exponent, and widths without.
    if let Some(Ok(outputs)) = numbers.last().map(|last| last.parse()) {
        steps.push(
            layer.map_or(Step::Dense { outputs }, |layer| Step::WithMemory { layer, outputs }),
        );
        numbers.pop();
    }
    let argument = |index: usize| numbers.get(index).map(|number| number.parse::<f64>().unwrap());
    steps.push(match name {
        _ if layer.is_some() => Step::Each(Box::new(|x| x)),
        "layer_norm" => Step::LayerNorm { epsilon: argument(0).unwrap_or(1e-5) },
        "softmax" | "log_softmax" => Step::Softmax { log: name == "log_softmax" },
        "clip" => {
            let (low, high) = (argument(0).unwrap(), argument(1).unwrap());
            Step::Each(Box::new(move |x| x.clamp(low, high)))
        }
        _ => Step::Each(Box::new(activations::named(name, argument(0)))),
    });
    steps.extend((0..ended).map(|_| Step::EndResidual));
    steps
}
