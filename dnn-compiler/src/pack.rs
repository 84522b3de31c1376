//! Embedded numbers as the bytes that the runtime reads, on a little-endian target.

use bytemuck::Pod;
use dnn_layout::Order;

use crate::graph::{Layer, Parameters};
use crate::numbers;
use crate::storage::Storage;

/// The fields of the runtime's `Dense`.
pub struct PackedLayer {
    pub bias: Vec<u8>,
    pub weights: Vec<u8>,
}

/// The layer in the order of its kernel, if its numbers are known.
pub fn layer(layer: &Layer, parameters: &Parameters, storage: Storage) -> Option<PackedLayer> {
    let (unpacked, layout) = (parameters.visible(layer.weights)?, layer.layout());
    let mut weights = vec![0.0; layout.weights];
    layout.pack(Order::OutIn, unpacked, &mut weights);
    let mut bias =
        layer.bias.and_then(|bias| parameters.visible(bias)).unwrap_or_default().to_vec();
    bias.resize(layout.biases, 0.0);
    let weights = match storage {
        Storage::F32 => bytes(&weights),
        Storage::F16 => bytes(&numbers::map(&weights, numbers::f16_bits)),
    };
    Some(PackedLayer { bias: bytes(&bias), weights })
}

pub fn bytes<T: Pod>(numbers: &[T]) -> Vec<u8> {
    let mut bytes = bytemuck::cast_slice(numbers).to_vec();
    if cfg!(target_endian = "big") {
        numbers::swap_bytes(&mut bytes, size_of::<T>());
    }
    bytes
}
