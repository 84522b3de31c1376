//! The README's chart: for each network, our time beside the fastest peer's.

use std::fmt::Write;
use std::iter::zip;

use anyhow::{Context, Result};

use crate::measure::Figures;
use crate::report::{best_peer, processor, time};

// An image cannot know the page's background, so each colour reads on both white and near-black.
const TEXT: &str = "#737c87";
const OURS: &str = "#2b7de9";
const PEER: &str = "#8c959f";

const NAMES_WIDTH: usize = 72;
const PANEL_WIDTH: usize = 290;
const LONGEST_BAR: f64 = 110.0;
const HEADER_HEIGHT: usize = 40;
const ROW_HEIGHT: usize = 44;

/// A panel for each table. They all have the same networks.
pub fn draw(panels: &[Figures]) -> Result<String> {
    let shapes = &panels[0].table.shapes;
    let top = |row| HEADER_HEIGHT + row * ROW_HEIGHT;
    let (width, height) = (NAMES_WIDTH + panels.len() * PANEL_WIDTH, top(shapes.len()) + 24);
    let mut svg = format!(
        r#"<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}" role="img" font-family="system-ui, Helvetica, Arial, sans-serif" font-size="13" fill="{TEXT}">
<title>Time a row of dnn and of the fastest peer</title>
"#
    );
    for (row, shape) in shapes.iter().enumerate() {
        writeln!(svg, r#"<text y="{}" font-weight="600">{}</text>"#, top(row) + 20, shape.name)?;
    }
    for (index, Figures { table, times, .. }) in panels.iter().enumerate() {
        let mut heading = table.title.rsplit(": ").next().unwrap_or_default().to_owned();
        heading[..1].make_ascii_uppercase();
        writeln!(svg, r#"<g transform="translate({})">"#, NAMES_WIDTH + index * PANEL_WIDTH)?;
        writeln!(svg, r#"<text y="22" font-size="15" font-weight="600">{heading}</text>"#)?;
        for (y, times) in zip((0..).map(top), times) {
            let (column, peer) = best_peer(times).context("the chart needs peers")?;
            let scale = LONGEST_BAR / peer.max(times[0]);
            let ours = format!("dnn ({:.2}×)", peer / times[0]);
            bar(&mut svg, y, times[0], scale, OURS, &ours)?;
            bar(&mut svg, y + 17, peer, scale, PEER, &table.columns[column].label)?;
        }
        writeln!(svg, "</g>")?;
    }
    writeln!(
        svg,
        r#"<text y="{}" font-size="12">Time a row, and speed-up over the fastest peer. Each pair has its own scale. One core of {}, {}.</text>
</svg>"#,
        height - 8,
        processor()?,
        panels[0].instruction_set,
    )?;
    Ok(svg)
}

fn bar(svg: &mut String, y: usize, ns: f64, scale: f64, colour: &str, label: &str) -> Result<()> {
    let length = ns * scale;
    let ink = if colour == OURS { OURS } else { TEXT };
    writeln!(svg, r#"<rect y="{y}" width="{length:.1}" height="14" rx="2" fill="{colour}"/>"#)?;
    writeln!(
        svg,
        r#"<text x="{:.1}" y="{}" fill="{ink}"><tspan font-weight="600">{} ns</tspan> {label}</text>"#,
        length + 6.0,
        y + 12,
        time(&ns),
    )?;
    Ok(())
}
