//! The statements of a dense layer, with whatever can be done while its sums are in registers.

use super::select::Scope;
use super::statement::{Formula, HistoryTaps, Kernel, Place};
use crate::graph::{Binary, Layer, Op, Stencil, Storage, Tuning, Unary, Value};

/// A dense node, and the activation after it, that no statement has computed yet.
#[derive(Clone, Copy)]
pub struct PendingLayer {
    layer: Layer,
    x: Value,
    activation: Option<Unary>,
}

impl Scope<'_> {
    /// The layer that `value` is, or is the activation of.
    pub fn pending_layer(&self, value: Value) -> Option<PendingLayer> {
        let (node, activation) = match self.graph[value].op {
            Op::Unary(function, node) => (node, Some(function)),
            _ => (value, None),
        };
        let Op::Dense(layer, x) = self.graph[node].op else { return None };
        (self.places[node.0].is_none() && self.places[value.0].is_none()).then_some(PendingLayer {
            layer,
            x,
            activation,
        })
    }

    /// If `sum` can be computed by a layer that is one of its terms: that term, and the other.
    pub fn fused_terms(&self, sum: Value) -> Option<(Value, Value)> {
        let Op::Binary(Binary::Add, a, b) = self.graph[sum].op else { return None };
        let fuses = |&(term, other): &(Value, Value)| {
            let is_cheap = |found: PendingLayer| {
                found.layer.tuning == Tuning::Blocks && found.activation.is_none_or(Unary::is_cheap)
            };
            self.only_reader(term).is_some()
                && self.pending_layer(term).is_some_and(is_cheap)
                && self.graph.parameter_behind(other).is_none()
        };
        [(b, a), (a, b)].into_iter().find(fuses)
    }

    /// Computes a sum in the statement of a layer, if it can.
    pub fn layer_with_sum(&mut self, sum: Value) -> Option<Place> {
        let (term, other) = self.fused_terms(sum)?;
        let addend = Some(self.place(other)).filter(|place| place.is_padded)?;
        Some(self.layer(self.pending_layer(term)?, Some(addend), sum))
    }

    /// Computes `result`, which is the layer plus any addend.
    pub fn layer(&mut self, pending: PendingLayer, addend: Option<Place>, result: Value) -> Place {
        let PendingLayer { layer, x, activation } = pending;
        if layer.storage == Storage::I16 {
            return self.in_int16(Stencil::of_rows(layer, 1), x, activation, result);
        }
        let (taps, x) =
            if layer.tuning == Tuning::Blocks { self.split_inputs(x) } else { (None, Some(x)) };
        let reads: Vec<Place> = x.map(|x| self.place(x)).into_iter().chain(addend).collect();
        let kernel = |activation| match layer.tuning {
            Tuning::Blocks => {
                Kernel::Convolution { layer, activation, taps, adds: addend.is_some() }
            }
            Tuning::General
            | Tuning::Rectified
            | Tuning::Latency
            | Tuning::Positions
            | Tuning::Inputs => Kernel::Dense(layer, activation),
        };
        let y = self.padded_destination(result);
        // A longer function gets a loop of its own, in place of a copy for each register.
        let Some(function) = activation.filter(|function| !function.is_cheap()) else {
            self.list.push(kernel(activation), &reads, y);
            return y;
        };
        // An output need not be aligned, which makes it slow to read back.
        let sums = if y.is_padded { y } else { self.list.slot(layer.outputs) };
        self.list.push(kernel(None), &reads, sums);
        if sums == y {
            self.list.push(Kernel::Activate(function), &[], y);
        } else {
            let formula = Formula::Unary(function, Box::new(Formula::Operand(0)));
            self.list.push(Kernel::Elementwise(formula), &[sums], y);
        }
        y
    }

    /// The first of a layer's inputs if they are taps, and any others.
    fn split_inputs(&mut self, x: Value) -> (Option<HistoryTaps>, Option<Value>) {
        let (first, others) =
            self.graph.history_and_more(x).map_or((x, None), |(first, more)| (first, Some(more)));
        self.taps(first).map_or((None, Some(x)), |taps| (Some(taps), others))
    }
}
