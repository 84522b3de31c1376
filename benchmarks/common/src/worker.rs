//! The worker's side of the protocol: one line a request, with tabs between fields.
//!
//! | Request | Reply |
//! |---|---|
//! | `prepare SPEC METHOD BATCH` | The job's number, once its outputs have passed the check |
//! | `sample NUMBER` | Nanoseconds a row |
//!
//! On any error the worker prints it and exits.

use std::collections::hash_map::{Entry, HashMap};
use std::hint::black_box;
use std::time::{Duration, Instant};
use std::{env, io};

use anyhow::{Context, Result, bail};
use nix::sched::{CpuSet, sched_getaffinity, sched_setaffinity};
use nix::unistd::Pid;

use crate::reference::Reference;
use crate::{Job, Model, Task, spec};

/// The variable that tells a build script what to compile: `SPEC METHOD` lines.
pub const ORDERS: &str = "BENCHMARK_ORDERS";
/// The argument that leaves a worker free to use every core.
pub const UNPINNED: &str = "--unpinned";
/// The argument that has our worker print its instruction set and the multiply-add peak, and exit.
pub const PEAK: &str = "--peak";

/// Short batches cycle over at least this many rows, since some kernels branch on the data.
const LEAST_ROWS: usize = 64;
/// Long enough for the clock, and short enough that most samples miss every interrupt.
const SAMPLE: Duration = Duration::from_micros(200);

/// Answers the driver until it closes the pipe.
pub fn serve(mut prepare: impl FnMut(&Task) -> Result<Box<dyn Job>>) -> Result<()> {
    if !env::args().any(|argument| argument == UNPINNED) {
        pin()?;
    }
    // Jobs share these until the process ends, so they are leaked.
    let mut fixtures: HashMap<(String, usize), (&dyn Model, &Reference)> = HashMap::new();
    let mut jobs = Vec::new();
    for line in io::stdin().lines() {
        let line = line?;
        match line.split('\t').collect::<Vec<_>>()[..] {
            ["prepare", spec, method, batch] => {
                let batch = batch.parse()?;
                let rows = LEAST_ROWS.next_multiple_of(batch);
                let (model, reference) = match fixtures.entry((spec.into(), rows)) {
                    Entry::Occupied(known) => *known.get(),
                    Entry::Vacant(new) => {
                        let model = &*Box::leak(spec::parse(spec)?);
                        *new.insert((model, Box::leak(Box::new(Reference::new(model, rows)))))
                    }
                };
                let task = Task { spec, model, method, batch, inputs: &reference.inputs };
                let mut job = prepare(&task)?;
                job.run();
                reference.check(&job.outputs()).context("wrong outputs")?;
                println!("{}", jobs.len());
                jobs.push((job, rows));
            }
            ["sample", number] => {
                let (job, rows) = &mut jobs[number.parse::<usize>()?];
                println!("{}", sample(|| black_box(&mut *job).run()) / *rows as f64);
            }
            _ => bail!("unknown request `{line}`"),
        }
    }
    Ok(())
}

/// Moves this thread to the last core that it may use, which is the same one in every worker.
pub fn pin() -> Result<()> {
    let this = Pid::from_raw(0);
    let allowed = sched_getaffinity(this)?;
    let last = (0..CpuSet::count()).rfind(|&core| allowed.is_set(core) == Ok(true));
    let mut only = CpuSet::new();
    only.set(last.context("no core is allowed")?)?;
    Ok(sched_setaffinity(this, &only)?)
}

/// The nanoseconds of one `pass`. A first pass refills the caches and sizes the sample.
pub fn sample(mut pass: impl FnMut()) -> f64 {
    let mut time = |passes: u32| {
        let start = Instant::now();
        (0..passes).for_each(|_| pass());
        start.elapsed().as_nanos() as f64 / f64::from(passes)
    };
    let first = time(1);
    match (SAMPLE.as_nanos() as f64 / first) as u32 {
        0 => first.min(time(1)),
        passes => time(passes),
    }
}

/// For build scripts: the specs and methods that the driver ordered, or `default` without a driver.
pub fn orders(default: &str) -> Vec<(String, String)> {
    println!("cargo::rerun-if-env-changed={ORDERS}");
    let orders = env::var(ORDERS).unwrap_or_else(|_| default.into());
    let pairs = orders.lines().filter_map(|line| line.split_once('\t'));
    pairs.map(|(spec, method)| (spec.into(), method.into())).collect()
}
