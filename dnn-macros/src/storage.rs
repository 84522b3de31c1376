//! Gives dense layers the very numbers that will be embedded, so that `check` sees those.

use std::collections::HashMap;
use std::rc::Rc;

use crate::error::Refusal;
use crate::graph::{Binary, Graph, Layer, Node, Op, Value};
use crate::model::Storage;
use crate::numbers::{f16_bits, f16_value};

const EXPONENT: u32 = 0x7f80_0000;
/// Below this, `f16` has fewer digits, and from 2^-25 down it has none.
const SMALLEST_NORMAL_F16: f32 = 1.0 / (1 << 14) as f32;

/// The graph as it will run, and the result of each dense layer in it.
pub fn prepare(mut graph: Graph, storage: Storage) -> Result<(Graph, Vec<Value>), Refusal> {
    let mut prepared = Graph::new(graph.nodes[0].width);
    let (mut moved, mut results) = (vec![Graph::<usize>::INPUT], Vec::new());
    let mut layers: HashMap<*const Layer, StoredLayer> = HashMap::new();
    for Node { op, width } in graph.nodes.drain(1..) {
        let renamed = op.map_operands(|operand| moved[operand.0]);
        drop(op);
        let Op::Dense(layer, x) = renamed else {
            moved.push(prepared.push(renamed, width));
            continue;
        };
        let address = Rc::as_ptr(&layer);
        if !layers.contains_key(&address) {
            let stored = StoredLayer::new(Rc::unwrap_or_clone(layer), storage).map_err(|weight| {
                let cause = format!(
                    "dense layer {} has a weight of {weight}, but f16 holds nothing beyond ±65504",
                    layers.len() + 1
                );
                Refusal::new(cause, "remove `storage = f16`")
            })?;
            layers.insert(address, stored);
        }
        results.push(layers[&address].apply(&mut prepared, x));
        moved.extend(results.last());
    }
    prepared.output = moved[graph.output.0];
    Ok((prepared, results))
}

/// A layer, and the arithmetic around it that keeps tiny weights within the range of `f16`.
struct StoredLayer {
    layer: Rc<Layer>,
    input_scales: Option<Rc<[f32]>>,
    output_scales: Option<Rc<[f32]>>,
    /// The bias, if it must wait for `output_scales`.
    late_bias: Option<Rc<[f32]>>,
}

impl StoredLayer {
    /// Flushes subnormal weights and biases, which slow some processors many times over, and
    /// rounds the matrix to `storage`. Fails with the first weight that does not fit.
    fn new(mut layer: Layer, storage: Storage) -> Result<Self, f32> {
        let Layer { inputs, outputs, ref mut weights, ref mut bias } = layer;
        flush(weights);
        flush(bias.as_deref_mut().unwrap_or_default());
        let (mut input_scales, mut output_scales) = (None, None);
        if storage == Storage::F16 {
            input_scales = enlarge_tiny_lines(weights, (inputs, 1), (outputs, inputs));
            output_scales = enlarge_tiny_lines(weights, (outputs, inputs), (inputs, 1));
            round(weights)?;
        }
        let late_bias = bias.take_if(|_| output_scales.is_some()).map(Rc::from);
        Ok(Self { layer: Rc::new(layer), input_scales, output_scales, late_bias })
    }

    fn apply(&self, graph: &mut Graph, x: Value) -> Value {
        let with = |graph: &mut Graph, function, x, numbers: &Option<Rc<[f32]>>| {
            numbers.as_ref().map_or(x, |numbers| {
                let constant = graph.push(Op::Constant(Rc::clone(numbers)), numbers.len());
                graph.push(Op::Binary(function, x, constant), numbers.len())
            })
        };
        let x = with(graph, Binary::Mul, x, &self.input_scales);
        let y = graph.push(Op::Dense(Rc::clone(&self.layer), x), self.layer.outputs);
        let y = with(graph, Binary::Mul, y, &self.output_scales);
        with(graph, Binary::Add, y, &self.late_bias)
    }
}

