//! The derivatives of element-wise operations, which are the same in both directions.
//!
//! At a kink each is PyTorch's. None subtracts from 1 what may be near it, so the tails keep their
//! digits.

use std::f32::consts::{FRAC_1_SQRT_2, FRAC_2_SQRT_PI};

use super::tape::{Operand, Tape};
use crate::graph::{Binary, Op, Unary, Value};

/// What an operation does to a small change in one operand.
enum Slope {
    One,
    MinusOne,
    Times(Value),
    /// A factor that may be infinite or NaN, which leaves a change of zero as it is. Otherwise a
    /// branch that is not taken, or the root of a closed `relu`, would spoil every derivative.
    Unbounded(Value),
    /// Passes it where the value is not zero. Unlike a factor of zero, it stops an infinity too.
    Where(Value),
    Unless(Value),
}

impl Tape<'_> {
    /// `change` times the derivative of `y` by its operand at `position`.
    pub fn through_elementwise(
        &mut self,
        y: Value,
        position: usize,
        change: Value,
    ) -> Option<Value> {
        let slope = match *self.op(y) {
            Op::Unary(function, x) => self.unary_slope(function, x, y)?,
            Op::Binary(function, a, b) => self.binary_slope(function, [a, b], position, y)?,
            Op::Select(condition, ..) if position == 1 => Slope::Where(condition),
            Op::Select(condition, ..) if position == 2 => Slope::Unless(condition),
            _ => return None,
        };
        Some(match slope {
            Slope::One => change,
            Slope::MinusOne => self.unary(Unary::Neg, change),
            Slope::Times(factor) => self.mul(change, factor),
            Slope::Unbounded(factor) => {
                let product = self.mul(change, factor);
                self.select(change, product, 0.0)
            }
            Slope::Where(condition) => self.select(condition, change, 0.0),
            Slope::Unless(condition) => self.select(condition, 0.0, change),
        })
    }

    fn unary_slope(&mut self, function: Unary, x: Value, y: Value) -> Option<Slope> {
        Some(Slope::Times(match function {
            Unary::Floor | Unary::Ceil | Unary::Round | Unary::Trunc => return None,
            Unary::Neg => return Some(Slope::MinusOne),
            // The result tells as much as the operand, and leaves the function fused with its layer.
            Unary::Relu => return Some(Slope::Where(y)),
            Unary::Clip(..) => return Some(Slope::Where(self.binary(Binary::Equal, x, y))),
            Unary::LeakyRelu(slope) => self.by_sign(if slope >= 0.0 { y } else { x }, 1.0, slope),
            Unary::Elu(alpha) => self.elu_slope(x, 1.0, alpha),
            Unary::Selu => self.elu_slope(
                x,
                Unary::SELU_SCALE as f32,
                (Unary::SELU_SCALE * Unary::SELU_ALPHA) as f32,
            ),
            // The gate is `y / x`, and one half where that would lose digits.
            Unary::Gelu => {
                let (size, quotient) = (self.unary(Unary::Abs, x), self.binary(Binary::Div, y, x));
                let (is_tiny, bell) = (self.binary(Binary::Less, size, 1e-10), self.bell(x, -0.5));
                let gate = self.select(is_tiny, 0.5, quotient);
                let rise = self.mul(x, FRAC_2_SQRT_PI * FRAC_1_SQRT_2 / 2.0);
                let rise = self.mul(rise, bell);
                self.add(gate, rise)
            }
            Unary::GeluTanh => {
                const SCALE: f32 = 2.0 * FRAC_2_SQRT_PI * FRAC_1_SQRT_2;
                // Beyond these bounds the slope is 0 or 1, and a cube could overflow.
                let x = self.unary(Unary::Clip(-20.0, 20.0), x);
                let [argument, rise] = [1.0, 3.0].map(|power| {
                    let square = self.mul(x, x);
                    let curve = self.mul(square, power * SCALE * 0.044_715);
                    let line = self.add(curve, SCALE);
                    self.mul(x, line)
                });
                let opposite = self.unary(Unary::Neg, argument);
                let [gate, rest] = [argument, opposite].map(|x| self.unary(Unary::Sigmoid, x));
                let rise = self.mul(rise, rest);
                let sum = self.add(rise, 1.0);
                self.mul(gate, sum)
            }
            // Where the gate is near 1, so is the slope.
            Unary::Silu => {
                let gate = self.unary(Unary::Sigmoid, x);
                let rest = self.add(gate, -1.0);
                let rise = self.mul(y, rest);
                self.binary(Binary::Sub, gate, rise)
            }
            Unary::Mish => self.mish_slope(x),
            Unary::Softplus => self.unary(Unary::Sigmoid, x),
            Unary::Tanh | Unary::GateTanh => self.saturating_slope(x, -2.0, y, 1.0),
            Unary::Sigmoid | Unary::GateSigmoid => {
                let centered = self.add(y, -0.5);
                self.saturating_slope(x, -1.0, centered, 0.5)
            }
            Unary::Abs => {
                let (opposite, above) = (self.unary(Unary::Neg, x), self.by_sign(x, 1.0, 0.0));
                let below = self.by_sign(opposite, 1.0, 0.0);
                self.binary(Binary::Sub, above, below)
            }
            Unary::Sqrt => {
                let doubled = self.mul(y, 2.0);
                let slope = self.reciprocal(doubled);
                // A length or a deviation has a kink at zero, like `abs`.
                let has_kink = self.is_sum_of_squares(x);
                let slope = if has_kink { self.select(y, slope, 0.0) } else { slope };
                return Some(Slope::Unbounded(slope));
            }
            Unary::Exp => return Some(Slope::Unbounded(y)),
            Unary::BoundedExp => y,
            Unary::Log => return Some(Slope::Unbounded(self.reciprocal(x))),
            Unary::Erf | Unary::Erfc => {
                let bell = self.bell(x, -1.0);
                self.mul(
                    bell,
                    if function == Unary::Erf { FRAC_2_SQRT_PI } else { -FRAC_2_SQRT_PI },
                )
            }
            Unary::Sin => self.unary(Unary::Cos, x),
            Unary::Cos => {
                let sine = self.unary(Unary::Sin, x);
                self.unary(Unary::Neg, sine)
            }
            Unary::Atan => {
                let square = self.mul(x, x);
                let sum = self.add(square, 1.0);
                self.reciprocal(sum)
            }
        }))
    }

    /// `above` where `x` is more than zero, and `below` where it is not.
    fn by_sign(&mut self, x: Value, above: f32, below: impl Operand) -> Value {
        let is_below = self.binary(Binary::LessOrEqual, x, 0.0);
        self.select(is_below, below, above)
    }

    fn elu_slope(&mut self, x: Value, above: f32, at_zero: f32) -> Value {
        let power = self.unary(Unary::BoundedExp, x);
        let below = self.mul(power, at_zero);
        self.by_sign(x, above, below)
    }

    /// `e^(scale · x²)`
    fn bell(&mut self, x: Value, scale: f32) -> Value {
        let square = self.mul(x, x);
        let exponent = self.mul(square, scale);
        self.unary(Unary::BoundedExp, exponent)
    }

    /// `e^(rate · |x|) · (limit + |y|)²`
    fn saturating_slope(&mut self, x: Value, rate: f32, y: Value, limit: f32) -> Value {
        let [x, y] = [x, y].map(|value| self.unary(Unary::Abs, value));
        let (exponent, sum) = (self.mul(x, rate), self.add(y, limit));
        let decay = self.unary(Unary::BoundedExp, exponent);
        let product = self.mul(decay, sum);
        self.mul(product, sum)
    }

    /// `(n + 4x · e · (e + 1) / (n + 2)) / (n + 2)`, where `e` is `e^x` and `n` is `e · (e + 2)`.
    fn mish_slope(&mut self, x: Value) -> Value {
        let x = self.unary(Unary::Clip(-200.0, 20.0), x);
        let e = self.unary(Unary::BoundedExp, x);
        let [rise, n] = [1.0, 2.0].map(|term| {
            let sum = self.add(e, term);
            self.mul(e, sum)
        });
        let (sum, fourfold) = (self.add(n, 2.0), self.mul(x, 4.0));
        let (share, rise) = (self.reciprocal(sum), self.mul(rise, fourfold));
        let rise = self.mul(rise, share);
        let sum = self.add(n, rise);
        self.mul(sum, share)
    }

    fn binary_slope(
        &mut self,
        function: Binary,
        operands: [Value; 2],
        position: usize,
        y: Value,
    ) -> Option<Slope> {
        let ([a, b], own, other) = (operands, operands[position], operands[1 - position]);
        Some(Slope::Unbounded(match (function, position) {
            (Binary::Less | Binary::LessOrEqual | Binary::Equal, _) => return None,
            (Binary::Add, _) | (Binary::Sub, 0) => return Some(Slope::One),
            (Binary::Sub, _) => return Some(Slope::MinusOne),
            (Binary::Mul, _) => return Some(Slope::Times(other)),
            (Binary::Div, 0) => self.reciprocal(b),
            (Binary::Div, _) => {
                let quotient = self.binary(Binary::Div, y, b);
                self.unary(Unary::Neg, quotient)
            }
            (Binary::Pow, 0) => {
                let lower = self.add(b, -1.0);
                let power = self.binary(Binary::Pow, a, lower);
                let slope = self.mul(power, b);
                self.select(b, slope, 0.0)
            }
            (Binary::Pow, _) => {
                let logarithm = self.unary(Unary::Log, a);
                let slope = self.mul(y, logarithm);
                self.select(a, slope, 0.0)
            }
            // A constant bound is a clip, and two values that are equal get half each.
            (Binary::Min | Binary::Max, _) => {
                let is_taken = self.binary(Binary::Equal, own, y);
                if self.graph.parameter_behind(other).is_some() {
                    return Some(Slope::Where(is_taken));
                }
                let is_tied = self.binary(Binary::Equal, a, b);
                return Some(Slope::Times(self.select(is_tied, 0.5, is_taken)));
            }
        }))
    }
}
