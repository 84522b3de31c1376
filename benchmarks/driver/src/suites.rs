//! What each suite times: tables with a network a row and a contender a column.

use common::Feed;

use crate::networks::{self, Shape};
use crate::options::Options;
use crate::program::{Isa, Program, Shapes};
use crate::table::{Column, Comparison, Table, count};
use crate::{axes, captures, integers, models, recurrent, usage};

pub const BATCH: usize = 1024;
/// Shorter, since one row of these models can be 48 KiB.
const AXES_BATCH: usize = 256;
const WAITING: &str = "each call waits for the last";
const MILLION: usize = 1_000_000;

#[derive(Clone, Copy, PartialEq)]
pub enum Suite {
    Named,
    Deployed,
    Drawn,
    Short,
    Avx2,
    Axes,
    Models,
    Sparse,
    Calls,
    Large,
    Forms,
    Activations,
    Captures,
    Recurrent,
    Quantized,
    Int16,
    Derivatives,
    Weights,
    Debug,
    Size,
    Cost,
}

impl Suite {
    pub const ALL: [(&str, Self); 21] = [
        ("named", Self::Named),
        ("deployed", Self::Deployed),
        ("drawn", Self::Drawn),
        ("short", Self::Short),
        ("avx2", Self::Avx2),
        ("axes", Self::Axes),
        ("models", Self::Models),
        ("sparse", Self::Sparse),
        ("calls", Self::Calls),
        ("large", Self::Large),
        ("forms", Self::Forms),
        ("activations", Self::Activations),
        ("captures", Self::Captures),
        ("recurrent", Self::Recurrent),
        ("quantized", Self::Quantized),
        ("int16", Self::Int16),
        ("derivatives", Self::Derivatives),
        ("weights", Self::Weights),
        ("debug", Self::Debug),
        ("size", Self::Size),
        ("cost", Self::Cost),
    ];

    /// Whether it has shapes that change from run to run, unless a seed is given.
    pub fn draws_shapes(self) -> bool {
        matches!(self, Self::Drawn | Self::Captures | Self::Recurrent)
    }

    pub fn tables(self, options: &Options) -> Vec<Table> {
        let of_subject = |(subject, shapes): (String, Vec<Shape>)| {
            self.tables_of(&subject, &options.filter(shapes), options)
        };
        let mut tables = match self {
            Self::Models => models::tables(options),
            Self::Captures => captures::tables(options),
            Self::Recurrent => recurrent::tables(options),
            Self::Quantized => integers::quantized(options),
            Self::Int16 => integers::int16(options),
            Self::Derivatives => usage::derivatives(options),
            Self::Weights => usage::weights(options),
            Self::Debug => usage::debug(options),
            Self::Size => usage::size(options),
            _ => self.subjects(options).into_iter().flat_map(of_subject).collect(),
        };
        tables.retain(|table| !table.shapes.is_empty());
        tables
    }

    /// The groups of networks that get tables of their own, with their titles.
    fn subjects(self, options: &Options) -> Vec<(String, Vec<Shape>)> {
        let seed = options.seed;
        match self {
            _ if !options.chains.is_empty() => vec![("Your chains".into(), options.models())],
            Self::Deployed => vec![("Deployed shapes".into(), networks::deployed())],
            Self::Drawn => vec![(format!("Seed {seed}"), networks::drawn(seed))],
            Self::Axes => {
                let mut subjects = vec![("Along an axis".into(), axes::named())];
                if options.is_seed_given {
                    subjects.push((format!("Along an axis, seed {seed}"), axes::drawn(seed)));
                }
                subjects
            }
            Self::Sparse => vec![("Inputs that are mostly zeros".into(), networks::wide_inputs())],
            Self::Activations => vec![("Activations and norms".into(), networks::activations())],
            _ => vec![("Named networks".into(), networks::named())],
        }
    }

