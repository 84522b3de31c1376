//! What is known of a node's numbers before the network runs.

use std::rc::Rc;

use crate::graph::{Binary, Graph, Op, Reduction, Unary, Value};
use crate::onnx::fault::Fault;

#[derive(Clone, Default)]
pub struct Facts {
    /// They show whether integers, which are computed as `f32`, stay exact.
    pub bounds: Bounds,
    pub precision: Precision,
    pub awaits_bias: bool,
    pub fault: Option<Rc<Fault>>,
}

/// How well `f32` stands for integers that may be larger than it holds exactly.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Precision {
    #[default]
    Exact,
    /// Each is the nearest `f32`, as a cast to floats would give.
    Rounded,
    /// Each is rounded, unless a step overflowed: then it is NaN or huge. That serves as an index.
    Guarded,
}

/// The least and the greatest possible number. Infinities count as the largest `f32`.
#[derive(Clone, Copy)]
pub struct Bounds(pub f64, pub f64);

impl Facts {
    pub fn of(op: &Op, graph: &Graph, earlier: &[Self]) -> Self {
        let of = |value: &Value| &earlier[value.0];
        let operands = op.operands();
        let fault = Fault::gravest(operands.iter().filter_map(|value| of(value).fault.as_ref()));
        let copied = match op {
            Op::Splat(_) | Op::Gather(..) | Op::Concat(_) => &operands[..],
            Op::Select(..) => &operands[1..],
            Op::Lookup { .. } => &operands[..1],
            _ => {
                let bounds = Bounds::of(op, |value| (of(&value).bounds, graph[value].width));
                let awaits_bias = matches!(op, Op::Dense(..));
                return Self { bounds, precision: Precision::Exact, awaits_bias, fault };
            }
        };
        let sources = || copied.iter().map(of);
        Self {
            bounds: Bounds::around(sources().flat_map(|facts| [facts.bounds.0, facts.bounds.1])),
            precision: sources().map(|facts| facts.precision).max().unwrap_or_default(),
            awaits_bias: sources().all(|facts| facts.awaits_bias),
            fault,
        }
    }
}

impl Default for Bounds {
    fn default() -> Self {
        Self(f32::MIN.into(), f32::MAX.into())
    }
}

impl Bounds {
    pub fn is_within(self, (low, high): (f64, f64)) -> bool {
        low <= self.0 && self.1 <= high
    }

    pub fn clamp(self, (low, high): (f64, f64)) -> Self {
        Self(self.0.max(low).min(high), self.1.max(low).min(high))
    }

    pub fn around(numbers: impl IntoIterator<Item = f64>) -> Self {
        let widen = |Self(low, high), n: f64| Self(low.min(n), high.max(n));
        let Self(low, high) = Self::default();
        numbers.into_iter().fold(Self(high, low), widen).clamp((low, high))
    }

    /// `operand` gives the bounds and the width of a value.
    fn of(op: &Op, operand: impl Fn(Value) -> (Self, usize)) -> Self {
        match *op {
            Op::Constant(ref numbers) => Self::around(numbers.iter().map(|&n| n.into())),
            Op::Unary(function, x) => operand(x).0.unary(function),
            Op::Binary(function, a, b) => operand(a).0.binary(function, operand(b).0),
            Op::Softmax(_) => Self(0.0, 1.0),
            Op::Reduce(reduction, x) => {
                let (Self(low, high), width) = operand(x);
                let width = width as f64;
                match reduction {
                    Reduction::Min | Reduction::Max => Self(low, high),
                    Reduction::Sum => Self::around([low * width, high * width]),
                    Reduction::ArgMax => Self(0.0, width - 1.0),
                    Reduction::Product => {
                        let largest = high.max(-low).powf(width);
                        Self::around([if low < 0.0 { -largest } else { 0.0 }, largest])
                    }
                }
            }
            _ => Self::default(),
        }
    }

    fn unary(self, function: Unary) -> Self {
        use Unary::*;
        match function {
            Relu | Clip(..) | Neg | Floor | Ceil | Round | Trunc | Tanh | Sigmoid => {
                Self::around([function.apply(self.0), function.apply(self.1)])
            }
            Abs => Self::around([0.0, self.0.abs(), self.1.abs()]),
            _ => Self::default(),
        }
    }

    fn binary(self, function: Binary, other: Self) -> Self {
        use Binary::*;
        let corners = [(self.0, other.0), (self.0, other.1), (self.1, other.0), (self.1, other.1)];
        match function {
            Less | LessOrEqual | Equal => Self(0.0, 1.0),
            Pow => Self::default(),
            Div if other.0 <= 0.0 && 0.0 <= other.1 => Self::default(),
            Add | Sub | Mul | Div | Min | Max => {
                Self::around(corners.map(|(a, b)| function.apply(a, b)))
            }
        }
    }
}
