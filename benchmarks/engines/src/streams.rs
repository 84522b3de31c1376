//! One step of a batch of streams a call, with the state as further inputs and outputs.

use std::iter::{once, zip};

use anyhow::Result;
use common::streams::{StatePort, StepFile};
use common::{Job, Task};
use ort::environment::Environment;
use ort::value::Tensor;
use rten::{ModelOptions, NodeId, Value, ValueOrView, ValueView};

use crate::{Bound, batched, session};

/// The state passes between two sets of tensors, so it is never copied. A pass has an even number
/// of steps, and so ends in the set that the next one reads.
pub fn ort_bound(environment: &Environment, task: &Task) -> Result<Box<dyn Job>> {
    let StepFile { bytes, ports, shapes } = task.network.stream()?.to_onnx()?;
    let (session, [input, output]) =
        (session(environment, &bytes, task.batch)?, batched(task, shapes));
    let zeros = |port: &StatePort| -> Result<Tensor<f32>> {
        let mut tensor = Tensor::new(session.allocator(), port.shape(task.batch))?;
        tensor.extract_tensor_mut().1.fill(0.0);
        Ok(tensor)
    };
    let state = || ports.iter().map(zeros).collect::<Result<Vec<_>>>();
    let mut states = [state()?, state()?];

    let mut bound = Bound::new(session, task, &input, &output)?;
    for binding in &mut bound.bindings {
        let [before, after] = &mut states;
        for (port, (before, after)) in zip(&ports, zip(before, after)) {
            binding.bind_input(&port.input, before)?;
            binding.bind_output(&port.output, after)?;
        }
        states.swap(0, 1);
    }
    Ok(Box::new(bound))
}

/// Each step is handed the last one's state by value, so rten may reuse its memory.
pub fn rten(task: &Task, prepack: bool) -> Result<Box<dyn Job>> {
    let StepFile { bytes, ports, shapes } = task.network.stream()?.to_onnx()?;
    let model = ModelOptions::with_all_ops().prepack_weights(prepack).load(bytes)?;
    let [shape, _] = batched(task, shapes);
    let ids = |first: &str, name: fn(&StatePort) -> &str| -> Result<Vec<NodeId>, _> {
        once(first).chain(ports.iter().map(name)).map(|name| model.node_id(name)).collect()
    };
    let (inputs, outputs) = (ids("x", |port| &port.input)?, ids("y", |port| &port.output)?);
    let zeros = |port: &StatePort| {
        Value::from_shape(port.shape(task.batch), vec![0.0f32; task.batch * port.cells])
    };
    let mut state = ports.iter().map(zeros).collect::<Result<Vec<_>, _>>()?;

    Ok(task.each_batch(move |x, y| {
        let x = ValueView::from_shape(&shape, x).expect("the shape fits");
        let values = once(x.into()).chain(state.drain(..).map(ValueOrView::Value));
        let values = zip(inputs.iter().copied(), values).collect();
        state = model.run(values, &outputs, None).expect("the model runs");
        let output = state.remove(0).into_tensor().expect("the output is f32");
        y.copy_from_slice(&output.into_data());
    }))
}
