//! Runs the tree of layers on the builder's tensors.

use std::cell::Cell;
use std::rc::Rc;

use serde_json::Value;

use super::call::{Arguments, Call};
use super::layer::{Body, Layer, subject};
use super::settings::items;
use super::wiring::{Input, Node, Origin, Wiring};
use crate::builder::fault::{Fault, Outcome, Result, Severity, invalid, too_large};
use crate::builder::shape::Shape;
use crate::builder::tensor::Tensor;
use crate::builder::{Named, TensorBuilder};
use crate::error::Refusal;
use crate::import::operator;
use crate::limits;

pub struct Lowering<'a> {
    b: &'a TensorBuilder,
    path: &'a str,
    /// Models within models multiply the calls, even of layers that add no node.
    calls_left: Cell<usize>,
}

impl<'a> Lowering<'a> {
    pub fn new(b: &'a TensorBuilder, path: &'a str) -> Self {
        Self { b, path, calls_left: Cell::new(limits::NODES) }
    }

    /// The `wanted` outputs of a model. Only the layers that they need are called.
    pub fn outputs(
        &self,
        model: &Layer,
        wiring: &Wiring,
        inputs: Vec<Outcome<Tensor>>,
        wanted: &[usize],
    ) -> Vec<Outcome<Tensor>> {
        let wanted: Vec<Origin> = wanted.iter().map(|&at| wiring.outputs[at].1).collect();
        let (mut is_needed, mut pending) = (vec![false; wiring.nodes.len()], wanted.clone());
        while let Some(origin) = pending.pop() {
            if let Origin::Result { node, .. } = origin
                && !std::mem::replace(&mut is_needed[node], true)
            {
                pending.extend(&wiring.nodes[node].tensors);
            }
        }

        let fetch = |results: &[Outcome<Vec<Tensor>>], origin| match origin {
            Origin::Input(position) => inputs[position].clone(),
            Origin::Result { node, position } => {
                let results = results[node].as_ref().map_err(Rc::clone)?;
                let fits = !wiring.is_sequential || results.len() == 1;
                results.get(position).filter(|_| fits).cloned().ok_or_else(|| {
                    let cause = format!("it gives {} tensors, unlike what is read", results.len());
                    self.blame(&model.parts[wiring.nodes[node].layer].name, invalid(cause))
                })
            }
        };
        let mut results = Vec::new();
        for (Node { layer, arguments, tensors }, is_needed) in wiring.nodes.iter().zip(is_needed) {
            let layer = &model.parts[*layer];
            let call = || {
                let tensors = tensors.iter().map(|&origin| fetch(&results, origin));
                self.call(layer, &layer.name, arguments, &tensors.collect::<Outcome<Vec<_>>>()?)
            };
            results.push(if is_needed { call() } else { Ok(Vec::new()) });
        }
        wanted.into_iter().map(|origin| fetch(&results, origin)).collect()
    }

