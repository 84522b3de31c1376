//! The safetensors format.

use safetensors::{Dtype, SafeTensors};

use super::{Data, Tensor};
use crate::error::Refusal;
use crate::numbers::Element;
use crate::text::{printable, quoted};

pub fn read(bytes: &[u8]) -> Result<Vec<Tensor>, Refusal> {
    let file = SafeTensors::deserialize(bytes).map_err(|error| {
        let cause = format!("is damaged: {}", printable(&error.to_string()));
        Refusal::new(cause, "save or copy the file again")
    })?;
    let mut tensors = Vec::new();
    for (name, view) in file.iter() {
        let data = match element(view.dtype()) {
            Ok(element) => {
                let numbers = element.floats(view.data()).map_err(|_| {
                    let cause = format!("has a number beyond f32's range in {}", quoted(name));
                    Refusal::new(cause, "rescale the network")
                })?;
                if element.is_float() {
                    Data::Float(numbers.into())
                } else {
                    Data::Integer(numbers.into())
                }
            }
            Err(other) => Data::Other(other),
        };
        tensors.push(Tensor { name: name.to_owned(), shape: view.shape().to_vec(), data });
    }
    tensors.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(tensors)
}

fn element(dtype: Dtype) -> Result<Element, &'static str> {
    Ok(match dtype {
        Dtype::F16 => Element::F16,
        Dtype::BF16 => Element::Bf16,
        Dtype::F32 => Element::F32,
        Dtype::F64 => Element::F64,
        Dtype::I8 => Element::I8,
        Dtype::I16 => Element::I16,
        Dtype::I32 => Element::I32,
        Dtype::I64 => Element::I64,
        Dtype::BOOL | Dtype::U8 => Element::U8,
        Dtype::U16 => Element::U16,
        Dtype::U32 => Element::U32,
        Dtype::U64 => Element::U64,
        Dtype::C64 => return Err("complex"),
        _ => return Err("float8 or narrower"),
    })
}
