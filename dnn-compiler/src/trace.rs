//! What `trace` reports: each dense layer and convolution, before and after its activation.

use crate::graph::{Graph, Network, Op, RowFunction, Value};
use crate::limits;
use crate::schedule::{Routine, Unit, schedule};

pub struct Trace {
    /// The length of each layer's result.
    pub layers: Vec<usize>,
    /// It has two outputs for each layer.
    pub routine: Routine,
}

impl Trace {
    /// `results` are the layers' own.
    pub(crate) fn of(network: &Network, results: &[Value], unit: Unit) -> Option<Self> {
        let (graph, readers) = (&network.graph, network.graph.readers());
        let layers: Vec<usize> = results.iter().map(|&result| graph[result].len).collect();
        let values = layers.iter().fold(0_usize, |sum, len| sum.saturating_add(2 * len));
        let both =
            |&result: &Value| [result, activation(graph, &readers, result).unwrap_or(result)];
        let outputs: Vec<Value> = results.iter().flat_map(both).collect();
        (unit == Unit::Widest || values <= limits::TRACE)
            .then(|| Self { layers, routine: schedule(network, &outputs, unit) })
    }
}

/// The activation that follows a layer, directly or past its norms.
fn activation(graph: &Graph, readers: &[Vec<Value>], mut value: Value) -> Option<Value> {
    let is_constant = |operand: Value| graph.parameter_behind(operand).is_some();
    loop {
        let [reader] = readers[value.0][..] else { return None };
        let op = &graph[reader].op;
        if matches!(op, Op::Rowwise { function, .. } if function.is_activation())
            || matches!(op, Op::Unary(function, _) if function.is_activation())
        {
            return Some(reader);
        }
        let is_norm = matches!(op, Op::Rowwise { function: RowFunction::Normalize { .. }, .. })
            || matches!(*op, Op::Binary(_, a, b) if is_constant(a) || is_constant(b));
        value = is_norm.then_some(reader)?;
    }
}
