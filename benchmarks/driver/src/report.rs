//! Markdown.

use std::fmt::Write;
use std::iter::zip;
use std::process::Command;
use std::{fs, thread};

use anyhow::{Context, Result};
use common::spec;

use crate::measure::Figures;
use crate::networks::Shape;
use crate::options::Options;
use crate::program::{Isa, ONNX_RUNTIME, Program};
use crate::table::{Comparison, count};
use crate::{cargo, litert};

/// The hardware and the versions.
pub fn setting(options: &Options) -> Result<String> {
    let cores = thread::available_parallelism()?;
    let compiler = cargo::run(Command::new("rustc").arg("--version"))?;
    let mut text = format!("- {}, {cores} cores\n- {compiler}\n", processor()?);
    if options.peers {
        write!(text, "- ONNX Runtime {ONNX_RUNTIME}, LiteRT {}", litert::VERSION)?;
        for package in ["ort", "rten", "nalgebra", "nexus-inference", "NeuralAmpModeler-rs"] {
            write!(text, ", {package} {}", cargo::version(package)?)?;
        }
        text.push('\n');
    }
    Ok(text)
}

pub fn processor() -> Result<String> {
    let info = fs::read_to_string("/proc/cpuinfo")?;
    let field = |name| {
        let mut fields = info.lines().filter_map(|line| line.split_once(':'));
        fields.find(|(key, _)| key.trim() == name).map_or("unknown", |(_, value)| value.trim())
    };
    // Virtual machines give a vague name, and the numbers settle the generation.
    Ok(format!(
        "{} (family {}, model {})",
        field("model name"),
        field("cpu family"),
        field("model")
    ))
}

pub fn table(figures: &Figures) -> Result<String> {
    let Figures { table, instruction_set, peak, .. } = figures;
    let mut rows = vec![vec!["Network".to_owned()]];
    rows[0].extend(table.columns.iter().map(|column| column.label.clone()));
    for (shape, times) in zip(&table.shapes, &figures.times) {
        rows.push([shape.name.clone()].into_iter().chain(times.iter().map(time)).collect());
    }
    let unit = if table.shapes.iter().all(Shape::is_stream) { "step" } else { "row" };
    let mut note = format!("Nanoseconds a {unit}, with {instruction_set}.");
    let peak = format!(" The multiply-add peak is {:.0} GFLOP/s.", 2.0 * peak);
    let uses =
        |program| table.columns.iter().flat_map(|column| &column.variants).any(|v| v.0 == program);
    if uses(Program::Ours(Isa::Avx2)) && uses(Program::Engines) {
        note += " ONNX Runtime and rten cannot be limited, and use AVX-512 if it is there.";
    }
    if uses(Program::Ours(Isa::Avx2)) && uses(Program::LiteRt) {
        note += " LiteRT cannot be limited, and uses AVX-512 if it is there.";
    }
    match table.comparison {
        Comparison::Peers | Comparison::Models => {
            note += &peak;
            add_leads(&mut rows, figures);
            add_shares_of_peak(&mut rows, figures)?;
            let header = if table.comparison == Comparison::Peers { "Chain" } else { "Model" };
            add_specs(&mut rows, figures, header);
        }
        Comparison::Engines => {
            add_leads(&mut rows, figures);
            add_specs(&mut rows, figures, "Model");
        }
        Comparison::FirstColumn => {
            note += " In brackets, the speed relative to the first column.";
            for (row, times) in zip(&mut rows[1..], &figures.times) {
                for (cell, time) in zip(&mut row[2..], &times[1..]) {
                    write!(cell, " ({:.2}×)", times[0] / time)?;
                }
            }
        }
        Comparison::Multiples | Comparison::Events => {
            if table.comparison == Comparison::Events {
                note = "Nanoseconds.".into();
            }
            if table.columns.len() > 1 {
                note += " In brackets, the multiple of the first column's time.";
            }
            for (row, times) in zip(&mut rows[1..], &figures.times) {
                for (cell, time) in zip(&mut row[2..], &times[1..]) {
                    write!(cell, " ({:.2})", time / times[0])?;
                }
            }
        }
        Comparison::Pairs => {
            write!(note, " Each cell has ours, then that of {}.", table.columns[1].label)?;
            join_pairs(&mut rows);
        }
        Comparison::Peak => {
            write!(note, "{peak} In brackets, the share of it.")?;
            for (row, (shape, times)) in zip(&mut rows[1..], zip(&table.shapes, &figures.times)) {
                for (cell, (column, &time)) in zip(&mut row[1..], zip(&table.columns, times)) {
                    write!(cell, " ({})", share_of_peak(&column.spec(shape)?, time, figures)?)?;
                }
            }
        }
        Comparison::Latency => unreachable!("its blocks are profiled, and have no figures"),
        Comparison::Plain => note += " `linear` is the layer of 8 inputs that comes before each.",
    }
    Ok(markdown(&table.title, &note, &rows))
}

