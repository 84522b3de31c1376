//! Builds the workers, has them sampled in turn, and prints the tables.

mod axes;
mod cargo;
mod chart;
mod cost;
mod measure;
mod networks;
mod options;
mod program;
mod report;
mod suites;

use std::fs;

use anyhow::{Context, Result, ensure};

use crate::options::Options;
use crate::suites::Suite;

fn main() -> Result<()> {
    let options = Options::parse()?;
    let plans: Vec<_> =
        options.suites.iter().map(|&suite| (suite, suite.tables(&options))).collect();
    let tables: Vec<_> = plans.iter().flat_map(|(_, tables)| tables).collect();
    ensure!(!tables.is_empty() || options.suites.contains(&Suite::Cost), "no network matches");
    if options.suites.contains(&Suite::Drawn) {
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
            let figures = measure::measure(tables, options.rounds)?;
            for figures in &figures {
                println!("{}", report::table(figures)?);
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
