//! The suites `derivatives`, `weights`, `debug` and `size`: what users do beside running a release
//! build.

use crate::captures::{self, BLOCK};
use crate::networks::{self, Shape};
use crate::options::Options;
use crate::program::{Profile, Program};
use crate::table::{Column, Comparison, Table};
use crate::{models, suites};

/// The named networks and `more`, or in their place those of `--chain`.
fn chains(options: &Options, more: &[(&str, &str)]) -> Vec<Shape> {
    let own =
        networks::named().into_iter().chain(more.iter().map(|(name, spec)| Shape::new(name, spec)));
    options.filter(if options.chains.is_empty() { own.collect() } else { options.models() })
}

/// The whole models that have no state.
fn whole_models(options: &Options) -> Vec<Shape> {
    let fits = |shape: &Shape| options.chains.is_empty() && !shape.is_stream();
    options.filter(models::named().into_iter().filter(fits).collect())
}

pub fn derivatives(options: &Options) -> Vec<Table> {
    let more = [
        ("dynamics", "16 => silu 128 => silu 128 => linear 12"),
        ("square", "12 => tanh 48 => tanh 48 => linear 12"),
        ("decoder", "6 => gelu 40 => gelu 100 => linear 30"),
        ("critic", "23 => relu 256 => relu 256 => linear 1"),
        ("actor", "49 => relu 256 => relu 256 => tanh 6"),
    ];
    let (chains, models) = (chains(options, &more), whole_models(options));
    let table = |title, shapes, form: &str, columns: [(&str, &str); 2]| {
        let columns =
            columns.map(|(label, call)| options.ours(label, &format!("{form} {call}"), 1));
        Table::new(title, options.isa, Comparison::Multiples, shapes, columns.into())
    };
    let gradient = [("`forward`", "forward"), ("`vjp`", "vjp")];
    let jacobian =
        [("a batch of the narrower end, and two calls", "allowance"), ("`jacobian`", "jacobian")];
    vec![
        table("Derivatives: gradients", &chains, "embedded", gradient),
        table("Derivatives: Jacobians", &chains, "embedded", jacobian),
        table("Derivatives: gradients of whole models", &models, "onnx", gradient),
    ]
}

pub fn weights(options: &Options) -> Vec<Table> {
    let table = |title, comparison, shapes: &[Shape], columns: &[(&str, &str)], batch| {
        let columns = columns.iter().map(|(label, method)| options.ours(label, method, batch));
        Table::new(title, options.isa, comparison, shapes, columns.collect())
    };
    let (events, rows) = (Comparison::Events, Comparison::Multiples);
    let million =
        options.filter(vec![Shape::new("million", "784 => relu 1024 => relu 256 => softmax 10")]);
    let capture = options.streams(vec![Shape::new("standard", captures::STANDARD)], |stream| {
        stream.to_nam().is_ok()
    });
    let (chains, models) = (chains(options, &[]), whole_models(options));
    let files = [("safetensors", "loaded-embedded load"), ("ONNX", "loaded-onnx load")];
    vec![
        table("Weights: `from_file`", events, &million, &files, 1),
        table(
            "Weights: `from_file` of a capture",
            events,
            &capture,
            &[("`.nam`", "loaded-nam load")],
            1,
        ),
        table(
            "Weights: loaded chains",
            rows,
            &chains,
            &[("embedded", "embedded forward"), ("loaded", "loaded-embedded forward")],
            1,
        ),
        table(
            "Weights: loaded models",
            rows,
            &models,
            &[("embedded", "onnx forward"), ("loaded", "loaded-onnx forward")],
            1,
        ),
        table(
            "Weights: a loaded capture",
            rows,
            &capture,
            &[("embedded", "nam run"), ("loaded", "loaded-nam run")],
            BLOCK,
        ),
        table(
            "Weights: breeding with normal mutations",
            events,
            &chains,
            &[("`Vec<f32>`", "values lists normal"), ("network", "values breed normal")],
            1,
        ),
        table(
            "Weights: breeding with uniform mutations",
            events,
            &chains,
            &[("`Vec<f32>`", "values lists uniform"), ("network", "values breed uniform")],
            1,
        ),
    ]
}

pub fn debug(options: &Options) -> Vec<Table> {
    let under = |profile, label: &str, method: &str, batch| {
        Column::new(label, &[Program::Under(profile)], &[method], batch)
    };
    let table = |title: &str, shapes: &[Shape], columns| {
        Table::new(title, options.isa, Comparison::Multiples, shapes, columns)
    };
    let beside_release = |subject: &str, shapes: &[Shape], method, batch| {
        let columns = vec![
            options.ours("release", method, batch),
            under(Profile::Game, "dnn", method, batch),
        ];
        table(&format!("Debug builds with optimized dependencies: {subject}"), shapes, columns)
    };
    let chains = chains(options, &[]);
    let recurrent = [("gru", "48 => gru 128 => linear 12"), ("lstm", "6 => lstm 24 => linear 3")];
    let streams = options
        .streams(recurrent.map(|(name, spec)| Shape::new(name, spec)).into(), |stream| {
            stream.chain().is_ok()
        });
    let unoptimized = [
        ("naive loops", "embedded naive", 1),
        ("`forward`", "embedded forward", 1),
        ("`forward_batch`", "embedded batch", 64),
    ];
    let unoptimized =
        unoptimized.map(|(label, method, batch)| under(Profile::Unoptimized, label, method, batch));
    vec![
        table("Debug builds with the default profile", &chains, unoptimized.into()),
        beside_release("one row a call", &chains, "embedded forward", 1),
        beside_release("batches of 64", &chains, "embedded batch", 64),
        beside_release("one step a call", &streams, "embedded step", 1),
        beside_release("whole models", &whole_models(options), "onnx forward", 1),
    ]
}

pub fn size(options: &Options) -> Vec<Table> {
    let table = |(method, batch)| {
        let under =
            |label, profile| Column::new(label, &[Program::Under(profile)], &[method], batch);
        let columns = vec![
            options.ours("release", method, batch),
            under("`opt-level = \"s\"`", Profile::Small),
            under("`\"z\"`", Profile::Smallest),
        ];
        let title = format!("Optimized for size: {}", suites::topic(batch));
        Table::new(&title, options.isa, Comparison::Multiples, &chains(options, &[]), columns)
    };
    [("embedded forward", 1), ("embedded batch", suites::BATCH)].map(table).into()
}
