//! Embedded numbers as the bytes that the runtime reads, on a little-endian target.

pub mod affine;
pub mod integer;

use bytemuck::Pod;
use dnn_layout::Order;

use crate::graph::{Layer, Parameters, Storage};
use crate::numbers;

/// The fields of the runtime's `Dense`, or of its `Int16Weights`.
pub struct PackedLayer {
    pub bias: Vec<u8>,
    pub weights: Vec<u8>,
}

/// The layer in the order of its kernel, if its numbers are known.
pub fn layer(layer: &Layer, parameters: &Parameters) -> Option<PackedLayer> {
    let (unpacked, layout) = (parameters.visible(layer.weights)?, layer.layout());
    let bias = layer.bias.and_then(|bias| parameters.visible(bias)).unwrap_or_default();
    let floats = || {
        let mut weights = vec![0.0; layout.weights];
        layout.pack(Order::OutIn, unpacked, &mut weights);
        weights
    };
    let weights = match layer.storage {
        Storage::F32 => bytes(&floats()),
        Storage::F16 => bytes(&numbers::map(&floats(), numbers::f16_bits)),
        Storage::I8 => bytes(&numbers::map(&floats(), |weight| weight as i8)),
        Storage::I16 => return Some(integer::int16_layer(layer, unpacked, bias)),
    };
    Some(PackedLayer { bias: padded(bias, layout.biases), weights })
}

/// The bytes of `numbers`, and of as many zeros as make `len`.
fn padded<T: Pod>(numbers: &[T], len: usize) -> Vec<u8> {
    let mut bytes = bytes(numbers);
    bytes.resize(len * size_of::<T>(), 0);
    bytes
}

pub fn bytes<T: Pod>(numbers: &[T]) -> Vec<u8> {
    let mut bytes = bytemuck::cast_slice(numbers).to_vec();
    if cfg!(target_endian = "big") {
        numbers::swap_bytes(&mut bytes, size_of::<T>());
    }
    bytes
}
