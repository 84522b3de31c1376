//! Writes the models of the tests, and what the evaluator makes of each before it is optimized.
//!
//! `DNN_SEED` is the number of the first random graph, and `DNN_GRAPHS` is how many there are.

mod coverage;
mod draw;
mod images;
mod large;
mod onnx;
mod steps;
mod temporal;

use std::fmt::Write;
use std::{env, fs};

use dnn_compiler::declaration::{Definition, File, Located, Options};
use dnn_compiler::error::{Error, Site};
use dnn_compiler::graph::Sequence;
use dnn_compiler::model::Model;
use fastrand::Rng;

use coverage::Missing;
use draw::Family;

const GRAPHS: u64 = 27;
/// The steps and the largest tensor of each graph, by its number. Unoptimized kernels are slow.
const SIZES: [(usize, usize); 9] =
    [(2, 1500), (3, 700), (4, 300), (6, 300), (6, 100), (10, 100), (12, 40), (60, 24), (4, 2000)];
/// Beside so many graphs, one more is drawn that has memory, and is compiled as a stream.
const GRAPHS_FOR_A_STREAM: u64 = 4;
const STREAM_SIZES: [(usize, usize); 3] = [(5, 40), (9, 24), (20, 12)];
/// The same for a graph of convolutions and loops.
const GRAPHS_FOR_AN_IMAGE: u64 = 3;
const IMAGE_SIZES: [(usize, usize); 4] = [(2, 800), (5, 300), (4, 400), (20, 60)];
const STEP: f64 = 1e-7;
const TIME_STEPS: usize = 150;
/// For each example, its largest input. Past 1, some indices are outside their tables.
const RANGES: [f32; 3] = [1.0, 1.0, 1.125];

fn main() {
    println!("cargo::rustc-env=DNN_SPECIALIZE=1");
    println!("cargo::rerun-if-changed=build");
    let folder = env::var("OUT_DIR").unwrap();
    let (first, count) = (setting("DNN_SEED", 0), setting("DNN_GRAPHS", GRAPHS));
    println!("cargo::rustc-check-cfg=cfg(other_graphs)");
    if (first, count) != (0, GRAPHS) {
        println!("cargo::rustc-cfg=other_graphs");
    }
    let (mut tests, mut missing) = (String::new(), Missing::all());
    let seeds = |every: u64| first..first + count.div_ceil(every);
    let graphs = seeds(1).map(|seed| ("graph", seed, &SIZES[..], Family::Plain));
    let images =
        seeds(GRAPHS_FOR_AN_IMAGE).map(|seed| ("image", seed, &IMAGE_SIZES[..], Family::Image));
    let loops = seeds(GRAPHS).map(|seed| ("wide_loop", seed, &[(1, 0)][..], Family::WideLoop));
    let streams = seeds(GRAPHS_FOR_A_STREAM).map(|seed| {
        let steps = &temporal::STEPS[..[3, 5][seed as usize % 2]];
        ("stream", seed, &STREAM_SIZES[..], Family::Stream(steps))
    });
    for (prefix, seed, sizes, family) in graphs.chain(images).chain(loops).chain(streams) {
        let is_stream = matches!(family, Family::Stream(_));
        let kind = if is_stream { "stream" } else { "graph" };
        let (name, mut random) = (format!("{prefix}_{seed}"), Rng::with_seed(seed));
        let graph = draw::graph(random.fork(), sizes[seed as usize % sizes.len()], family);
        let path = format!("{folder}/{name}.onnx");
        fs::write(&path, graph.finish()).unwrap();
        fs::write(format!("{folder}/{name}.txt"), examples(&path, is_stream, &mut random)).unwrap();

        let model = compile(&path, is_stream).unwrap_or_else(|error| panic!("{path}: {error}"));
        missing.strike(&model);
        let trace = if model.trace.is_some() { ", trace" } else { "" };
        let differences = differences(&path, &model, &mut random);
        writeln!(tests, "{kind}!({name}, \"/{name}.onnx\"{trace}{differences});").unwrap();
    }
    writeln!(tests, "const MISSING: &[&str] = &{:?};", Vec::from_iter(missing.0)).unwrap();
    fs::write(format!("{folder}/graphs.rs"), tests).unwrap();

    for (name, model) in large::models() {
        fs::write(format!("{folder}/{name}.onnx"), model.finish()).unwrap();
    }
    let refused = [
        ("memory", large::past_the_memory_limit()),
        ("state", large::past_the_state_limit()),
        ("kernels", large::distinct_reductions(2_501)),
    ];
    for (limit, model) in refused {
        let path = format!("{folder}/past_{limit}.onnx");
        fs::write(&path, model.finish()).unwrap();
        let refusal = compile(&path, limit == "state").err().map(|error| error.to_string());
        fs::write(format!("{folder}/past_{limit}.txt"), refusal.unwrap_or_default()).unwrap();
    }
}

