//! Reads an optimized ONNX graph as the steps of a chain: for its table, and to check a chain.

mod outline;
mod steps;
mod verify;

pub use verify::verify;

use crate::graph::{Network, Op};
use crate::table::TableRow;

/// The rows that the graph's chain would have, with short names for what no chain can say.
pub fn table(network: &Network) -> Vec<TableRow> {
    let (graph, steps) = (&network.graph, steps::of(network));
    let depths = outline::nesting(graph, &steps).unwrap_or_else(|| vec![0; steps.len()]);
    let row = |(step, depth): (&steps::GraphStep, usize)| TableRow {
        step: format!("{}{}", "residual: ".repeat(depth), step.kind),
        inputs: match matches!(graph[step.output].op, Op::Concat { .. }) {
            true => graph[step.output].len.into(),
            false => graph[step.input].len.into(),
        },
        outputs: graph[step.output].len.into(),
        tensors: Vec::new(),
        params: step.params.into(),
    };
    steps.iter().zip(depths).map(row).collect()
}
