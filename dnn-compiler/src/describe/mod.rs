//! Reads a model that brings its own graph as layers or as the steps of a chain: for its table, and
//! to check a chain.

mod arithmetic;
mod layers;
mod outline;
mod steps;
mod verify;

pub use layers::layers;
pub use verify::verify;

use self::steps::GraphStep;
use crate::graph::{Graph, Network, Op, Value};
use crate::table::TableRow;

/// The rows that the graph's chain would have, with short names for what no chain can say.
pub fn table(network: &Network) -> Vec<TableRow> {
    let (graph, mut steps) = (&network.graph, steps::of(network));
    // To cut states apart and to join them again is no step of the author's.
    let for_result = Graph { outputs: vec![graph.result()], ..graph.clone() }.needed();
    steps.retain(|step| {
        let op = &graph[step.output].op;
        let is_state = |x: &Value| matches!(graph[*x].op, Op::State { .. });
        !matches!(op, Op::View(..) | Op::Concat { .. })
            || for_result[step.output.0] && !op.operands().iter().all(is_state)
    });
    let depths = outline::nesting(graph, &steps).unwrap_or_else(|| vec![0; steps.len()]);
    let row = |(step, depth): (&GraphStep, usize)| TableRow {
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
