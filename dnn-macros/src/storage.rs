//! Gives dense layers the very numbers that will be embedded, so that `check` sees those.

use std::collections::HashMap;
use std::rc::Rc;

use crate::error::Refusal;
use crate::graph::{Graph, Layer, Op};
use crate::model::Storage;
use crate::numbers::{f16_bits, f16_value};

/// Flushes subnormal weights and biases, which slow some processors many times over, and rounds
/// matrices to `storage`.
pub fn prepare(graph: &mut Graph, storage: Storage) -> Result<(), Refusal> {
    let mut users: Vec<Vec<&mut Rc<Layer>>> = Vec::new();
    let mut positions = HashMap::new();
    for node in &mut graph.nodes {
        if let Op::Dense(layer, _) = &mut node.op {
            let position = *positions.entry(Rc::as_ptr(layer)).or_insert_with(|| {
                users.push(Vec::new());
                users.len() - 1
            });
            users[position].push(layer);
        }
    }

    for (position, users) in users.iter_mut().enumerate() {
        let [first, others @ ..] = users.as_mut_slice() else { continue };
        let layer = Rc::make_mut(first);
        match storage {
            Storage::F32 => flush(&mut layer.weights),
            Storage::F16 => round(&mut layer.weights).map_err(|weight| {
                let cause = format!(
                    "dense layer {} has a weight of {weight}, but f16 holds nothing beyond ±65504",
                    position + 1
                );
                Refusal::new(cause, "remove `storage = f16`")
            })?,
        }
        flush(layer.bias.as_deref_mut().unwrap_or_default());
        for other in others {
            **other = Rc::clone(first);
        }
    }
    Ok(())
}

fn flush(numbers: &mut [f32]) {
    const SIGN: u32 = 0x8000_0000;
    const EXPONENT: u32 = 0x7f80_0000;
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
        prepare(&mut graph, storage)?;
        Ok([hidden, graph.output].map(|value| match &graph[value].op {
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
