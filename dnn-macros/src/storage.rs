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
        if rounded == f32::INFINITY || rounded == f32::NEG_INFINITY {
            return Err(weights[i]);
        }
        weights[i] = rounded;
        i += 1;
    }
    Ok(())
}
