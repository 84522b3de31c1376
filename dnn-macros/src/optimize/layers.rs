//! Folds what follows a dense layer into it: a bias, a scale, a batch norm, a choice of outputs.
//!
//! Nothing before a layer is folded. A mean that is subtracted from the input can be far larger
//! than the spread about it, and in a bias it would cancel the digits that matter.

use std::cell::LazyCell;
use std::collections::HashMap;
use std::ops::RangeInclusive;
use std::rc::Rc;

use super::rounding::is_trained;
use crate::graph::{Binary, Graph, Layer, Node, Op, Value};
use crate::model::Storage;

/// A larger bias may be there to cancel a large sum, so it is not rounded again.
const LARGEST_BIAS: f64 = 32.0;
/// Weights keep roughly the size that they have in the file, far from the ends of their range.
const SCALES: RangeInclusive<f64> = 1.0 / 1024.0..=1024.0;

/// Moves each layer to the last node that it takes in. No one reads the nodes before that any more.
pub fn fold(graph: &mut Graph, fragile: &[bool], storage: Storage) {
    let readers = graph.readers();
    let mut users: HashMap<*const Layer, Vec<Value>> = HashMap::new();
    for (value, node) in graph.iter() {
        if let Op::Dense(layer, _) = &node.op {
            users.entry(Rc::as_ptr(layer)).or_default().push(value);
        }
    }
    // A shared layer stays as it is, or each of its users would embed a copy.
    for first in users.values().filter(|users| users.len() == 1).map(|users| users[0]) {
        let Op::Dense(layer, x) = graph[first].op.clone() else { continue };
        let mut folded = Folded::new(&layer);
        // Weights that are exact in `f16` are not once they are scaled.
        let scalable = LazyCell::new(|| storage == Storage::F32 && !could_overflow(&layer));
        let is_exact = !is_trained(&layer);
        let mut last = first;
        while let [next] = readers[last.0][..]
            && last != graph.output
            && let Some(more) = folded.then(graph, last, next, is_exact && fragile[next.0])
            && (!more.is_scaled() || *scalable)
        {
            (folded, last) = (more, next);
        }
        if last != first {
            // Lets go of the layer, so that its weights move and are not copied.
            graph.nodes[first.0].op = Op::Input;
            let layer = folded.apply(Rc::unwrap_or_clone(layer));
            graph.nodes[last.0] = Node { width: layer.outputs, op: Op::Dense(Rc::new(layer), x) };
        }
    }
}

/// Whether one of the [`SCALES`] could make a weight infinite.
fn could_overflow(layer: &Layer) -> bool {
    let largest = f32::MAX / *SCALES.end() as f32;
    layer.weights.iter().any(|&weight| weight > largest || weight < -largest)
}

/// A layer with the steps taken in so far. Its weights are touched once, at the end.
struct Folded {
    outputs: Vec<Output>,
    has_bias: bool,
}

/// `scale * (weights[row] · x) + bias`
#[derive(Clone, Copy)]
struct Output {
    row: usize,
    scale: f64,
    bias: f64,
}

impl Folded {
    fn new(layer: &Layer) -> Self {
        let bias = |row| layer.bias.as_ref().map_or(0.0, |bias: &Vec<f32>| f64::from(bias[row]));
        let outputs = (0..layer.outputs).map(|row| Output { row, scale: 1.0, bias: bias(row) });
        Self { outputs: outputs.collect(), has_bias: layer.bias.is_some() }
    }

    fn is_scaled(&self) -> bool {
        self.outputs.iter().any(|output| output.scale != 1.0)
    }

    /// This layer, whose result is `last`, with the node `next` as well, if that is safe.
    fn then(&self, graph: &Graph, last: Value, next: Value, fragile: bool) -> Option<Self> {
        use Binary::{Add, Div, Mul, Sub};
        let (function, constant) = match graph[next].op {
            Op::Gather(ref positions, _) if positions.len() <= self.outputs.len() => {
                let outputs = positions.iter().map(|&position| self.outputs[position]).collect();
                return Some(Self { outputs, ..*self });
            }
            Op::Binary(function @ (Add | Sub | Mul | Div), x, constant) if x == last => {
                (function, constant)
            }
            _ => return None,
        };
        let Op::Constant(numbers) = &graph[constant].op else { return None };
        let shifts = matches!(function, Add | Sub);
        // A layer's own bias is part of its sum, whose order no trainer promises.
        if fragile && (self.has_bias || !shifts) {
            return None;
        }
        let step = |(&Output { row, scale, bias }, &number): (&Output, &f32)| {
            let next = Output {
                row,
                scale: if shifts { scale } else { function.apply(scale, number.into()) },
                bias: function.apply(bias, number.into()),
            };
            let safe = bias.abs() <= LARGEST_BIAS * scale.abs()
                && SCALES.contains(&next.scale.abs())
                && (next.bias as f32).is_finite();
            safe.then_some(next)
        };
        let outputs = self.outputs.iter().zip(numbers.iter()).map(step).collect::<Option<_>>()?;
        Some(Self { outputs, has_bias: self.has_bias || shifts })
    }

    fn apply(&self, Layer { inputs, outputs, mut weights, .. }: Layer) -> Layer {
        let rows = self.outputs.iter().map(|output| output.row);
        if !rows.clone().eq(0..outputs) {
            weights =
                rows.map(|row| &weights[row * inputs..][..inputs]).collect::<Vec<_>>().concat();
        }
        for (row, output) in weights.chunks_mut(inputs).zip(&self.outputs) {
            if output.scale != 1.0 {
                for weight in row {
                    *weight = (*weight as f64 * output.scale) as f32;
                }
            }
        }
        let bias = self.outputs.iter().map(|output| output.bias as f32);
        let bias = self.has_bias.then(|| bias.collect());
        Layer { inputs, outputs: self.outputs.len(), weights, bias }
    }
}
