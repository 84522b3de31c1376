//! The constants of a file, each decoded once.

use std::collections::HashMap;

use super::names;
use super::schema::TensorInfo;
use crate::builder::TensorBuilder;
use crate::builder::fault::{Result, invalid, strings, too_large};
use crate::builder::shape::Shape;
use crate::builder::tensor::{Tensor, Type};
use crate::error::Refusal;
use crate::graph::Quantization;
use crate::numbers::{self, Element};

/// The converter stores equal bytes once, so tensors of a few types may share them.
const MOST_READINGS: usize = 4;

pub struct Store {
    /// Flat tensors by their bytes, their type and whether they are codes, so that tied weights are one parameter.
    decoded: HashMap<(*const [u8], u8, bool), Tensor>,
    /// Buffers that overlap could claim far more than the file holds.
    bytes_left: usize,
}

impl Store {
    pub fn new(file: &[u8]) -> Self {
        Self { decoded: HashMap::new(), bytes_left: MOST_READINGS * file.len() }
    }

    pub fn load(&mut self, b: &TensorBuilder, info: &TensorInfo) -> Result<Tensor> {
        if info.is_sparse {
            return Err(sparse());
        } else if info.is_external {
            let help = "convert the model with its weights inside it";
            return Err(Refusal::new("its numbers are in another file", help));
        }
        let (kind, element) = decode_type(info.kind)?;
        let shape = shape(info)?;
        shape.checked_volume()?;
        if info.data.is_empty() && shape.len() > 0 {
            return Err(invalid("it has no numbers, and no operator computes it"));
        } else if shape.len() * element.size() != info.data.len() {
            let (dims, bytes) = (&shape.dims, info.data.len());
            return Err(invalid(format!("it has the shape {dims:?}, but {bytes} bytes")));
        }

        let is_codes = info.scales.is_some() && element.size() == 1;
        let key = (std::ptr::from_ref(info.data), info.kind, is_codes);
        if let Some(flat) = self.decoded.get(&key) {
            return Ok(flat.with_shape(shape));
        }
        let left = self.bytes_left.checked_sub(info.data.len());
        self.bytes_left =
            left.ok_or_else(|| too_large("it shares its bytes with too many others"))?;
        let flipped = Quantization::of_integers(element == Element::I8).zero_point;
        let mut tensor = match is_codes {
            true => Tensor::floats(&numbers::map(info.data, |byte| f32::from(byte ^ flipped))),
            false => decode(info.data, element)?.with_kind(kind),
        }
        .with_shape(shape);
        tensor.flaw = tensor.find_flaw(info.name);
        b.allow_for(&tensor);
        self.decoded.insert(key, tensor.clone());
        Ok(tensor)
    }
}

pub fn shape(info: &TensorInfo) -> Result<Shape> {
    Shape::of_sizes(info.shape.iter().map(|&size| size.into()))
}

fn decode(bytes: &[u8], element: Element) -> Result<Tensor> {
    Ok(match element {
        Element::I32 => Tensor::integers(numbers::convert(bytes, |n: i32| i64::from(n))),
        Element::I64 => Tensor::integers(numbers::little_endian::<i64>(bytes)),
        _ => {
            let floats =
                element.floats(bytes).map_err(|_| invalid("it passes the range of f32"))?;
            match element.is_float() {
                true => Tensor::floats(&floats),
                false => Tensor::integers(floats.into_iter().map(|number| number as i64)),
            }
        }
    })
}

/// The type that the schema numbers `code`, and how files store it.
pub fn decode_type(code: u8) -> Result<(Type, Element)> {
    let integer = |element: Element, signed| {
        (Type::Integer { bits: 8 * element.size() as u32, signed }, element)
    };
    Ok(match names::of_type(code) {
        "float32" => (Type::Float, Element::F32),
        "float64" => (Type::Float, Element::F64),
        "float16" => (Type::Half, Element::F16),
        "bfloat16" => (Type::Half, Element::Bf16),
        "bool" => (Type::Bool, Element::U8),
        "int8" => integer(Element::I8, true),
        "uint8" => integer(Element::U8, false),
        "int16" => integer(Element::I16, true),
        "int32" => integer(Element::I32, true),
        "int64" => integer(Element::I64, true),
        "string" => return Err(strings()),
        other => {
            let cause = format!("it has values of {other}, which is not supported");
            return Err(Refusal::new(cause, "convert the model in float32"));
        }
    })
}

pub fn sparse() -> Refusal {
    let help = "convert the model without `tf.lite.Optimize.EXPERIMENTAL_SPARSITY`";
    Refusal::new("it has sparse weights, which are not supported", help)
}
