//! Folds what follows a layer into it: a bias, a scale, a batch norm, a choice of outputs.
//!
//! Nothing before a layer is folded. A mean that is subtracted from the input can be far larger
//! than the spread about it, and in a bias it would cancel the digits that matter.

use std::cell::LazyCell;
use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use super::rounding::is_trained;
use crate::graph::{
    Binary, Filter, Layer, Network, Node, Op, Parameter, ParameterId, Parameters, Stencil, Storage,
    Value, View,
};

/// A larger bias may be there to cancel a large sum, so it is not rounded again.
const LARGEST_BIAS: f64 = 32.0;
/// Weights keep roughly the size that they have in the file, far from the ends of their range.
const SCALES: RangeInclusive<f64> = 1.0 / 1024.0..=1024.0;
/// The bound on a scale where numbers are replaceable.
const LARGEST_SCALE: f64 = (1_u64 << 40) as f64;

/// Moves each layer to the last node that it takes in. No one reads the nodes before that any more.
pub fn fold(network: &mut Network, fragile: &[bool], storage: Storage) {
    let readers = network.graph.readers();
    let mut uses: BTreeMap<ParameterId, Vec<Use>> = BTreeMap::new();
    for (value, node) in network.graph.iter() {
        if let Some(layer) = node.op.layer() {
            let rows = node.len / layer.outputs;
            uses.entry(layer.weights).or_default().push(Use { layer, rows, value });
        }
    }
    for uses in uses.values() {
        let layer = uses[0].layer;
        let Some(weights) = network.parameters.embedded(layer.weights) else { continue };
        // Weights that are exact in `f16` are not once they are scaled.
        let is_scalable = LazyCell::new(|| storage == Storage::F32 && !could_overflow(weights));
        let is_exact = !is_trained(&layer, &network.parameters);
        // Each of its outputs belongs to a channel, so none can be chosen.
        let is_depthwise = uses.iter().any(|one| {
            let op = &network.graph[one.value].op;
            matches!(op, Op::Stencil(Stencil { filter: Filter::Depthwise(_), .. }, _))
        });

        // The uses of a shared layer advance together, or each would embed a copy of its own.
        let Some(mut folded) =
            all_equal(uses.iter().map(|one| Folded::new(&one.layer, &network.parameters)))
        else {
            continue;
        };
        let mut ends: Vec<Value> = uses.iter().map(|one| one.value).collect();
        let only_reader = |end: &Value| match readers[end.0][..] {
            [next] if !network.graph.outputs.contains(end) => Some(next),
            _ => None,
        };
        while let Some(next) = ends.iter().map(only_reader).collect::<Option<Vec<_>>>()
            && let Some(more) =
                all_equal(ends.iter().zip(&next).map(|(&end, &next)| {
                    folded.then(network, end, next, is_exact && fragile[next.0])
                }))
            && (!more.is_scaled() || *is_scalable)
            && (!is_depthwise || more.keeps_all(layer.outputs))
        {
            (folded, ends) = (more, next);
        }
        if ends[0] == uses[0].value {
            continue;
        }
        let layer = folded.apply(layer, &mut network.parameters);
        for (&Use { rows, value, .. }, end) in uses.iter().zip(ends) {
            let op = network.graph[value].op.with_layer(layer);
            // The old node no longer fits the weights, so it becomes a filler, which is pruned.
            let filler = View::splat(network.graph[value].len);
            network.graph.nodes[value.0].op = Op::View(filler, op.operands()[0]);
            network.graph.nodes[end.0] = Node { op, len: rows * layer.outputs };
        }
    }
}

/// A node that applies a layer.
struct Use {
    layer: Layer,
    rows: usize,
    value: Value,
}

/// The first item, if all are present and equal.
fn all_equal<T: PartialEq>(mut items: impl Iterator<Item = Option<T>>) -> Option<T> {
    let first = items.next()?;
    items.all(|item| item == first).then_some(first)?
}

/// Whether a scale could make a weight infinite.
fn could_overflow(weights: &[f32]) -> bool {
    let largest = f32::MAX / LARGEST_SCALE as f32;
    weights.iter().any(|&weight| weight > largest || weight < -largest)
}

