//! `QuantizeLinear` and `DequantizeLinear`. The optimizer fuses them with what lies between.

use crate::builder::TensorBuilder;
use crate::builder::fault::{Result, invalid};
use crate::builder::tensor::{Data, Tensor, Type};
use crate::error::Refusal;
use crate::graph::{Quantization, Unary};
use crate::onnx::ends;
use crate::onnx::node::OnnxNode;
use crate::onnx::store::decode_type;
use crate::table::Encoding;

const BYTE: Type = Type::Integer { bits: 8, signed: false };

pub fn quantize(b: &TensorBuilder, node: &OnnxNode) -> Result<Tensor> {
    // It matters only to 8-bit floats.
    node.ignore(&["saturate"]);
    let kind = match (node.optional(2)?, node.int("output_dtype", 0)?) {
        (Some(zero_points), _) => zero_points.kind,
        (None, 0) => BYTE,
        (None, code) => decode_type(code)?.0,
    };
    let x = b.cast(node.input(0)?, Type::Float)?;
    let is_signed = is_signed(kind)?;
    let scales = Scales::of(node)?;
    if let Some(encoding) = scales.of_codes(&x, is_signed)? {
        return ends::integers(b, &x, encoding);
    }
    let [steps, zero_points] =
        [scales.scales, &scales.zero_points].map(|all| b.for_channels(all, &x, scales.axis));
    let integers = b.add(&b.unary(Unary::Round, &b.div(&x, &steps?)?)?, &zero_points?)?;
    let (low, high) = kind.range();
    b.cast(&b.unary(Unary::Clip(low as f32, high as f32), &integers)?, kind)
}

pub fn dequantize(b: &TensorBuilder, node: &OnnxNode) -> Result<Tensor> {
    let (x, scales) = (node.input(0)?, Scales::of(node)?);
    let is_bias = x.is_constant() && x.kind == Type::Integer { bits: 32, signed: true };
    if !is_bias && let Some(encoding) = scales.of_codes(x, is_signed(x.kind)?)? {
        return ends::reals(b, x, encoding);
    }
    b.dequantize_along(x, scales.axis, [scales.scales, &scales.zero_points])
}

fn is_signed(kind: Type) -> Result<bool> {
    match kind {
        Type::Integer { bits: 8, signed } => Ok(signed),
        Type::Integer { bits, .. } => Err(Refusal::new(
            format!("it is quantized to {bits} bits, which is not supported"),
            "quantize the model with `QuantType.QInt8`",
        )),
        Type::Float | Type::Half | Type::Bool => {
            Err(invalid("its quantized numbers are not integers"))
        }
    }
}

struct Scales<'a> {
    scales: &'a Tensor,
    zero_points: Tensor,
    axis: i64,
}

impl<'a> Scales<'a> {
    fn of(node: &'a OnnxNode) -> Result<Self> {
        if node.int("block_size", 0)? != 0 {
            return Err(Refusal::new(
                "it is quantized by blocks, which is not supported",
                "quantize the model by tensor or by channel",
            ));
        }
        let scales = node.weight(1)?;
        let zero_points = node.optional(2)?.cloned().unwrap_or(Tensor::integer(0));
        scales.kind.computable()?;
        Ok(Self { scales, zero_points, axis: node.int("axis", 1)? })
    }

    /// If `x` is computed, and has one constant scale.
    fn of_codes(&self, x: &Tensor, is_signed: bool) -> Result<Option<Encoding>> {
        let (Data::Floats(scales), false) = (&self.scales.data, x.is_constant()) else {
            return Ok(None);
        };
        let (&[scale], Ok(zero_point)) = (&scales[..], self.zero_points.int()) else {
            return Ok(None);
        };
        let quantization = Quantization::new(scale, zero_point, is_signed).ok_or_else(|| {
            invalid(format!("it has the scale {scale:?} and the zero point {zero_point}"))
        })?;
        Ok(Some(Encoding { quantization, is_signed }))
    }
}
