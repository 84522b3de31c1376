//! Builds the workers, has them sampled in turn, and prints the tables.

mod axes;
mod captures;
mod cargo;
mod chart;
mod cost;
mod integers;
mod latency;
mod litert;
mod measure;
mod models;
mod networks;
mod options;
mod program;
mod recurrent;
mod report;
mod suites;
mod table;
mod usage;

use std::fs;

use anyhow::{Context, Result, ensure};

use crate::options::Options;
use crate::suites::Suite;
use crate::table::Comparison;

fn main() -> Result<()> {
    let options = Options::parse()?;
    let plans: Vec<_> =
        options.suites.iter().map(|&suite| (suite, suite.tables(&options))).collect();
    let tables: Vec<_> = plans.iter().flat_map(|(_, tables)| tables).collect();
    ensure!(!tables.is_empty() || options.suites.contains(&Suite::Cost), "no network matches");
    if options.suites.iter().any(|suite| suite.draws_shapes()) {
        eprintln!("Drawing shapes with --seed {}", options.seed);
    }
    program::build(&tables)?;
    if options.build_only {
        return Ok(());
    }

    println!("{}", report::setting(&options)?);
    for (suite, tables) in &plans {
        if *suite == Suite::Cost {
            println!("{}", cost::measure(options.peers)?);
        } else if !tables.is_empty() {
            let (profiled, sampled): (Vec<_>, Vec<_>) =
                tables.iter().partition(|table| table.comparison == Comparison::Latency);
            let figures = measure::measure(&sampled, options.rounds)?;
            for figures in &figures {
                println!("{}", report::table(figures)?);
            }
            for table in profiled {
                println!("{}", latency::measure(table)?);
            }
            if *suite == Suite::Named && options.peers {
                fs::write(&options.chart, chart::draw(&figures)?)
                    .with_context(|| format!("cannot write {}", options.chart.display()))?;
                eprintln!("Drew {}", options.chart.display());
            }
        }
    }
    Ok(())
}
