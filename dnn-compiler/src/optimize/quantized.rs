//! Makes one integer operation of a float one that stands between `dequantize` and `quantize`.
//!
//! That is how ONNX spells a quantized model. What has no integer form stays as it is written.

use std::rc::Rc;

use dnn_layout::fixed_point::{Codomain, Multiplier};

use super::rewriter::Rewriter;
use crate::graph::quantized::{Channel, Join, Pairwise, multiplier};
use crate::graph::{
    Binary, Filter, Layer, Op, Quantization, Quantized, Reduction, Stencil, Ties, Unary, Value,
};
use crate::grid;

/// No more operations are looked through.
const DEEPEST: usize = 8;
const UNBOUNDED: [f32; 2] = [f32::NEG_INFINITY, f32::INFINITY];

/// Drops a round trip through floats. The codes stay the same, in either format.
pub fn cancel(rewriter: &mut Rewriter, value: Value) -> Option<Value> {
    let Op::Quantized(Quantized::Quantize(to, _), x) = rewriter.op(value).clone() else {
        return None;
    };
    let (codes, from) = dequantized(rewriter, x[0], DEEPEST)?;
    (from == to).then_some(codes)
}

/// TFLite's own float operators are not fused, since its interpreter would round them otherwise.
pub fn fuse(rewriter: &mut Rewriter, value: Value) -> Option<Value> {
    let Op::Quantized(Quantized::Quantize(to, Ties::ToEven), x) = rewriter.op(value).clone() else {
        return None;
    };
    Fusion { rewriter, to }.codes(x[0], UNBOUNDED, DEEPEST)
}

/// The codes that `x` was made from.
fn dequantized(rewriter: &mut Rewriter, x: Value, depth: usize) -> Option<(Value, Quantization)> {
    match rewriter.op(x).clone() {
        Op::Quantized(Quantized::Dequantize(from), codes) => Some((codes[0], from)),
        Op::View(view, source) => {
            let (codes, from) = dequantized(rewriter, source, depth.checked_sub(1)?)?;
            Some((rewriter.view(view, codes), from))
        }
        _ => None,
    }
}

struct Fusion<'a> {
    rewriter: &'a mut Rewriter,
    to: Quantization,
}

