//! Checks every variant in a suite's tables, then samples them in turn and keeps each one's minimum.

use std::collections::btree_map::{BTreeMap, Entry};
use std::time::{Duration, Instant};

use anyhow::Result;

use crate::program::{Program, Worker};
use crate::table::Table;

/// What a variant may spend on an average round. Slower ones sit some rounds out.
const ALLOWANCE: Duration = Duration::from_millis(40);
/// After `HEATS` samples, a variant this many times slower than its contender's best is dropped.
const HOPELESS: f64 = 1.3;
const HEATS: u32 = 4;

pub struct Figures<'a> {
    pub table: &'a Table,
    /// Nanoseconds a row, by shape and then by column.
    pub times: Vec<Vec<f64>>,
    pub instruction_set: String,
    /// Multiply-adds a nanosecond.
    pub peak: f64,
}

/// The variants of one contender on one network.
struct Cell(Vec<Variant>);

struct Variant {
    program: Program,
    job: String,
    best: f64,
    samples: u32,
    spent: Duration,
}

type Workers = BTreeMap<Program, Worker>;

pub fn measure<'a>(tables: &[&'a Table], rounds: u32) -> Result<Vec<Figures<'a>>> {
    let mut workers = Workers::new();
    let mut cells = Vec::new();
    eprint!("Checking the outputs ");
    for table in tables {
        for shape in &table.shapes {
            for column in table.columns.iter().map(|column| column.at(shape)) {
                let prepare = |(program, method): &(Program, String)| {
                    let job = worker(&mut workers, *program)?.prepare(shape, column, method)?;
                    Ok(Variant::new(*program, job))
                };
                cells.push(Cell(column.variants.iter().map(prepare).collect::<Result<_>>()?));
            }
            eprint!(".");
        }
    }

    let firsts = tables.iter().map(|table| table.columns[0].variants[0].0);
    let ours = firsts.min().expect("a suite has tables");
    let (instruction_set, peak) = ours.peak()?;
    eprint!("\nTiming {rounds} rounds ");
    for round in 1..=rounds {
        for cell in &mut cells {
            cell.sample(&mut workers, ALLOWANCE * round)?;
        }
        eprint!(".");
    }
    eprintln!();
    workers.into_values().try_for_each(Worker::finish)?;
    let peak = peak.max(ours.peak()?.1);

    let mut times = cells.iter().map(Cell::best);
    let figures = tables.iter().map(|table| {
        let row = |_| times.by_ref().take(table.columns.len()).collect();
        let times = table.shapes.iter().map(row).collect();
        Figures { table, times, instruction_set: instruction_set.clone(), peak }
    });
    Ok(figures.collect())
}

impl Cell {
    fn sample(&mut self, workers: &mut Workers, allowance: Duration) -> Result<()> {
        for variant in self.0.iter_mut().filter(|variant| variant.spent < allowance) {
            let start = Instant::now();
            let reply = worker(workers, variant.program)?.ask(&["sample", &variant.job])?;
            variant.spent += start.elapsed();
            variant.best = variant.best.min(reply.parse()?);
            variant.samples += 1;
        }
        let limit = HOPELESS * self.best();
        self.0.retain(|variant| variant.samples < HEATS || variant.best <= limit);
        Ok(())
    }

    fn best(&self) -> f64 {
        self.0.iter().map(|variant| variant.best).fold(f64::INFINITY, f64::min)
    }
}

impl Variant {
    fn new(program: Program, job: String) -> Self {
        Self { program, job, best: f64::INFINITY, samples: 0, spent: Duration::ZERO }
    }
}

/// Starts the program when it is first needed.
fn worker(workers: &mut Workers, program: Program) -> Result<&mut Worker> {
    Ok(match workers.entry(program) {
        Entry::Occupied(entry) => entry.into_mut(),
        Entry::Vacant(entry) => entry.insert(program.start()?),
    })
}
