//! Writes the models of the tests, and what the evaluator makes of each before it is optimized.
//!
//! `DNN_SEED` is the number of the first random graph, and `DNN_GRAPHS` is how many there are.

mod coverage;
mod draw;
mod large;
mod onnx;
mod steps;

use std::fmt::Write;
use std::{env, fs};

use dnn_compiler::declaration::{Definition, File, Located, Options};
use dnn_compiler::error::{Error, Site};
use dnn_compiler::model::Model;
use fastrand::Rng;

use coverage::Missing;

const GRAPHS: u64 = 27;
/// The steps and the largest tensor of each graph, by its number. Unoptimized kernels are slow.
const SIZES: [(usize, usize); 9] =
    [(2, 1500), (3, 700), (4, 300), (6, 300), (6, 100), (10, 100), (12, 40), (60, 24), (4, 2000)];
/// For each example, its largest input. Past 1, some indices are outside their tables.
const RANGES: [f32; 3] = [1.0, 1.0, 1.125];

fn main() {
    println!("cargo::rerun-if-changed=build");
    let folder = env::var("OUT_DIR").unwrap();
    let (first, count) = (setting("DNN_SEED", 0), setting("DNN_GRAPHS", GRAPHS));
    println!("cargo::rustc-check-cfg=cfg(other_graphs)");
    if (first, count) != (0, GRAPHS) {
        println!("cargo::rustc-cfg=other_graphs");
    }
    let (mut tests, mut missing) = (String::new(), Missing::all());
    for seed in first..first + count {
        let (name, mut random) = (format!("graph_{seed}"), Rng::with_seed(seed));
        let graph = draw::graph(random.fork(), SIZES[seed as usize % SIZES.len()]);
        let path = format!("{folder}/{name}.onnx");
        fs::write(&path, graph.finish()).unwrap();
        fs::write(format!("{folder}/{name}.txt"), examples(&path, &mut random)).unwrap();

        let model = compile(&path).unwrap_or_else(|error| panic!("{path}: {error}"));
        missing.strike(&model);
        let trace = if model.trace.is_some() { ", trace" } else { "" };
        writeln!(tests, "graph!({name}, \"/{name}.onnx\"{trace});").unwrap();
    }
    writeln!(tests, "const MISSING: &[&str] = &{:?};", Vec::from_iter(missing.0)).unwrap();
    fs::write(format!("{folder}/graphs.rs"), tests).unwrap();

    for (name, model) in large::models() {
        fs::write(format!("{folder}/{name}.onnx"), model.finish()).unwrap();
    }
    let refused = [
        ("memory", large::past_the_memory_limit()),
        ("kernels", large::distinct_reductions(2_501)),
    ];
    for (limit, model) in refused {
        let path = format!("{folder}/past_{limit}.onnx");
        fs::write(&path, model.finish()).unwrap();
        let refusal = compile(&path).err().map(|error| error.to_string());
        fs::write(format!("{folder}/past_{limit}.txt"), refusal.unwrap_or_default()).unwrap();
    }
}

fn setting(name: &str, default: u64) -> u64 {
    println!("cargo::rerun-if-env-changed={name}");
    env::var(name).map_or(default, |text| text.parse().expect("a setting is a number"))
}

/// A line of inputs, and a line for each output, as beside the ONNX fixtures.
fn examples(path: &str, random: &mut Rng) -> String {
    let import = dnn_compiler::import_onnx(&path.into()).unwrap_or_else(|e| panic!("{path}: {e}"));
    let mut lines = vec![String::from("inputs")];
    lines.extend(import.outputs.iter().map(|port| port.name.clone()));
    for range in RANGES {
        // With so few digits, products with small integers are exact.
        let mut number = || f64::from(range) * f64::from(random.i32(-64..64)) / 64.0;
        let inputs: Vec<f64> = (0..import.network.inputs()).map(|_| number()).collect();
        let outputs = import.network.evaluate(&inputs).expect("every parameter is embedded");
        let widths = [inputs.len()].into_iter().chain(import.outputs.iter().map(|p| p.width));
        let mut numbers = inputs.iter().chain(&outputs);
        for (line, width) in lines.iter_mut().zip(widths) {
            line.extend(numbers.by_ref().take(width).map(|number| format!(" {number:e}")));
        }
    }
    lines.join("\n")
}

fn compile(path: &str) -> Result<Model, Error> {
    let located = Located { value: path.into(), site: Site::default() };
    let file = Box::new(File { path: located, options: Options::default() });
    dnn_compiler::compile(&Definition::File(None, file))
}
