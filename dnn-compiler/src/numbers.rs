//! The number types of model files, and their conversion to `f32`.
//!
//! Macros are built unoptimized, so each loop here indexes a slice: an iterator would cost
//! several calls a number. The `half` crate would add 8 CPU seconds to a clean build, for the sake
//! of three short functions.

use bytemuck::Pod;

/// The type of a tensor's numbers in a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(not(feature = "safetensors"), allow(dead_code, reason = "other formats have fewer"))]
pub enum Element {
    F16,
    Bf16,
    F32,
    F64,
    I8,
    I16,
    I32,
    I64,
    /// Booleans too.
    U8,
    U16,
    U32,
    U64,
}

/// A finite `f64` that would be infinite as an `f32`.
#[derive(Debug, PartialEq)]
pub struct Overflow {
    pub index: usize,
    pub value: f64,
}

impl Element {
    /// Bytes in one number.
    pub fn size(self) -> usize {
        match self {
            Self::I8 | Self::U8 => 1,
            Self::F16 | Self::Bf16 | Self::I16 | Self::U16 => 2,
            Self::F32 | Self::I32 | Self::U32 => 4,
            Self::F64 | Self::I64 | Self::U64 => 8,
        }
    }

    pub fn is_float(self) -> bool {
        matches!(self, Self::F16 | Self::Bf16 | Self::F32 | Self::F64)
    }

    /// The nearest `f32` to each whole little-endian number in `bytes`.
    pub fn floats(self, bytes: &[u8]) -> Result<Vec<f32>, Overflow> {
        Ok(match self {
            Self::F16 => convert(bytes, f16_value),
            Self::Bf16 => convert(bytes, bf16_value),
            Self::F32 => little_endian(bytes),
            Self::F64 => narrow(&little_endian(bytes))?,
            Self::I8 => convert(bytes, |n: i8| n as f32),
            Self::I16 => convert(bytes, |n: i16| n as f32),
            Self::I32 => convert(bytes, |n: i32| n as f32),
            Self::I64 => convert(bytes, |n: i64| n as f32),
            Self::U8 => convert(bytes, |n: u8| n as f32),
            Self::U16 => convert(bytes, |n: u16| n as f32),
            Self::U32 => convert(bytes, |n: u32| n as f32),
            Self::U64 => convert(bytes, |n: u64| n as f32),
        })
    }
}

/// The whole little-endian numbers in `bytes`, which need not be aligned.
pub fn little_endian<T: Pod>(bytes: &[u8]) -> Vec<T> {
    let whole = &bytes[..bytes.len() - bytes.len() % size_of::<T>()];
    let mut numbers = bytemuck::pod_collect_to_vec(whole);
    if cfg!(target_endian = "big") {
        swap_bytes(bytemuck::cast_slice_mut(&mut numbers), size_of::<T>());
    }
    numbers
}

/// Reverses the byte order of numbers that have `size` bytes each.
pub fn swap_bytes(bytes: &mut [u8], size: usize) {
    bytes.chunks_exact_mut(size).for_each(<[u8]>::reverse);
}

/// `each` of the whole little-endian numbers in `bytes`.
pub fn convert<T: Pod, U: Pod>(bytes: &[u8], each: impl Fn(T) -> U) -> Vec<U> {
    map(&little_endian(bytes), each)
}

/// `each` of `numbers`.
pub fn map<T: Copy, U: Pod>(numbers: &[T], each: impl Fn(T) -> U) -> Vec<U> {
    let mut mapped = bytemuck::zeroed_vec(numbers.len());
    let (results, count, mut i) = (mapped.as_mut_slice(), numbers.len(), 0);
    while i < count {
        results[i] = each(numbers[i]);
        i += 1;
    }
    mapped
}