    fn call(
        &self,
        layer: &Layer,
        name: &str,
        arguments: &Arguments,
        tensors: &[Tensor],
    ) -> Outcome<Vec<Tensor>> {
        let (b, blame) = (self.b, |reason| self.blame(name, reason));
        let left = self.calls_left.get().checked_sub(1).ok_or_else(|| {
            blame(too_large(format!("the model passes the limit of {} calls", limits::NODES)))
        })?;
        self.calls_left.set(left);
        let mut call = Call::new(b, layer, arguments.clone(), tensors);
        match &layer.body {
            Body::Model(wiring) => {
                let inputs = model_inputs(call, &wiring.inputs).map_err(blame)?;
                let all = Vec::from_iter(0..wiring.outputs.len());
                let inputs = inputs.into_iter().map(Ok).collect();
                self.outputs(layer, wiring, inputs, &all).into_iter().collect()
            }
            Body::Distributed => {
                let x = call.input().and_then(|x| call.finish().map(|()| x)).map_err(blame)?;
                let rows = [x.with_shape(steps_as_rows(&x.shape).map_err(blame)?)];
                let (start, inner) = (b.begin_layer(), &layer.parts[0]);
                let results = self.call(inner, name, &Arguments::one_tensor(), &rows)?;
                let split = |y: &Tensor| Ok(y.with_shape(rows_as_steps(&y.shape, &x.shape)?));
                let results: Vec<_> =
                    results.iter().map(split).collect::<Result<_>>().map_err(blame)?;
                let kind = &format!("{}_{}", layer.kind(), inner.kind());
                let (activation, weights) = (inner.activation.as_deref(), &layer.tensors());
                let named =
                    Named { kind, activation, name, inputs: tensors, weights, results: &results };
                b.end_layer(start, named);
                Ok(results)
            }
            Body::Computed(_) | Body::Inert => {
                operator(b, &subject(name, self.path), Severity::Usage, tensors, |inputs| {
                    let start = b.begin_layer();
                    let results = Call::new(b, layer, arguments.clone(), inputs).compute()?;
                    let (kind, activation) = (&layer.kind(), layer.activation.as_deref());
                    let weights = &layer.tensors();
                    let named =
                        Named { kind, activation, name, inputs, weights, results: &results };
                    b.end_layer(start, named);
                    Ok(results)
                })
            }
        }
    }

    fn blame(&self, layer: &str, reason: Refusal) -> Rc<Fault> {
        Fault::new(&subject(layer, self.path), self.b.reworded(reason), Severity::Usage)
    }
}

/// What a model within a model is given, converted as Keras converts it.
fn model_inputs(mut call: Call, declared: &[Input]) -> Result<Vec<Tensor>> {
    call.accept("inputs training")?;
    let argument = call.arguments.require("inputs")?;
    let by_name: Option<Vec<&Value>> = declared.iter().map(|it| argument.get(&it.name)).collect();
    let given = by_name.unwrap_or_else(|| items(&argument).iter().collect());
    if given.len() != declared.len() {
        return Err(invalid(format!("it is not given its {} inputs", declared.len())));
    }
    let convert = |(given, input): (&Value, &Input)| {
        let x = call.b.cast(&call.operand(given)?, input.kind.clone()?)?;
        let (rank, sizes) = (x.shape.rank(), input.sizes.as_deref().unwrap_or_default());
        // A last axis of size 1 may be missing, or be one too many.
        Ok(match (&x.shape.dims[..], sizes) {
            (_, [.., Some(1)]) if sizes.len() == rank + 1 => {
                x.with_shape(x.shape.with_ones(rank, 1))
            }
            ([_, .., 1], _) if rank == sizes.len() + 1 && x.shape.batch != Some(rank - 1) => {
                x.with_shape(x.shape.select(&x.shape.other_axes(&[rank - 1])))
            }
            _ => x,
        })
    };
    let inputs = given.into_iter().zip(declared).map(convert).collect::<Result<_>>()?;
    call.finish().map(|()| inputs)
}

/// With the first two axes as one.
fn steps_as_rows(shape: &Shape) -> Result<Shape> {
    let [rows, steps, rest @ ..] = &shape.dims[..] else {
        return Err(invalid("its input has no steps"));
    };
    let batch = shape.batch.map(|axis| axis.saturating_sub(1));
    Ok(Shape { dims: [&[rows * steps], rest].concat(), batch, span: shape.span.clone() })
}

/// Undoes [`steps_as_rows`] of the shape `whole`.
fn rows_as_steps(shape: &Shape, whole: &Shape) -> Result<Shape> {
    if shape.dims.first() != Some(&(whole.dims[0] * whole.dims[1])) {
        return Err(invalid("it does not give one result for each step"));
    }
    let batch = shape.batch.and_then(|axis| if axis == 0 { whole.batch } else { Some(axis + 1) });
    let dims = [&whole.dims[..2], &shape.dims[1..]].concat();
    Ok(Shape { dims, batch, span: shape.span.clone() })
}