/// Divides each row or column whose weights are all too small for `f16` by a power of two, which
/// is exact. Gives the divisor of each line, if any needed one. The pairs are counts and strides.
fn enlarge_tiny_lines(
    weights: &mut [f32],
    (lines, line_stride): (usize, usize),
    (length, stride): (usize, usize),
) -> Option<Rc<[f32]>> {
    let scale = |line: usize| {
        let places = (0..length).map(|index| line * line_stride + index * stride);
        let below = |largest: f32, at: usize| {
            Some(largest.max(weights[at].abs())).filter(|&largest| largest < SMALLEST_NORMAL_F16)
        };
        let largest = places.clone().try_fold(0.0, below).filter(|&largest| largest > 0.0);
        let Some(largest) = largest else { return 1.0 };
        let scale = f32::from_bits(largest.to_bits() & EXPONENT);
        places.for_each(|at| weights[at] /= scale);
        scale
    };
    let scales: Rc<[f32]> = (0..lines).map(scale).collect();
    scales.iter().any(|&scale| scale != 1.0).then_some(scales)
}

fn flush(numbers: &mut [f32]) {
    const SIGN: u32 = 0x8000_0000;
    let (count, mut i) = (numbers.len(), 0);
    let bits: &mut [u32] = bytemuck::cast_slice_mut(numbers);
    while i < count {
        if bits[i] & EXPONENT == 0 {
            bits[i] &= SIGN;
        }
        i += 1;
    }
}

/// Fails with the first weight that does not fit. No `f16` is subnormal as an `f32`.
fn round(weights: &mut [f32]) -> Result<(), f32> {
    let (count, mut i) = (weights.len(), 0);
    while i < count {
        let rounded = f16_value(f16_bits(weights[i]));
        if rounded.is_infinite() {
            return Err(weights[i]);
        }
        weights[i] = rounded;
        i += 1;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The layers of a graph that runs one layer twice, once prepared.
    fn prepared(weights: [f32; 4], storage: Storage) -> Result<[Rc<Layer>; 2], Refusal> {
        let bias = Some(vec![1e-40, 0.1]);
        let layer = Rc::new(Layer { inputs: 2, outputs: 2, weights: weights.into(), bias });
        let mut graph = Graph::new(2);
        let hidden = graph.push(Op::Dense(layer.clone(), Graph::<usize>::INPUT), 2);
        graph.output = graph.push(Op::Dense(layer, hidden), 2);
        let (graph, results) = prepare(graph, storage)?;
        Ok([results[0], results[1]].map(|value| match &graph[value].op {
            Op::Dense(layer, _) => layer.clone(),
            other => panic!("{other:?} is no dense layer"),
        }))
    }

    #[test]
    fn subnormals_become_zero_and_shared_layers_stay_shared() {
        let smallest = f32::MIN_POSITIVE;
        let weights = [smallest.next_down(), -1e-45, smallest, 1e30];
        let [first, second] = prepared(weights, Storage::F32).unwrap();
        assert_eq!(first.weights, [0.0, 0.0, smallest, 1e30]);
        assert_eq!(first.bias, Some(vec![0.0, 0.1]));
        assert!(Rc::ptr_eq(&first, &second));
    }

    #[test]
    fn f16_rounds_matrices_but_not_biases() {
        let [layer, _] = prepared([0.1, 1e-40, 65519.0, -2049.0], Storage::F16).unwrap();
        assert_eq!(layer.weights, [1638.0 / 16384.0, 0.0, 65504.0, -2048.0]);
        assert_eq!(layer.bias, Some(vec![0.0, 0.1]));
    }

    #[test]
    fn a_weight_too_large_for_f16_is_refused() {
        let refusal = prepared([0.0, -65520.0, 0.0, 0.0], Storage::F16).unwrap_err();
        assert!(refusal.cause.starts_with("dense layer 1 has a weight of -65520"), "{refusal}");
    }
}
