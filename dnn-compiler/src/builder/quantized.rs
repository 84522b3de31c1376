//! Tensors of [codes](crate::graph::quantized), which are floats to every other operation.

use super::fault::{Result, unsupported};
use super::nodes::TensorBuilder;
use super::shape::Shape;
use super::tensor::{Tensor, Type};
use crate::error::Refusal;
use crate::graph::{Op, Quantization, Quantized, Ties};

impl TensorBuilder {
    pub fn quantize(&self, x: &Tensor, to: Quantization, ties: Ties) -> Result<Tensor> {
        self.on_codes(Quantized::Quantize(to, ties), &[x])
    }

    pub fn dequantize(&self, codes: &Tensor, from: Quantization) -> Result<Tensor> {
        self.on_codes(Quantized::Dequantize(from), &[codes])
    }

    /// A function of each element of `operands`, which have one shape.
    pub fn on_codes(&self, op: Quantized, operands: &[&Tensor]) -> Result<Tensor> {
        self.with_channels_last(operands, |x, _| self.quantized(op, x[0].shape.clone(), x))
    }

    /// Any operation, whose result has this shape.
    pub fn quantized(&self, op: Quantized, shape: Shape, operands: &[&Tensor]) -> Result<Tensor> {
        if self.are_numbers_replaceable() {
            let cause =
                "it is quantized, and only float models can be loaded when the program runs";
            return Err(Refusal::new(cause, "embed the file, with `=` in place of `like`"));
        }
        let first = if op.may_fold() { operands[0].clone() } else { self.computed(operands[0])? };
        let operands = [&[&first], &operands[1..]].concat();
        self.apply(Type::Float, shape, &operands, |x| Op::Quantized(op, x.to_vec()))
    }

    /// `(integers - zero_points) · scales`. The last two have one number, or one for each entry
    /// along `axis`.
    pub fn dequantize_along(
        &self,
        integers: &Tensor,
        axis: i64,
        [scales, zero_points]: [&Tensor; 2],
    ) -> Result<Tensor> {
        self.network.borrow_mut().parameters.were_bytes |= integers.is_constant();
        let steps = self.sub(
            &self.cast(integers, Type::Float)?,
            &self.for_channels(zero_points, integers, axis)?,
        )?;
        self.mul(&steps, &self.for_channels(scales, integers, axis)?)
    }

    /// `numbers` as floats that broadcast along an axis of `x`.
    pub fn for_channels(&self, numbers: &Tensor, x: &Tensor, axis: i64) -> Result<Tensor> {
        let (numbers, len) = (self.cast(numbers, Type::Float)?, numbers.shape.len());
        if len == 1 {
            return Ok(numbers.with_shape(Shape::of([])));
        }
        let axis = x.shape.axis(axis)?;
        if numbers.shape.dims != [x.shape.dims[axis]] {
            return Err(unsupported("it has neither one scale nor one for each channel"));
        }
        Ok(numbers.with_shape(Shape::line(x.shape.rank(), axis, len)))
    }
}
