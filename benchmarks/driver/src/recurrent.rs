//! The suite `recurrent`: LSTMs and GRUs, and many streams at once.

use common::Feed;
use common::streams::{Cell, Stream};
use fastrand::Rng;

use crate::captures::{self, BLOCK};
use crate::networks::{Shape, log_uniform};
use crate::options::Options;
use crate::program::{Program, Shapes};
use crate::suites;
use crate::table::{Column, Comparison, Table, count};

const STREAMS: [usize; 2] = [8, 1000];

pub fn tables(options: &Options) -> Vec<Table> {
    let [lstms, grus] = [Cell::Lstm, Cell::Gru].map(|cell| small_beside_peers(options, cell));
    let [engines, blocks] = wide_tables(options);
    vec![lstms, grus, engines, blocks, many_streams(options), silence(options)]
}

fn small_beside_peers(options: &Options, cell: Cell) -> Table {
    let name = format!("{cell:?}").to_lowercase();
    let shapes = options.streams(small(&name), |stream| match cell {
        Cell::Lstm => stream.to_nam().is_ok() && cell_of(stream) == Some(cell),
        Cell::Gru => stream.inputs() == 1 && cell_of(stream) == Some(cell),
    });
    let mut columns = vec![options.ours("dnn", "embedded run", BLOCK)];
    if options.peers {
        let builds = options.isa.peer_builds().map(|isa| Program::Libraries(isa, Shapes::Fresh));
        let builds = Vec::from_iter(builds);
        let loops = ["loops fused", "loops unfused", "loops blocks", "loops dots"];
        columns.push(Column::new("loops", &builds, &loops, BLOCK));
        columns.push(Column::new("nexus-inference", &builds, &["nexus recurrent"], BLOCK));
        columns.extend((cell == Cell::Lstm).then(|| captures::peer(options, BLOCK)));
    }
    let title = format!("Small {}s: blocks of {BLOCK}", name.to_uppercase());
    Table::new(&title, options.isa, Comparison::Engines, &shapes, columns)
}

fn wide_tables(options: &Options) -> [Table; 2] {
    let shapes = options.streams(wide_and_drawn(options.seed), |stream| cell_of(stream).is_some());
    let table = |topic: &str, comparison, columns| {
        let title = format!("Wide layers, seed {}: {topic}", options.seed);
        Table::new(&title, options.isa, comparison, &shapes, columns)
    };
    let mut contenders = vec![options.ours("dnn", "onnx step", 1)];
    if options.peers {
        contenders.extend(suites::stepping_engines(1));
    }
    let calls = vec![
        options.ours("`step`", "onnx step", 1),
        options.ours(&format!("`run` on {BLOCK}"), "onnx run", BLOCK),
    ];
    [
        table("one step a call", Comparison::Peers, contenders),
        table("steps and blocks", Comparison::FirstColumn, calls),
    ]
}

fn many_streams(options: &Options) -> Table {
    let convs = [1, 2, 4, 8].map(|steps| format!("causal_conv(3, dilation = {steps}) 32 => tanh"));
    let mut shapes = wide_and_drawn(options.seed);
    shapes.push(Shape::new("gru-16", "1 => gru 16 => linear 1"));
    shapes.push(Shape::new("tcn", &format!("8 => {} => linear 4", convs.join(" => "))));
    let shapes = options.streams(shapes, |stream| stream.chain().is_ok());

    let columns = STREAMS.into_iter().flat_map(|streams| {
        let column = |call, method| {
            options.ours(&format!("`{call}` on {}", count(streams)), method, streams)
        };
        [
            Column { feed: Feed::Streams, ..column("step_batch", "embedded streams") },
            Column { is_dense_twin: true, ..column("forward_batch", "embedded batch") },
        ]
    });
    let title = "Many streams: one step of each, beside a dense network of like layers";
    Table::new(title, options.isa, Comparison::Peak, &shapes, columns.collect())
}

/// Without biases, silence draws the state towards zero, through the subnormal numbers.
fn silence(options: &Options) -> Table {
    let shape = Shape::new("gru-unbiased", "1 => gru 24 => linear 1, without biases");
    let column = |label| options.ours(label, "embedded run", BLOCK);
    let columns = vec![column("Signal"), Column { feed: Feed::Silence, ..column("Silence") }];
    let title = format!("Silence: a GRU without biases, blocks of {BLOCK}");
    let shapes = options.streams(vec![shape], |_| false);
    Table::new(&title, options.isa, Comparison::FirstColumn, &shapes, columns)
}

/// The kind of its layers, if they are all recurrent and alike.
fn cell_of(stream: &Stream) -> Option<Cell> {
    Some(stream.chain().ok()?.stack().ok()?.0)
}

fn small(cell: &str) -> Vec<Shape> {
    let single = |n| Shape::new(&format!("{cell}-{n}"), &format!("1 => {cell} {n} => linear 1"));
    let stacked = format!("1 => {cell} 16 => {cell} 16 => linear 1");
    let mut shapes = Vec::from([8, 12, 16, 24, 32, 40].map(single));
    shapes.push(Shape::new(&format!("{cell}-2x16"), &stacked));
    shapes
}

pub fn wide() -> Vec<Shape> {
    vec![
        Shape::new("lstm-64", "47 => lstm 64 => linear 12"),
        Shape::new("gru-96", "24 => gru 96 => linear 22"),
        Shape::new("lstm-256", "60 => lstm 256 => linear 16"),
    ]
}

fn wide_and_drawn(seed: u64) -> Vec<Shape> {
    let rng = &mut Rng::with_seed(seed);
    let cell = if rng.bool() { "lstm" } else { "gru" };
    let [inputs, cells, outputs] = [8..=128, 48..=256, 2..=29].map(|range| log_uniform(rng, range));
    let drawn = Shape::new("drawn", &format!("{inputs} => {cell} {cells} => linear {outputs}"));
    [wide(), vec![drawn]].concat()
}
