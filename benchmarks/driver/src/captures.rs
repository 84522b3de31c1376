//! The suite `captures`: models of amplifiers, from `.nam` files.

use fastrand::Rng;

use crate::networks::{Shape, log_uniform};
use crate::options::Options;
use crate::program::Program;
use crate::table::{Column, Comparison, Table, count};

/// The steps of a call, unless a table says otherwise. Audio hosts often use it.
pub const BLOCK: usize = 64;
const BLOCKS: [usize; 6] = [1, 16, 32, BLOCK, 333, 1024];

pub const STANDARD: &str = "wavenet channels=16,8 layers=10,10 taps=3 growth=2 cycle=10";

pub fn tables(options: &Options) -> Vec<Table> {
    let isa = options.isa;
    let contenders = |label: &str, block| {
        let ours = Column::new(label, &[Program::Ours(isa)], &["nam run"], block);
        [ours].into_iter().chain(options.peers.then(|| peer(options, block)))
    };
    let beside_peer = |subject: &str, shapes: &[Shape]| {
        let title = format!("{subject}: blocks of {BLOCK}");
        Table::new(&title, isa, Comparison::Engines, shapes, contenders("dnn", BLOCK).collect())
    };
    let presets = options.streams(presets(), |stream| stream.to_nam().is_ok());
    let others = options.streams(others(options.seed), |_| false);
    let all = [&presets[..], &others].concat();

    let lengths = BLOCKS.into_iter().flat_map(|block| contenders(&count(block), block)).collect();
    let comparison = if options.peers { Comparison::Pairs } else { Comparison::FirstColumn };
    let ours = contenders("dnn", BLOCK).take(1).collect();
    vec![
        beside_peer("Captures", &presets),
        beside_peer(&format!("Captures of no preset, seed {}", options.seed), &others),
        Table::new("Captures: block lengths", isa, comparison, &all, lengths),
        Table::new("Captures: slowest blocks and state", isa, Comparison::Latency, &all, ours),
    ]
}

pub fn peer(options: &Options, block: usize) -> Column {
    let programs = Vec::from_iter(options.isa.peer_builds().map(Program::Nam));
    Column::new("NeuralAmpModeler-rs", &programs, &["nam"], block)
}

fn presets() -> Vec<Shape> {
    vec![
        Shape::new("standard", STANDARD),
        Shape::new("feather", "wavenet channels=8,4 layers=7,13 taps=3 growth=2 cycle=10"),
        Shape::new("nano", "wavenet channels=4,2 layers=7,13 taps=3 growth=2 cycle=10"),
        Shape::new("a2-full", "a2 channels=8"),
        Shape::new("a2-lite", "a2 channels=3"),
        Shape::new("lstm-16", "1 => lstm 16 => linear 1"),
    ]
}

fn others(seed: u64) -> Vec<Shape> {
    let rng = &mut Rng::with_seed(seed);
    let mut draw = |name, channels| {
        let first = log_uniform(rng, channels);
        let second = rng.usize(first.div_ceil(3)..=first);
        let layers = format!("{},{}", rng.usize(5..=12), rng.usize(5..=12));
        // Each of these looks back about as far as a preset.
        let (growth, cycle) = [(2, 9), (3, 6), (4, 5), (5, 4)][rng.usize(..4)];
        let windows = format!("taps={} growth={growth} cycle={cycle}", rng.usize(2..=5));
        Shape::new(name, &format!("wavenet channels={first},{second} layers={layers} {windows}"))
    };
    vec![
        Shape::new("twelve", "wavenet channels=12,6 layers=7,7 taps=3 growth=3 cycle=7"),
        Shape::new("twenty", "wavenet channels=20,10 layers=9,9 taps=3 growth=2 cycle=9"),
        draw("drawn-narrow", 3..=9),
        draw("drawn-wide", 10..=24),
    ]
}
