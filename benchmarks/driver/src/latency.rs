//! The slowest blocks of a long run, and the size of the state.

use std::iter::zip;

use anyhow::{Context, Result};
use common::spec;

use crate::report;
use crate::table::{Table, count};

/// Eleven seconds of audio in blocks of 64, in which every buffer wraps many times.
const BLOCKS: usize = 8192;
const REPEATS: usize = 10;

/// Profiles the table's only column, and returns the section.
pub fn measure(table: &Table) -> Result<String> {
    let column = &table.columns[0];
    let (program, method) = &column.variants[0];
    let mut worker = program.start()?;
    let jobs = table.shapes.iter().map(|shape| worker.prepare(shape, column, method));
    let jobs = jobs.collect::<Result<Vec<_>>>()?;

    // The networks take turns, so that a busy second spoils at most one repeat of each.
    let mut profiles = vec![Profile::default(); jobs.len()];
    for _ in 0..REPEATS {
        for (job, profile) in zip(&jobs, &mut profiles) {
            profile.add(&worker.ask(&["profile", job, &BLOCKS.to_string()])?)?;
        }
    }
    worker.finish()?;

    let header = ["Network", "Median", "99.9%", "Slowest", "Slowest position", "State", "History"];
    let mut rows = vec![Vec::from(header.map(String::from))];
    for (shape, profile) in zip(&table.shapes, profiles) {
        let history = spec::parse(&shape.spec)?.stream()?.history() * size_of::<f32>();
        let ratio = profile.state_bytes as f64 / history as f64;
        let mut row = vec![shape.name.clone()];
        row.extend(profile.times().iter().map(report::time));
        row.extend([format!("{} ({ratio:.2}×)", count(profile.state_bytes)), count(history)]);
        rows.push(row);
    }
    let note = format!(
        "Nanoseconds a block, over {REPEATS} runs of {} blocks from `reset`. `Slowest` includes \
         whatever interrupted the core. `Slowest position` takes each block's fastest run, which \
         leaves only the network's own work. The state and the history that it must hold are in \
         bytes.",
        count(BLOCKS)
    );
    Ok(report::markdown(&table.title, &note, &rows))
}

#[derive(Clone, Default)]
struct Profile {
    state_bytes: usize,
    /// Nanoseconds, by repeat and then by block.
    runs: Vec<Vec<f64>>,
}

impl Profile {
    fn add(&mut self, reply: &str) -> Result<()> {
        let (state_bytes, times) = reply.split_once('\t').context("no block was timed")?;
        self.state_bytes = state_bytes.parse()?;
        self.runs.push(times.split('\t').map(str::parse).collect::<Result<_, _>>()?);
        Ok(())
    }

    /// The median, the 99.9th percentile, the slowest block and the slowest position.
    fn times(&self) -> [f64; 4] {
        let mut all = self.runs.concat();
        all.sort_by(f64::total_cmp);
        let quantile = |share: f64| all[((all.len() - 1) as f64 * share).round() as usize];
        let fastest =
            |block: usize| self.runs.iter().map(|run| run[block]).fold(f64::MAX, f64::min);
        let position = (0..BLOCKS).map(fastest).fold(0.0, f64::max);
        [quantile(0.5), quantile(0.999), quantile(1.0), position]
    }
}
