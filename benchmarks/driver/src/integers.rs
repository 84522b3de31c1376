//! The suites `quantized` and `int16`.

use common::quantized::PREFIX;
use common::{Network, spec};
use fastrand::Rng;

use crate::networks::{self, Shape};
use crate::options::Options;
use crate::program::{Program, Shapes};
use crate::table::{Column, Comparison, Table};
use crate::{models, recurrent, suites};

/// The fewest weights of a network that counts as wide.
const WIDE: usize = 50_000;

pub fn quantized(options: &Options) -> Vec<Table> {
    let mut subjects = vec![("8-bit models".to_owned(), named())];
    if options.is_seed_given {
        subjects.push((format!("8-bit models, seed {}", options.seed), drawn(options.seed)));
    }
    let tables = |(subject, shapes): (String, Vec<Shape>)| {
        let in_int8 = |shape: Shape| Shape { spec: PREFIX.to_owned() + &shape.spec, ..shape };
        let shapes = options.filter(shapes.into_iter().map(in_int8).collect());
        let table = |topic, comparison, columns| {
            Table::new(&format!("{subject}: {topic}"), options.isa, comparison, &shapes, columns)
        };
        let mut contenders = vec![options.ours("dnn", "tflite quantized", 1)];
        let peer = Column::new("LiteRT", &[Program::LiteRt], &["invoke"], 1);
        contenders.extend(options.peers.then_some(peer));
        let methods = vec![
            options.ours("`forward_quantized`", "tflite quantized", 1),
            options.ours("`forward`", "tflite forward", 1),
            options.ours("`forward_batch`", "tflite batch", models::BATCH),
        ];
        [
            table("one row a call", Comparison::Engines, contenders),
            table("each method", Comparison::FirstColumn, methods),
        ]
    };
    subjects.into_iter().flat_map(tables).collect()
}

/// MLPerf Tiny's four architectures, TensorFlow Lite Micro's speech example, and three common kinds.
fn named() -> Vec<Shape> {
    let mobile = "8,16,32,32,64,64,128,128,128,128,128,128,256,256";
    vec![
        Shape::new("gesture", "dense inputs=42 hidden=32,16 outputs=4"),
        Shape::new(
            "anomaly",
            "dense inputs=640 hidden=128,128,128,128,8,128,128,128,128 outputs=640",
        ),
        Shape::of_kind("speech", "frames=49 features=40 filters=8 outputs=4"),
        Shape::of_kind("sensor_cnn", "steps=128 inputs=6 channels=32,64,64 taps=5 outputs=6"),
        Shape::of_kind("image_cnn", "size=28 inputs=1 channels=8,16 outputs=10"),
        Shape::of_kind(
            "keyword_spotter",
            "frames=49 features=10 channels=64,64,64,64,64 outputs=12",
        ),
        Shape::of_kind("resnet", "size=32 inputs=3 channels=16,32,64 outputs=10"),
        Shape::of_kind("mobilenet", &format!("size=96 inputs=3 channels={mobile} outputs=2")),
    ]
}

fn drawn(seed: u64) -> Vec<Shape> {
    let rng = &mut Rng::with_seed(seed);
    let (outputs, image) = (("outputs", 2..=26), [("size", 20..=64), ("inputs", 1..=3)]);
    let sounds = [("frames", 32..=64), ("features", 10..=40)];
    let kinds: [(_, &[_], _); 7] = [
        ("dense", &[("inputs", 20..=800)], Some(("hidden", 24..=160))),
        ("speech", &[sounds[0].clone(), sounds[1].clone(), ("filters", 4..=24)], None),
        (
            "sensor_cnn",
            &[("steps", 50..=256), ("inputs", 3..=12), ("taps", 3..=9)],
            Some(("channels", 8..=32)),
        ),
        ("image_cnn", &image, Some(("channels", 6..=24))),
        ("keyword_spotter", &sounds, Some(("channels", 16..=48))),
        ("resnet", &image, Some(("channels", 6..=20))),
        ("mobilenet", &image, Some(("channels", 6..=24))),
    ];
    let draw = |(kind, sizes, stages): (_, &[_], Option<(&str, _)>)| {
        let mut shape = Shape::drawn(rng, kind, &[sizes, std::slice::from_ref(&outputs)].concat());
        if let Some((name, first)) = stages {
            shape.spec += &format!(" {name}={}", models::widening(rng, first));
        }
        shape
    };
    kinds.into_iter().map(draw).collect()
}

pub fn int16(options: &Options) -> Vec<Table> {
    let seed = options.seed;
    if !options.chains.is_empty() {
        return int16_tables("int16", options.custom(|_| true), Shapes::Fresh, options);
    }
    let own = [networks::named(), networks::deployed(), models::named(), recurrent::wide()];
    let mut tables = int16_tables("int16", own.concat(), Shapes::Fixed, options);
    if options.is_seed_given {
        let (subject, drawn) =
            (format!("int16, seed {seed}"), [networks::drawn(seed), models::drawn(seed)]);
        tables.extend(int16_tables(&subject, drawn.concat(), Shapes::Fresh, options));
    }
    tables
}

fn int16_tables(subject: &str, all: Vec<Shape>, shapes: Shapes, options: &Options) -> Vec<Table> {
    let is_wide_chain = |shape: &&Shape| match spec::parse(&shape.spec) {
        Ok(Network::Model(model)) => {
            model.as_chain().is_some_and(|chain| chain.multiply_adds() >= WIDE)
        }
        _ => false,
    };
    let all = options.filter(all);
    let wide = Vec::from_iter(all.iter().filter(is_wide_chain).cloned());
    let beside_peers = |(batch, method)| {
        let mut columns = vec![options.ours("dnn, int16", method, batch)];
        if options.peers {
            columns.extend(suites::libraries(options.isa, shapes, batch));
            columns.extend(suites::engines(batch));
        }
        let title =
            format!("{subject}, beside peers in the more precise f32: {}", suites::topic(batch));
        Table::new(&title, options.isa, Comparison::Peers, &wide, columns)
    };
    let beside_f32 = |(batch, of_model, of_stream)| {
        let column = |(label, form)| {
            let ours = |call| options.ours(label, &format!("{form} {call}"), batch);
            ours(of_model).or(ours(of_stream))
        };
        let columns = [("f32", "onnx"), ("int16", "int16")].map(column);
        let title = format!("{subject}, beside our more precise f32: {}", suites::topic(batch));
        Table::new(&title, options.isa, Comparison::FirstColumn, &all, columns.into())
    };
    let peers = [(1, "int16 forward"), (suites::BATCH, "int16 batch")].map(beside_peers);
    let ours = [(1, "forward", "step"), (models::BATCH, "batch", "streams")].map(beside_f32);
    peers.into_iter().chain(ours).collect()
}
