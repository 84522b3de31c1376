//! What each suite times: tables with a network a row and a contender a column.

use crate::axes;
use crate::networks::{self, Shape};
use crate::options::Options;
use crate::program::{Isa, Program, Shapes};

const BATCH: usize = 1024;
/// Shorter, since one row of these models can be 48 KiB.
const AXES_BATCH: usize = 256;
const MILLION: usize = 1_000_000;

#[derive(Clone, Copy, PartialEq)]
pub enum Suite {
    Named,
    Deployed,
    Drawn,
    Short,
    Avx2,
    Axes,
    Calls,
    Large,
    Forms,
    Activations,
    Cost,
}

pub struct Table {
    pub title: String,
    pub comparison: Comparison,
    pub shapes: Vec<Shape>,
    /// The first is always ours.
    pub columns: Vec<Column>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Comparison {
    /// The other columns, if there are any, are peers.
    Peers,
    /// As `Peers`, for whole models, which only the engines run and which have no share of peak.
    Engines,
    /// Each column is set against the first.
    FirstColumn,
    /// The rows differ by one step.
    Plain,
}

/// A contender at one batch size. Its figure is that of its fastest variant.
pub struct Column {
    pub label: String,
    pub batch: usize,
    pub variants: Vec<(Program, String)>,
}

impl Suite {
    pub const ALL: [(&str, Self); 11] = [
        ("named", Self::Named),
        ("deployed", Self::Deployed),
        ("drawn", Self::Drawn),
        ("short", Self::Short),
        ("avx2", Self::Avx2),
        ("axes", Self::Axes),
        ("calls", Self::Calls),
        ("large", Self::Large),
        ("forms", Self::Forms),
        ("activations", Self::Activations),
        ("cost", Self::Cost),
    ];

    pub fn tables(self, options: &Options) -> Vec<Table> {
        let tables = |(subject, mut shapes): (String, Vec<Shape>)| {
            shapes.retain(|shape| options.only.is_empty() || options.only.contains(&shape.name));
            if shapes.is_empty() { Vec::new() } else { self.tables_of(&subject, &shapes, options) }
        };
        self.subjects(options).into_iter().flat_map(tables).collect()
    }

    /// The groups of networks that get tables of their own, with their titles.
    fn subjects(self, options: &Options) -> Vec<(String, Vec<Shape>)> {
        let seed = options.seed;
        match self {
            _ if !options.chains.is_empty() => vec![("Your chains".into(), options.chains.clone())],
            Self::Deployed => vec![("Deployed shapes".into(), networks::deployed())],
            Self::Drawn => vec![(format!("Seed {seed}"), networks::drawn(seed))],
            Self::Axes => {
                let mut subjects = vec![("Along an axis".into(), axes::named())];
                if options.is_seed_given {
                    subjects.push((format!("Along an axis, seed {seed}"), axes::drawn(seed)));
                }
                subjects
            }
            Self::Activations => vec![("Activations and norms".into(), networks::activations())],
            _ => vec![("Named networks".into(), networks::named())],
        }
    }