/// Adds our lead over the best peer, if there is one, and a row of means.
fn add_leads(rows: &mut Vec<Vec<String>>, figures: &Figures) {
    let mut leads = Vec::new();
    for (row, times) in zip(&mut rows[1..], &figures.times) {
        if let Some((column, best)) = best_peer(times) {
            row[1 + column] = format!("**{}**", row[1 + column]);
            row.push(format!("{:.2}×", best / times[0]));
            leads.push(best / times[0]);
        }
    }
    let mut means = vec!["Geometric mean".to_owned()];
    for column in 0..figures.table.columns.len() {
        means.push(time(&geometric_mean(figures.times.iter().map(|times| times[column]))));
    }
    if !leads.is_empty() {
        rows[0].push("Lead over best".into());
        means.push(format!("**{:.2}×**", geometric_mean(leads.into_iter())));
    }
    rows.push(means);
}

fn add_shares_of_peak(rows: &mut [Vec<String>], figures: &Figures) -> Result<()> {
    rows[0].push("Share of peak".into());
    for (row, (shape, times)) in zip(&mut rows[1..], zip(&figures.table.shapes, &figures.times)) {
        row.push(share_of_peak(&shape.spec, times[0], figures)?);
    }
    Ok(())
}

fn share_of_peak(spec: &str, time: f64, figures: &Figures) -> Result<String> {
    let work = spec::parse(spec)?
        .multiply_adds()
        .with_context(|| format!("`{spec}` has no count of multiply-adds"))?;
    Ok(format!("{:.0}%", 100.0 * work as f64 / figures.peak / time))
}

/// Makes one cell of every two, under the first one's header.
fn join_pairs(rows: &mut [Vec<String>]) {
    for (index, row) in rows.iter_mut().enumerate() {
        let cells = row.split_off(1);
        let join = |pair: &[String]| if index == 0 { pair[0].clone() } else { pair.join(" / ") };
        row.extend(cells.chunks(2).map(join));
    }
}

fn add_specs(rows: &mut [Vec<String>], figures: &Figures, header: &str) {
    rows[0].push(header.into());
    for (row, shape) in zip(&mut rows[1..], &figures.table.shapes) {
        row.push(format!("`{}`", shape.spec));
    }
}

/// The column and time of the fastest peer.
pub fn best_peer(times: &[f64]) -> Option<(usize, f64)> {
    times.iter().copied().enumerate().skip(1).min_by(|a, b| a.1.total_cmp(&b.1))
}

fn geometric_mean(values: impl ExactSizeIterator<Item = f64>) -> f64 {
    let count = values.len() as f64;
    (values.map(f64::ln).sum::<f64>() / count).exp()
}

/// Nanoseconds, to at least three digits.
pub fn time(&nanoseconds: &f64) -> String {
    match nanoseconds {
        ..10.0 => format!("{nanoseconds:.2}"),
        10.0..100.0 => format!("{nanoseconds:.1}"),
        _ => count(nanoseconds.round() as usize),
    }
}

/// A section with a table that is aligned in a terminal too. The first row is the header.
pub fn markdown(title: &str, note: &str, rows: &[Vec<String>]) -> String {
    let cell = |row: usize, column: usize| rows[row].get(column).map_or("", String::as_str);
    let mut lines = vec![String::from("|"); rows.len() + 1];
    for (column, header) in rows[0].iter().enumerate() {
        let width =
            (0..rows.len()).map(|row| cell(row, column).chars().count()).fold(3, usize::max);
        let is_text = column == 0 || header == "Chain" || header == "Model";
        let rule = "-".repeat(width - 1) + if is_text { "-" } else { ":" };
        let cells = [header.as_str(), &rule].into_iter();
        for (line, cell) in
            zip(&mut lines, cells.chain((1..rows.len()).map(|row| cell(row, column))))
        {
            *line +=
                &if is_text { format!(" {cell:width$} |") } else { format!(" {cell:>width$} |") };
        }
    }
    format!("### {title}\n\n{note}\n\n{}\n", lines.join("\n"))
}