/// The nearest `f32` to each number. Infinities and NaN stay what they are.
pub fn narrow(numbers: &[f64]) -> Result<Vec<f32>, Overflow> {
    let mut narrowed = vec![0.0; numbers.len()];
    let (results, count, mut index) = (narrowed.as_mut_slice(), numbers.len(), 0);
    while index < count {
        let (value, result) = (numbers[index], numbers[index] as f32);
        if result.is_infinite() && value.is_finite() {
            return Err(Overflow { index, value });
        }
        results[index] = result;
        index += 1;
    }
    Ok(narrowed)
}

pub fn bf16_value(bits: u16) -> f32 {
    f32::from_bits((bits as u32) << 16)
}

/// The step between subnormal `f16` values: 2^-24.
const F16_STEP: f32 = 1.0 / (1 << 24) as f32;
/// The difference between the exponent biases of `f32` and `f16`, in an `f32`'s exponent field.
const REBIAS: u32 = (127 - 15) << 23;

pub fn f16_value(bits: u16) -> f32 {
    let magnitude = (bits & 0x7fff) as u32;
    let value = match magnitude {
        0..0x0400 => magnitude as f32 * F16_STEP,
        0x0400..0x7c00 => f32::from_bits((magnitude << 13) + REBIAS),
        0x7c00 => f32::INFINITY,
        _ => f32::NAN,
    };
    if bits & 0x8000 == 0 { value } else { -value }
}

/// The nearest `f16`, with ties to even. Magnitudes from 65520 up become infinite.
pub fn f16_bits(value: f32) -> u16 {
    let bits = value.to_bits();
    let magnitude = bits & 0x7fff_ffff;
    let rounded = match magnitude {
        // Below 2^-14 the result is a count of steps.
        0..0x3880_0000 => (value.abs() / F16_STEP).round_ties_even() as u32,
        // Up to 2^16. A carry out of the fraction raises the exponent, as it should.
        0x3880_0000..0x4780_0000 => (magnitude - REBIAS + 0x0fff + (magnitude >> 13 & 1)) >> 13,
        0x4780_0000..=0x7f80_0000 => 0x7c00,
        _ => 0x7e00,
    };
    (bits >> 16 & 0x8000 | rounded) as u16
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn f16_values_follow_the_definition() {
        for bits in 0..0x7c00_u16 {
            let (exponent, fraction) = (i32::from(bits >> 10), f64::from(bits & 0x3ff) / 1024.0);
            let significand = if exponent == 0 { fraction } else { 1.0 + fraction };
            let expected = significand * 2_f64.powi(exponent.max(1) - 15);
            assert_eq!(f64::from(f16_value(bits)), expected);
            assert_eq!(f16_value(bits | 0x8000).to_bits(), (-expected as f32).to_bits());
        }
        assert_eq!(f16_value(0xfc00), f32::NEG_INFINITY);
        assert!(f16_value(0x7c01).is_nan());
    }

    #[test]
    fn f16_rounds_to_nearest_and_ties_to_even() {
        for low in 0..0x7c00_u16 {
            let high = low + 1;
            let middle = f16_value(low).midpoint(f16_value(high).min(65536.0));
            let even = low + low % 2;
            let cases = [
                (f16_value(low), low),
                (middle.next_down(), low),
                (middle, even),
                (middle.next_up(), high),
            ];
            for (value, bits) in cases {
                assert_eq!((f16_bits(value), f16_bits(-value)), (bits, bits | 0x8000), "{value}");
            }
        }
        assert_eq!([f32::MAX, f32::INFINITY].map(f16_bits), [0x7c00; 2]);
        assert!(f16_value(f16_bits(f32::NAN)).is_nan());
    }

    #[test]
    fn only_finite_numbers_overflow() {
        assert_eq!(narrow(&[f64::INFINITY, 1e-300]), Ok(vec![f32::INFINITY, 0.0]));
        assert_eq!(narrow(&[3e38, -4e38]), Err(Overflow { index: 1, value: -4e38 }));
    }
}