fn setting(name: &str, default: u64) -> u64 {
    println!("cargo::rerun-if-env-changed={name}");
    env::var(name).map_or(default, |text| text.parse().expect("a setting is a number"))
}

/// A line of inputs, and a line for each output, as beside the ONNX fixtures.
fn examples(path: &str, is_stream: bool, random: &mut Rng) -> String {
    let import = dnn_compiler::import_onnx(&path.into(), &options(is_stream));
    let import = import.unwrap_or_else(|error| panic!("{path}: {error}"));
    let mut sequence = Sequence::from_rest(&import.network);
    let mut lines = vec![String::from("inputs")];
    lines.extend(import.outputs.iter().map(|port| port.name.clone()));
    for &range in if is_stream { &[1.0; TIME_STEPS][..] } else { &RANGES } {
        // With so few digits, products with small integers are exact.
        let mut number = || f64::from(range) * f64::from(random.i32(-64..64)) / 64.0;
        let inputs: Vec<f64> = (0..import.network.inputs()).map(|_| number()).collect();
        let outputs = sequence.step(&inputs).expect("every parameter is embedded");
        let widths = [inputs.len()].into_iter().chain(import.outputs.iter().map(|p| p.width));
        let mut numbers = inputs.iter().chain(&outputs);
        for (line, width) in lines.iter_mut().zip(widths) {
            line.extend(numbers.by_ref().take(width).map(|number| format!(" {number:e}")));
        }
    }
    lines.join("\n")
}

/// If the model has derivatives: an input, a direction, and the outputs' central differences.
fn differences(path: &str, model: &Model, random: &mut Rng) -> String {
    let Some(Ok(_)) = model.derivatives else { return String::new() };
    let network = dnn_compiler::import_onnx(&path.into(), &options(false)).unwrap().network;
    let mut draw = || Vec::from_iter((0..network.inputs()).map(|_| 2.0 * random.f32() - 1.0));
    let (x, direction) = (draw(), draw());
    let [above, below] = [STEP, -STEP].map(|step| {
        let moved =
            x.iter().zip(&direction).map(|(&x, &along)| f64::from(x) + step * f64::from(along));
        network.evaluate(&Vec::from_iter(moved)).expect("every parameter is embedded")
    });
    let slopes = Vec::from_iter(
        above.iter().zip(below).map(|(above, below)| (above - below) / (2.0 * STEP)),
    );
    if !slopes.iter().all(|slope| slope.is_finite()) {
        return String::new();
    }
    format!("; {x:?}, {direction:?}, {slopes:?}")
}

fn options(is_stream: bool) -> Options {
    Options {
        time: is_stream.then_some(Located { value: 0, site: Site::default() }),
        ..Options::default()
    }
}

fn compile(path: &str, is_stream: bool) -> Result<Model, Error> {
    let located = Located { value: path.into(), site: Site::default() };
    let file = Box::new(File { path: located, options: options(is_stream) });
    dnn_compiler::compile(&Definition::File(None, file))
}
