//! Reads an optimized ONNX graph as the steps of a chain: for its table, and to check a chain.

mod outline;
mod steps;
#[cfg(test)]
mod tests;
mod verify;

pub use verify::verify;

use crate::graph::{Graph, Op};
use crate::model::Row;

/// The rows that the graph's chain would have, with short names for what no chain can say.
pub fn table(graph: &Graph) -> Vec<Row> {
    let steps = steps::of(graph);
    let depths = outline::nesting(graph, &steps).unwrap_or_else(|| vec![0; steps.len()]);
    let row = |(step, depth): (&steps::Step, usize)| Row {
        step: format!("{}{}", "residual: ".repeat(depth), step.kind),
        inputs: match graph[step.output].op {
            Op::Concat(_) => graph[step.output].width.into(),
            _ => graph[step.input].width.into(),
        },
        outputs: graph[step.output].width.into(),
        tensors: Vec::new(),
        params: step.params.into(),
    };
    steps.iter().zip(depths).map(row).collect()
}
