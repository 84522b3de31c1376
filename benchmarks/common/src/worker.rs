//! The worker's side of the protocol: one line a request, with tabs between fields.
//!
//! | Request | Reply |
//! |---|---|
//! | `prepare SPEC METHOD BATCH FEED` | The job's number, once its outputs have passed the check |
//! | `sample NUMBER` | Nanoseconds a row |
//! | `profile NUMBER BLOCKS` | The bytes of the state, then the nanoseconds of each block |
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
use crate::{Feed, Job, Network, Profile, Task, spec};

/// The variable that tells a build script what to compile: `SPEC METHOD` lines.
pub const ORDERS: &str = "BENCHMARK_ORDERS";
/// The argument that leaves a worker free to use every core.
pub const UNPINNED: &str = "--unpinned";
/// The argument that has our worker print its instruction set and the multiply-add peak, and exit.
pub const PEAK: &str = "--peak";

/// Long enough for the clock, and short enough that most samples miss every interrupt.
const SAMPLE: Duration = Duration::from_micros(200);

/// Answers the driver until it closes the pipe.
pub fn serve(mut prepare: impl FnMut(&Task) -> Result<Box<dyn Job>>) -> Result<()> {
    if !env::args().any(|argument| argument == UNPINNED) {
        pin()?;
    }
    // Jobs share these until the process ends, so they are leaked.
    let mut networks: HashMap<String, &Network> = HashMap::new();
    let mut references: HashMap<_, &Reference> = HashMap::new();
    let mut jobs = Vec::new();
    for line in io::stdin().lines() {
        let line = line?;
        match line.split('\t').collect::<Vec<_>>()[..] {
            ["prepare", spec, method, batch, feed] => {
                let (batch, feed) = (batch.parse()?, Feed::parse(feed)?);
                let network = match networks.entry(spec.into()) {
                    Entry::Occupied(known) => *known.get(),
                    Entry::Vacant(new) => *new.insert(Box::leak(Box::new(spec::parse(spec)?))),
                };
                let rows = feed.rows(network, batch);
                let streams = if feed == Feed::Streams { batch } else { 1 };
                let make = || &*Box::leak(Box::new(Reference::new(network, feed, rows, streams)));
                let key = (spec.to_owned(), feed, rows, streams);
                let reference = *references.entry(key).or_insert_with(make);
                let task = Task { spec, network, method, batch, feed, inputs: &reference.inputs };
                let mut job = prepare(&task)?;
                job.run();
                reference.check(method, &job.outputs()).context("wrong outputs")?;
                println!("{}", jobs.len());
                let rows = if job.is_one_event() { 1 } else { rows };
                jobs.push((job, rows));
            }
            ["sample", number] => {
                let (job, rows) = &mut jobs[number.parse::<usize>()?];
                println!("{}", sample(|| black_box(&mut *job).run()) / *rows as f64);
            }
            ["profile", number, blocks] => {
                let (job, _) = &mut jobs[number.parse::<usize>()?];
                let profile = job.profile(blocks.parse()?).context("this job has no profile")?;
                let Profile { state_bytes, times } = profile;
                let times = String::from_iter(times.iter().map(|time| format!("\t{time}")));
                println!("{state_bytes}{times}");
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
