//! Loops. A body is built like any other nodes, and then cut out of the graph.

use std::collections::hash_map::Entry;
use std::collections::{BTreeSet, HashMap};

use super::fault::{Fault, Result, invalid, too_large, unsupported};
use super::nodes::TensorBuilder;
use super::shape::Shape;
use super::tensor::{Data, Tensor};
use super::value_info::{Dependence, ValueInfo};
use crate::graph::{Graph, Layer, Network, Op, Scan, Value};
use crate::limits;

/// A loop whose body is being built. That may read any tensor from before the loop.
pub struct Turns<'b> {
    builder: &'b TensorBuilder,
    steps: usize,
    is_backward: bool,
    states: Vec<Port>,
    sequences: Vec<Port>,
}

/// A node outside a loop, and the one that stands for a turn's share of it.
struct Port {
    outer: Value,
    inner: Value,
}

pub struct Scanned {
    /// Each state after the last turn.
    pub last: Vec<Tensor>,
    /// Each row of the body, with the steps as a new first axis, in the order of the sequences.
    pub sequences: Vec<Tensor>,
}

impl TensorBuilder {
    pub fn begin_loop(&self, steps: usize, is_backward: bool) -> Turns<'_> {
        Turns { builder: self, steps, is_backward, states: Vec::new(), sequences: Vec::new() }
    }
}

impl Turns<'_> {
    /// A state, as each turn finds it.
    pub fn carry(&mut self, first: &Tensor) -> Result<Tensor> {
        let (port, state) = self.port(first, first.shape.clone())?;
        self.states.push(port);
        Ok(state)
    }

    /// Each turn's entry along the first axis of a tensor from before the loop.
    pub fn row(&mut self, sequence: &Tensor) -> Result<Tensor> {
        sequence.shape.refuse_batch_among(&[0])?;
        if sequence.shape.dims.first() != Some(&self.steps) {
            let (steps, dims) = (self.steps, &sequence.shape.dims);
            return Err(invalid(format!("it takes {steps} steps through the shape {dims:?}")));
        }
        let (port, row) = self.port(sequence, sequence.shape.without(&[0]))?;
        let info = &mut self.builder.info.borrow_mut();
        let ValueInfo { bounds, precision, .. } = info[port.outer.0];
        (info[port.inner.0].bounds, info[port.inner.0].precision) = (bounds, precision);
        self.sequences.push(port);
        Ok(row)
    }

    /// Whether `x` is known to be from before the loop.
    pub fn comes_after(&self, x: &Tensor) -> bool {
        let Data::Computed(value) = x.data else { return true };
        self.states.first().into_iter().chain(self.sequences.first()).all(|port| value < port.inner)
    }

    fn port(&self, x: &Tensor, shape: Shape) -> Result<(Port, Tensor)> {
        let (b, len) = (self.builder, shape.len());
        let outer = b.value(x)?;
        let inner = b.push(Op::Yielded(0..len, outer), len)?;
        b.info.borrow_mut()[inner.0].dependence = b.dependence(x).max(Dependence::Inputs);
        Ok((Port { outer, inner }, Tensor::new(x.kind.computable()?, shape, Data::Computed(inner))))
    }

    /// Ends the body, which gives the `next` value of each state, and some `rows`.
    pub fn finish(self, next: &[Tensor], rows: &[Tensor]) -> Result<Scanned> {
        let Self { builder: b, steps, is_backward, states, sequences } = self;
        let len_of = |port: &Port| b.network.borrow().graph[port.inner].len;
        if !states.iter().map(len_of).eq(next.iter().map(|x| x.shape.len())) {
            return Err(invalid("a state changes its size from one step to the next"));
        }
        let outputs = next.iter().chain(rows).map(|x| b.value(x)).collect::<Result<Vec<_>>>()?;
        let ports: Vec<&Port> = states.iter().chain(&sequences).collect();
        let (body, operands) = cut_out(b, &ports, &outputs)?;
        let (states, sequences) = (states.len(), sequences.len());
        let scan = Scan { steps, is_backward, states, sequences, body: body.into() };
        let (turns, limit) = (scan.turns(), limits::VALUES);
        if !(1..=limit).contains(&turns) {
            let nested = if turns == steps { "" } else { " with the loops inside it" };
            let cause = format!("it takes {turns} steps{nested}, and not from 1 to {limit}");
            return Err(too_large(cause));
        }

        let stacked = |row: &Tensor| row.with_shape(row.shape.with_ones(0, 1).with_size(0, steps));
        let likes: Vec<Tensor> = next.iter().cloned().chain(rows.iter().map(stacked)).collect();
        likes.iter().try_for_each(|x| x.shape.checked_volume().map(drop))?;
        let (parts, len) = (scan.parts(), scan.result_len());
        let whole = b.push(Op::Scan(scan, operands), len)?;
        let mut info = b.info.borrow_mut();
        let faults = outputs.iter().chain([&whole]).filter_map(|x| info[x.0].fault.as_ref());
        info[whole.0].fault = Fault::worst(faults);
        drop(info);

        let whole = Tensor::new(likes[0].kind, Shape::of([len]), Data::Computed(whole));
        let yielded = |(like, part): (Tensor, _)| {
            b.apply(like.kind, like.shape, &[&whole], |x| Op::Yielded(part, x[0]))
        };
        let mut last = likes.into_iter().zip(parts).map(yielded).collect::<Result<Vec<_>>>()?;
        Ok(Scanned { sequences: last.split_off(states), last })
    }
}

