//! The suite `models`: convolutional and recurrent networks, whole, from ONNX files.

use std::ops::RangeInclusive;

use common::streams::Stream;
use common::{Feed, Network};
use fastrand::Rng;

use crate::networks::{Shape, log_uniform};
use crate::options::Options;
use crate::suites;
use crate::table::{Column, Comparison, Table};

pub const BATCH: usize = 64;

pub fn tables(options: &Options) -> Vec<Table> {
    let mut subjects = Vec::new();
    if options.chains.is_empty() {
        subjects.push(("Whole models".into(), named()));
        if options.is_seed_given {
            subjects.push((format!("Whole models, seed {}", options.seed), drawn(options.seed)));
        }
    } else {
        let fits = |network: &Network| match network {
            Network::Model(model) => model.multiply_adds().is_some(),
            Network::Stream(stream) => matches!(stream, Stream::Detector(_)),
            Network::Quantized(_) => false,
        };
        subjects.push(("Your models".into(), options.custom(fits)));
    }
    let of_subject =
        |(subject, shapes): (String, _)| tables_of(&subject, options.filter(shapes), options);
    subjects.into_iter().flat_map(of_subject).collect()
}

fn tables_of(subject: &str, shapes: Vec<Shape>, options: &Options) -> [Table; 4] {
    let table = |topic: &str, comparison, shapes: &[Shape], columns| {
        Table::new(&format!("{subject}: {topic}"), options.isa, comparison, shapes, columns)
    };
    let ours = |label, method: &str, batch| options.ours(label, method, batch);
    let beside_engines = |batch, [of_model, of_stream]: [&str; 2]| {
        let mut columns = vec![ours("dnn", of_model, batch).or(ours("dnn", of_stream, batch))];
        if options.peers {
            let pairs = suites::engines(batch).into_iter().zip(suites::stepping_engines(batch));
            columns.extend(pairs.map(|(of_model, of_stream)| of_model.or(of_stream)));
        }
        table(&suites::topic(batch), Comparison::Models, &shapes, columns)
    };
    let (streams, models): (Vec<_>, Vec<_>) = shapes.iter().cloned().partition(Shape::is_stream);
    let steps = vec![
        ours("`step`", "onnx step", 1),
        ours("`run`", "onnx run", BATCH),
        Column { feed: Feed::Streams, ..ours("`step_batch`", "onnx streams", BATCH) },
    ];
    let calls = suites::onnx_methods(options.isa, BATCH);
    [
        beside_engines(1, ["onnx forward", "onnx step"]),
        beside_engines(BATCH, ["onnx batch", "onnx streams"]),
        table("each method", Comparison::FirstColumn, &models, calls),
        table("each method of a stream", Comparison::FirstColumn, &streams, steps),
    ]
}

pub fn named() -> Vec<Shape> {
    vec![
        Shape::of_kind("sensor_cnn", "steps=128 inputs=6 channels=32,64,64 taps=5 outputs=6"),
        Shape::of_kind("tcn", "steps=96 inputs=8 channels=32 taps=3 blocks=4 outputs=2"),
        Shape::of_kind("stacked_lstm", "steps=50 inputs=12 cells=64 layers=2 outputs=4"),
        Shape::of_kind("image_cnn", "size=32 inputs=3 channels=16,32,64 hidden=64 outputs=10"),
        Shape::of_kind("keyword_spotter", "frames=49 features=10 channels=64 blocks=4 outputs=12"),
        Shape::of_kind(
            "speech_detector",
            "samples=512 filters=64 taps=128 channels=64,48 cells=64",
        ),
    ]
}

/// Each kind of [`named`] at sizes around its own, and three further kinds.
pub fn drawn(seed: u64) -> Vec<Shape> {
    let rng = &mut Rng::with_seed(seed);
    let kinds: [(_, &[_], _); 9] = [
        (
            "sensor_cnn",
            &[("steps", 50..=256), ("inputs", 3..=12), ("taps", 3..=9), ("outputs", 2..=18)],
            Some(8..=32),
        ),
        (
            "tcn",
            &[
                ("steps", 32..=200),
                ("inputs", 1..=16),
                ("channels", 12..=56),
                ("taps", 2..=5),
                ("blocks", 3..=5),
                ("outputs", 1..=6),
            ],
            None,
        ),
        ("stacked_lstm", &recurrent(20..=100, 2..=3), None),
        (
            "image_cnn",
            &[("size", 20..=48), ("inputs", 1..=3), ("hidden", 24..=128), ("outputs", 2..=26)],
            Some(6..=24),
        ),
        (
            "keyword_spotter",
            &[
                ("frames", 32..=64),
                ("features", 10..=20),
                ("channels", 24..=96),
                ("blocks", 2..=5),
                ("outputs", 2..=35),
            ],
            None,
        ),
        (
            "speech_detector",
            &[
                ("samples", 256..=640),
                ("filters", 24..=96),
                ("taps", 48..=160),
                ("cells", 24..=128),
            ],
            Some(16..=48),
        ),
        ("resnet", &[("size", 16..=36), ("inputs", 1..=3), ("outputs", 2..=26)], Some(6..=20)),
        ("autoencoder", &[("size", 20..=48), ("inputs", 1..=3), ("taps", 3..=5)], Some(6..=24)),
        ("bidirectional_gru", &recurrent(16..=64, 1..=2), None),
    ];
    let draw = |(kind, sizes, first_channels): (_, _, Option<_>)| {
        let mut shape = Shape::drawn(rng, kind, sizes);
        if let Some(first) = first_channels {
            shape.spec += &format!(" channels={}", widening(rng, first));
        }
        shape
    };
    kinds.into_iter().map(draw).collect()
}

fn recurrent(
    steps: RangeInclusive<usize>,
    layers: RangeInclusive<usize>,
) -> [(&'static str, RangeInclusive<usize>); 5] {
    let (inputs, cells, outputs) = (("inputs", 3..=40), ("cells", 20..=96), ("outputs", 1..=10));
    [("steps", steps), inputs, cells, ("layers", layers), outputs]
}

/// The channels of two or three stages. Each has up to twice as many as the last.
pub fn widening(rng: &mut Rng, first: RangeInclusive<usize>) -> String {
    let mut channels = log_uniform(rng, first);
    let mut list = channels.to_string();
    for _ in 1..rng.usize(2..=3) {
        channels = rng.usize(channels..=2 * channels);
        list += &format!(",{channels}");
    }
    list
}