    fn tables_of(self, subject: &str, shapes: &[Shape], options: &Options) -> Vec<Table> {
        let isa = if self == Self::Avx2 { Isa::Avx2 } else { options.isa };
        let table = |topic: &str, comparison, columns| {
            Table::new(&format!("{subject}: {topic}"), isa, comparison, shapes, columns)
        };
        let relative = |topic: &str, columns| table(topic, Comparison::FirstColumn, columns);
        let ours = |label: &str, method: &str, batch| {
            Column::new(label, &[Program::Ours(isa)], &[method], batch)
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
            let parallel = Column::new(
                "`par_forward_batch`",
                &[Program::Unpinned(isa)],
                &["embedded parallel"],
                batch,
            );
            let serial = ours("`forward_batch`", "embedded batch", batch);
            relative(&format!("threads, {}", topic(batch)), vec![serial, parallel])
        };
        let forms = |batch| {
            let form = |form| ours(form, &format!("{form} {}", call(batch)), batch);
            let columns = ["embedded", "values", "onnx", "f16"].map(form);
            relative(&format!("forms of weights, {}", topic(batch)), columns.into())
        };
        match self {
            Self::Named => vec![beside_peers(1), waiting(beside_peers(1)), beside_peers(BATCH)],
            Self::Deployed | Self::Drawn | Self::Avx2 => [1, BATCH].map(beside_peers).into(),
            Self::Sparse => [(forward(), 1), (batches(BATCH), BATCH)]
                .map(|(column, batch)| {
                    let feeds = [
                        ("dense", Feed::Signal),
                        ("strokes", Feed::Strokes),
                        ("one-hot", Feed::OneHot),
                    ];
                    let columns = feeds.map(|(label, feed)| Column {
                        label: label.into(),
                        feed,
                        ..column.clone()
                    });
                    relative(&topic(batch), columns.into())
                })
                .into(),
            Self::Short => [3, 8, 64].map(beside_peers).into(),
            Self::Axes => {
                let calls = onnx_methods(isa, AXES_BATCH);
                vec![beside_engines(1), beside_engines(AXES_BATCH), relative("each method", calls)]
            }
            Self::Calls => {
                let trace = ours("`trace`", "embedded trace", 1);
                let scratch = ours("`forward_with_scratch`", "embedded scratch", 1);
                let lengths = [1, 3, 8, 64, BATCH].map(batches);
                let columns = ours("`forward_columns`", "embedded columns", BATCH);
                vec![
                    relative("single calls", vec![forward(), scratch, trace]),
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
            Self::Models
            | Self::Captures
            | Self::Recurrent
            | Self::Quantized
            | Self::Int16
            | Self::Derivatives
            | Self::Weights
            | Self::Debug
            | Self::Size
            | Self::Cost => Vec::new(),
        }
    }
}

/// The same table with dependent calls. ONNX Runtime and rten are too slow to overlap theirs anyway.
fn waiting(mut table: Table) -> Table {
    table.columns.iter_mut().for_each(|column| column.feed = Feed::Dependent);
    Table { title: table.title.replace(&topic(1), WAITING), ..table }
}

pub fn libraries(isa: Isa, shapes: Shapes, batch: usize) -> [Column; 3] {
    let libraries = Vec::from_iter(isa.peer_builds().map(|isa| Program::Libraries(isa, shapes)));
    let mut loops = vec!["loops fused", "loops unfused", "loops blocks", "loops dots"];
    let mut nalgebra = vec!["nalgebra static"];
    if batch > 1 {
        loops.push("loops lanes");
        nalgebra.push("nalgebra dynamic");
    }
    [
        Column::new("loops", &libraries, &loops, batch),
        Column::new("nalgebra", &libraries, &nalgebra, batch),
        Column::new("nexus-inference", &libraries, &["nexus"], batch),
    ]
}

/// Our ways to call a model from an ONNX file.
pub fn onnx_methods(isa: Isa, batch: usize) -> Vec<Column> {
    let ours = |label, method, batch| Column::new(label, &[Program::Ours(isa)], &[method], batch);
    vec![
        ours("`forward`", "onnx forward", 1),
        ours("`forward_with_scratch`", "onnx scratch", 1),
        ours("`forward_batch`", "onnx batch", batch),
        ours("`forward_columns`", "onnx columns", batch),
    ]
}

pub fn engines(batch: usize) -> [Column; 2] {
    [
        Column::new("ONNX Runtime", &[Program::Engines], &["ort run", "ort bound"], batch),
        Column::new(
            "rten",
            &[Program::Engines],
            &["rten gemm", "rten matmul", "rten prepacked"],
            batch,
        ),
    ]
}

/// As [`engines`], for streams.
pub fn stepping_engines(batch: usize) -> [Column; 2] {
    [
        Column::new("ONNX Runtime", &[Program::Engines], &["ort step"], batch),
        Column::new("rten", &[Program::Engines], &["rten step", "rten step prepacked"], batch),
    ]
}

fn call(batch: usize) -> &'static str {
    if batch == 1 { "forward" } else { "batch" }
}

pub fn topic(batch: usize) -> String {
    if batch == 1 { "one row a call".into() } else { format!("batches of {}", count(batch)) }
}