/// The body that leads from the `ports` to the `outputs`, and the loop's operands. What is the
/// same at every turn is computed before the loop, unless it is a constant.
fn cut_out(b: &TensorBuilder, ports: &[&Port], outputs: &[Value]) -> Result<(Graph, Vec<Value>)> {
    let Network { graph, parameters } = &mut *b.network.borrow_mut();
    let first = ports.iter().map(|port| port.inner.0).min();
    let first = first.ok_or_else(|| unsupported("it is a loop without a state or a sequence"))?;
    let mut varying: BTreeSet<Value> = ports.iter().map(|port| port.inner).collect();
    for (value, node) in (first..).map(Value).zip(&graph.nodes[first..]) {
        if node.op.operands().iter().any(|operand| varying.contains(operand)) {
            varying.insert(value);
        }
    }
    if ports.iter().any(|port| varying.contains(&port.outer)) {
        return Err(unsupported("it steps through a tensor that changes from step to step"));
    }

    let mut inputs: Vec<Value> = ports.iter().map(|port| port.inner).collect();
    let (mut pending, mut members) = (BTreeSet::from_iter(outputs.iter().copied()), Vec::new());
    while let Some(value) = pending.pop_last() {
        if ports.iter().any(|port| port.inner == value) {
            continue;
        } else if varying.contains(&value) || graph.parameter_behind(value).is_some() {
            pending.extend(graph[value].op.operands());
            members.push(value);
        } else {
            inputs.push(value);
        }
    }

    let (mut body, mut moved, mut matrices) = (Graph::default(), HashMap::new(), HashMap::new());
    for (position, &value) in inputs.iter().enumerate() {
        moved.insert(value, body.push(Op::Input(position), graph[value].len));
    }
    for &value in members.iter().rev() {
        let mut op = graph[value].op.map_operands(|operand| moved[&operand]);
        if op.is_memory() {
            return Err(unsupported("it reads earlier time steps from inside a loop"));
        }
        if let Some(layer) = op.layer() {
            let weights = match matrices.entry(layer.weights) {
                Entry::Occupied(copy) => *copy.get(),
                Entry::Vacant(entry) => {
                    b.reserve(&Shape::of([layer.outputs, layer.inputs]))?;
                    *entry.insert(parameters.push(parameters[layer.weights].clone()))
                }
            };
            op = op.with_layer(Layer { weights, ..layer });
        }
        moved.insert(value, body.push(op, graph[value].len));
    }
    body.outputs = outputs.iter().map(|output| moved[output]).collect();
    let operands = ports.iter().map(|port| port.outer).chain(inputs.split_off(ports.len()));
    Ok((body, operands.collect()))
}