    fn tables_of(self, subject: &str, shapes: &[Shape], options: &Options) -> Vec<Table> {
        let isa = if self == Self::Avx2 { Isa::Avx2 } else { options.isa };
        let table = |topic: &str, comparison, columns| {
            let limit = if isa == Isa::Avx2 { ", AVX2" } else { "" };
            let title = format!("{subject}: {topic}{limit}");
            Table { title, comparison, shapes: shapes.to_vec(), columns }
        };
        let relative = |topic: &str, columns| table(topic, Comparison::FirstColumn, columns);
        let ours = |label: &str, method: &str, batch| Column {
            label: label.into(),
            batch,
            variants: vec![(Program::Ours(isa), method.into())],
        };
        let batches = |batch| ours(&format!("batch of {}", count(batch)), "embedded batch", batch);
        let forward = || ours("`forward`", "embedded forward", 1);
        let beside_peers = |batch| {
            let mut columns = vec![ours("dnn", &format!("embedded {}", call(batch)), batch)];
            if options.peers {
                let is_fixed = self != Self::Drawn && options.chains.is_empty();
                columns.extend(libraries(
                    isa,
                    if is_fixed { Shapes::Fixed } else { Shapes::Fresh },
                    batch,
                ));
                columns.extend(engines(batch));
            }
            table(&topic(batch), Comparison::Peers, columns)
        };
        let beside_engines = |batch| {
            let mut columns = vec![ours("dnn", &format!("onnx {}", call(batch)), batch)];
            if options.peers {
                columns.extend(engines(batch));
            }
            table(&topic(batch), Comparison::Engines, columns)
        };
        let threads = |batch| {
            let variants = vec![(Program::Unpinned(isa), "embedded parallel".into())];
            let parallel = Column { label: "`par_forward_batch`".into(), batch, variants };
            let serial = ours("`forward_batch`", "embedded batch", batch);
            relative(&format!("threads, {}", topic(batch)), vec![serial, parallel])
        };
        let forms = |batch| {
            let form = |form| ours(form, &format!("{form} {}", call(batch)), batch);
            let columns = ["embedded", "values", "onnx", "f16"].map(form);
            relative(&format!("forms of weights, {}", topic(batch)), columns.into())
        };
        match self {
            Self::Named | Self::Deployed | Self::Drawn | Self::Avx2 => {
                [1, BATCH].map(beside_peers).into()
            }
            Self::Short => [3, 8, 64].map(beside_peers).into(),
            Self::Axes => {
                let calls = vec![
                    ours("`forward`", "onnx forward", 1),
                    ours("`forward_with_scratch`", "onnx scratch", 1),
                    ours("`forward_batch`", "onnx batch", AXES_BATCH),
                    ours("`forward_columns`", "onnx columns", AXES_BATCH),
                ];
                vec![beside_engines(1), beside_engines(AXES_BATCH), relative("each method", calls)]
            }
            Self::Calls => {
                let dependent = ours("each waits for the last", "embedded dependent", 1);
                let trace = ours("`trace`", "embedded trace", 1);
                let scratch = ours("`forward_with_scratch`", "embedded scratch", 1);
                let lengths = [1, 3, 8, 64, BATCH].map(batches);
                let columns = ours("`forward_columns`", "embedded columns", BATCH);
                vec![
                    relative("single calls", vec![forward(), dependent, scratch, trace]),
                    relative("batch lengths", [forward()].into_iter().chain(lengths).collect()),
                    relative("rows and columns", vec![batches(BATCH), columns]),
                ]
            }
            Self::Large => {
                let long = relative("long batches", [BATCH, MILLION].map(batches).into());
                [long].into_iter().chain([8, BATCH, 65_536].map(threads)).collect()
            }
            Self::Forms => [1, BATCH].map(forms).into(),
            Self::Activations => {
                vec![table("128 values", Comparison::Plain, vec![forward(), batches(BATCH)])]
            }
            Self::Cost => Vec::new(),
        }
    }
}

fn libraries(isa: Isa, shapes: Shapes, batch: usize) -> [Column; 3] {
    // AVX-512 is not always a library's best, so where it is allowed both builds compete.
    let mut libraries = vec![Program::Libraries(isa, shapes)];
    if isa == Isa::Native && Isa::has_avx512() {
        libraries.push(Program::Libraries(Isa::Avx2, shapes));
    }
    let mut loops = vec!["loops fused", "loops unfused", "loops blocks", "loops dots"];
    let mut nalgebra = vec!["nalgebra static"];
    if batch > 1 {
        loops.push("loops lanes");
        nalgebra.push("nalgebra dynamic");
    }
    [
        peer("loops", &libraries, &loops, batch),
        peer("nalgebra", &libraries, &nalgebra, batch),
        peer("nexus-inference", &libraries, &["nexus"], batch),
    ]
}

fn engines(batch: usize) -> [Column; 2] {
    [
        peer("ONNX Runtime", &[Program::Engines], &["ort run", "ort bound"], batch),
        peer("rten", &[Program::Engines], &["rten gemm", "rten matmul", "rten prepacked"], batch),
    ]
}

/// Each method of each program is a variant.
fn peer(label: &str, programs: &[Program], methods: &[&str], batch: usize) -> Column {
    let variants = |&program| methods.iter().map(move |&method| (program, method.into()));
    Column { label: label.into(), batch, variants: programs.iter().flat_map(variants).collect() }
}

fn call(batch: usize) -> &'static str {
    if batch == 1 { "forward" } else { "batch" }
}

pub fn topic(batch: usize) -> String {
    if batch == 1 { "one row a call".into() } else { format!("batches of {}", count(batch)) }
}

/// With commas between the thousands.
pub fn count(number: usize) -> String {
    match number {
        0..1000 => number.to_string(),
        _ => format!("{},{:03}", count(number / 1000), number % 1000),
    }
}
