//! One step of a stream as an ONNX file.

use anyhow::Result;

use crate::onnx::{Graph, Value};

/// A file that takes `x` and a state, and gives `y` and the next state.
pub struct StepFile {
    /// Its contents.
    pub bytes: Vec<u8>,
    /// The parts of the state.
    pub ports: Vec<StatePort>,
    /// The shapes of `x` and `y`, without their first axis, which is the batch.
    pub shapes: [Vec<usize>; 2],
}

/// An input, and the output that becomes it at the next step.
pub struct StatePort {
    /// The input's name.
    pub input: String,
    /// The output's name.
    pub output: String,
    /// The number of values in one stream's share of it.
    pub cells: usize,
}

impl StepFile {
    /// Adds the outputs to a graph that has the inputs.
    pub(super) fn new(
        mut graph: Graph,
        y: Value,
        carried: Vec<(StatePort, Value)>,
        shapes: [Vec<usize>; 2],
    ) -> Result<Self> {
        graph.output("y", y, &shapes[1]);
        for (port, value) in &carried {
            graph.state_output(&port.output, *value, port.cells);
        }
        let ports = carried.into_iter().map(|(port, _)| port).collect();
        Ok(Self { bytes: graph.encode()?, ports, shapes })
    }
}

impl StatePort {
    /// The shape of both tensors.
    pub fn shape(&self, batch: usize) -> [usize; 3] {
        [1, batch, self.cells]
    }
}