/// A layer with the steps taken in so far. Its weights are touched once, at the end.
#[derive(PartialEq)]
struct Folded {
    outputs: Vec<Output>,
    has_bias: bool,
}

/// `scale * (weights[row] · x) + bias`
#[derive(Clone, Copy, PartialEq)]
struct Output {
    row: usize,
    scale: f64,
    bias: f64,
}

impl Folded {
    fn new(layer: &Layer, parameters: &Parameters) -> Option<Self> {
        let bias = layer.bias.map_or(Some(&[][..]), |bias| parameters.embedded(bias))?;
        let output =
            |row| Output { row, scale: 1.0, bias: bias.get(row).map_or(0.0, |&n| n.into()) };
        Some(Self {
            outputs: (0..layer.outputs).map(output).collect(),
            has_bias: layer.bias.is_some(),
        })
    }

    /// Whether it has all of so many outputs, in their order.
    fn keeps_all(&self, outputs: usize) -> bool {
        self.outputs.iter().map(|output| output.row).eq(0..outputs)
    }

    fn is_scaled(&self) -> bool {
        self.outputs.iter().any(|output| output.scale != 1.0)
    }

    /// This layer, whose result is `last`, with the node `next` as well, if that is safe.
    fn then(&self, network: &Network, last: Value, next: Value, fragile: bool) -> Option<Self> {
        let (graph, width) = (&network.graph, self.outputs.len());
        if let Op::View(view, _) = &graph[next].op {
            let row = view.within_rows(graph[last].len / width, width)?;
            return (row.len() <= width)
                .then(|| Self { outputs: row.apply(&self.outputs), ..*self });
        }
        let Op::Binary(function, x, constant) = graph[next].op else { return None };
        let shifts = matches!(function, Binary::Add | Binary::Sub);
        // A layer's own bias is part of its sum, whose order no trainer promises.
        if x != last || !function.is_arithmetic() || fragile && (self.has_bias || !shifts) {
            return None;
        }
        let step = |(&Output { row, scale, bias }, number): (&Output, f32)| {
            let next = Output {
                row,
                scale: if shifts { scale } else { function.apply(scale, number.into()) },
                bias: function.apply(bias, number.into()),
            };
            let is_modest =
                bias.abs() <= LARGEST_BIAS * scale.abs() && SCALES.contains(&next.scale.abs());
            // A retrained batch norm may have a dead channel, and must still fit the example.
            let is_forced = network.parameters.are_replaceable && next.scale.abs() <= LARGEST_SCALE;
            ((is_modest || is_forced) && (next.bias as f32).is_finite()).then_some(next)
        };
        let numbers = network.parameters.row(graph, constant, width)?;
        let outputs = self.outputs.iter().zip(numbers).map(step).collect::<Option<_>>()?;
        Some(Self { outputs, has_bias: self.has_bias || shifts })
    }

    /// Changes the layer's weights where they are.
    fn apply(&self, layer: Layer, parameters: &mut Parameters) -> Layer {
        let Layer { inputs, outputs, weights, .. } = layer;
        if !self.keeps_all(outputs) {
            let rows = self.outputs.iter().map(|output| output.row);
            let all = parameters.embedded(weights).unwrap_or_default();
            let chosen: Vec<&[f32]> = rows.map(|row| &all[row * inputs..][..inputs]).collect();
            parameters[weights] = Parameter::Embedded(chosen.concat().into());
        }
        if self.is_scaled() {
            let all = parameters.embedded_mut(weights).unwrap_or_default();
            for (row, output) in all.chunks_mut(inputs).zip(&self.outputs) {
                for weight in row {
                    *weight = (*weight as f64 * output.scale) as f32;
                }
            }
        }
        let bias: Vec<f32> = self.outputs.iter().map(|output| output.bias as f32).collect();
        let bias = self.has_bias.then(|| parameters.embed(bias));
        Layer { outputs: self.outputs.len(), bias, ..layer }
    }
}