impl Fusion<'_> {
    /// The codes of `x`, once it is clipped to `bounds`.
    fn codes(&mut self, x: Value, bounds: [f32; 2], depth: usize) -> Option<Value> {
        let (depth, len, to) = (depth.checked_sub(1)?, self.rewriter.len(x), self.to);
        let codomain = to.codomain(bounds, Ties::ToEven);
        let within = |x: f32| x.clamp(bounds[0], bounds[1]);
        let op = match self.rewriter.op(x).clone() {
            Op::View(view, source) => {
                let codes = self.codes(source, bounds, depth)?;
                return Some(self.rewriter.view(view, codes));
            }
            Op::Concat { rows, parts } if bounds == UNBOUNDED => {
                let quantize = |part| {
                    let op = Op::Quantized(Quantized::Quantize(to, Ties::ToEven), vec![part]);
                    self.rewriter.add(op, self.rewriter.len(part))
                };
                let parts = parts.into_iter().map(quantize).collect();
                return Some(self.rewriter.add(Op::Concat { rows, parts }, len));
            }
            Op::Unary(Unary::Relu, x) => {
                return self.codes(x, [0.0, f32::INFINITY].map(within), depth);
            }
            Op::Unary(Unary::Clip(low, high), x) => {
                return self.codes(x, [low, high].map(within), depth);
            }
            Op::Unary(function, x) => {
                return self.table(x, |real| within(function.apply(real.into()) as f32));
            }
            Op::Quantized(Quantized::Dequantize(_), _) => return self.table(x, within),
            Op::Dense(layer, x) => {
                self.layer(Stencil::of_rows(layer, len / layer.outputs), x, codomain)?
            }
            Op::Stencil(stencil @ Stencil { filter: Filter::Pool(Reduction::Max), .. }, x) => {
                let (codes, from) = dequantized(self.rewriter, x, depth)?;
                let pooled =
                    self.rewriter.add(Op::Quantized(Quantized::Pool(stencil), vec![codes]), len);
                let reals = Op::Quantized(Quantized::Dequantize(from), vec![pooled]);
                let reals = self.rewriter.add(reals, len);
                return self.table(reals, within);
            }
            Op::Stencil(stencil, x) => self.layer(stencil, x, codomain)?,
            Op::Binary(function, a, b) => self
                .mean(function, a, b, codomain)
                .or_else(|| self.pairwise(function, [a, b], codomain))?,
            _ => return None,
        };
        Some(self.rewriter.add(op, len))
    }

    fn table(&mut self, x: Value, function: impl Fn(f32) -> f32) -> Option<Value> {
        let (codes, from) = dequantized(self.rewriter, x, DEEPEST)?;
        let table =
            std::array::from_fn(|code| self.to.code(function(from.real(code as u8)), Ties::ToEven));
        let op = Op::Quantized(Quantized::Table(Rc::new(table)), vec![codes]);
        Some(self.rewriter.add(op, self.rewriter.len(x)))
    }

    fn layer(&mut self, stencil: Stencil, x: Value, codomain: Codomain) -> Option<Op> {
        let layer = stencil.filter.layer()?;
        let (codes, from) = dequantized(self.rewriter, x, DEEPEST)?;
        let parameters = self.rewriter.parameters();
        let (steps, weights) =
            grid::signed_bytes(parameters.embedded(layer.weights)?, layer.inputs)?;
        let biases = layer.bias.map_or(Some(&[][..]), |bias| parameters.embedded(bias))?;
        let channel = |(output, (step, row)): (usize, (f64, &[f32]))| {
            // Where there is only a bias, any fine unit will do.
            let unit = if step == 0.0 {
                f64::from(self.to.scale) / 1024.0
            } else {
                step * f64::from(from.scale)
            };
            let bias = (f64::from(*biases.get(output).unwrap_or(&0.0)) / unit).round();
            let largest =
                bias.abs() + 255.0 * row.iter().map(|weight| f64::from(weight.abs())).sum::<f64>();
            Some(Channel { bias: bias as i32, multiplier: self.multiplier(unit, largest)? })
        };
        let rows = steps.into_iter().zip(weights.chunks(layer.inputs));
        let channels = rows.enumerate().map(channel).collect::<Option<_>>()?;
        let layer = Layer::new(layer.inputs, layer.outputs, self.rewriter.embed(weights), None);
        let stencil = Stencil { filter: stencil.filter.with_layer(layer), ..stencil };
        let op = Quantized::Filter { stencil, zero_point: from.zero_point, channels, codomain };
        Some(Op::Quantized(op, vec![codes]))
    }

    /// A sum that is multiplied or divided by a number.
    fn mean(
        &mut self,
        function: Binary,
        sums: Value,
        number: Value,
        codomain: Codomain,
    ) -> Option<Op> {
        let number = self.rewriter.uniform(number).filter(|&number| number > 0.0)?;
        let factor = matches!(function, Binary::Mul | Binary::Div)
            .then(|| function.apply(1.0, number.into()))?;
        let (stencil, x) = match *self.rewriter.op(sums) {
            Op::Stencil(stencil @ Stencil { filter: Filter::Pool(Reduction::Sum), .. }, x) => {
                (stencil, x)
            }
            Op::Reduce { reduction: Reduction::Sum, length, inner, x } => {
                let sizes = [self.rewriter.len(sums) / inner, length, inner];
                (Stencil::of_columns(Reduction::Sum, sizes), x)
            }
            _ => return None,
        };
        let (codes, from) = dequantized(self.rewriter, x, DEEPEST)?;
        let multiplier =
            self.multiplier(factor * f64::from(from.scale), 255.0 * stencil.terms() as f64)?;
        let channels = [Channel { bias: 0, multiplier }].into();
        let op = Quantized::Filter { stencil, zero_point: from.zero_point, channels, codomain };
        Some(Op::Quantized(op, vec![codes]))
    }

    fn pairwise(
        &mut self,
        function: Binary,
        operands: [Value; 2],
        codomain: Codomain,
    ) -> Option<Op> {
        let [a, b] =
            operands.map(|x| dequantized(self.rewriter, x, DEEPEST).or_else(|| self.constant(x)));
        let ((a, first), (b, second)) = (a?, b?);
        let scales = [first.scale, second.scale].map(f64::from);
        let common = 2.0 * scales[0].max(scales[1]);
        let terms = scales.map(|scale| Pairwise::term(scale / common));
        let term_unit = f64::from(1 << Pairwise::TERM_BITS);
        let (join, unit, largest) = match function {
            Binary::Add => (Join::Sum(terms), common / term_unit, 255.0 * term_unit),
            Binary::Sub => (Join::Difference(terms), common / term_unit, 255.0 * term_unit),
            Binary::Mul => (Join::Product, scales[0] * scales[1], 255.0 * 255.0),
            _ => return None,
        };
        let zero_points = [first.zero_point, second.zero_point];
        let multiplier = self.multiplier(unit, largest)?;
        let op = Quantized::Pairwise(Pairwise { join, zero_points, multiplier, codomain });
        Some(Op::Quantized(op, vec![a, b]))
    }

    /// The codes of a constant that has some.
    fn constant(&mut self, x: Value) -> Option<(Value, Quantization)> {
        let numbers = self.rewriter.repeated(x)?;
        let (step, multiples) = grid::multiples(numbers, u8::MAX, |least, greatest| {
            greatest - least <= u8::MAX.into()
        })?;
        let zero_point = -multiples.iter().copied().fold(0, i32::min);
        let quantization = Quantization::new(step as f32, zero_point.into(), false)?;
        let codes = multiples.iter().map(|multiple| (multiple + zero_point) as f32).collect();
        Some((self.rewriter.tiled(codes, self.rewriter.len(x)), quantization))
    }

    /// For sums of up to so many of this `unit`. ONNX rounds once, so the first of the multiplier's
    /// two roundings is given all the bits that the sums leave.
    fn multiplier(&self, unit: f64, largest: f64) -> Option<Multiplier> {
        let Multiplier { mantissa, left, right } = multiplier(unit / f64::from(self.to.scale))?;
        let room = u8::try_from(30 - libm::frexp(largest.max(1.0)).1).ok()?;
        let spare = room.checked_sub(left)?.min(31 - right);
        Some(Multiplier { mantissa, left: left + spare, right: right + spare })
    }
}

/// Joins two tables, and drops one that changes nothing.
pub fn simplify_tables(rewriter: &mut Rewriter, value: Value) -> Option<Value> {
    let Op::Quantized(Quantized::Table(table), x) = rewriter.op(value) else { return None };
    if table.iter().copied().eq(0..=u8::MAX) {
        return Some(x[0]);
    }
    let Op::Quantized(Quantized::Table(first), x) = rewriter.op(x[0]) else { return None };
    let both = Quantized::Table(Rc::new(first.map(|code| table[usize::from(code)])));
    Some(rewriter.add(Op::Quantized(both, x.clone()), rewriter.len(value)))
}
