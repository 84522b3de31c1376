//! What is known of a node's numbers before the network runs.

use std::rc::Rc;

use super::fault::Fault;
use super::integer::{EXACT, Integer};
use super::lead_in::LeadIn;
use crate::graph::{Binary, Op, Parameters, Quantized, Reduction, RowFunction, Unary, Value};

#[derive(Clone, Default)]
pub struct ValueInfo {
    /// They show whether integers, which are computed as `f32`, stay exact.
    pub bounds: Bounds,
    pub precision: Precision,
    pub awaits_bias: bool,
    /// Whether it comes from a stencil, and so [keeps its channels last](super::images).
    pub is_image: bool,
    pub fault: Option<Rc<Fault>>,
    pub dependence: Dependence,
    /// Its [lead-in](super::lead_in), once that is set or has been asked for.
    pub lead_in: Option<LeadIn>,
}

/// What a value depends on. Each may include those before it.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Dependence {
    #[default]
    Constants,
    /// An input, or the passing of time.
    Inputs,
    /// The last steps of a window, which are the future of its other steps.
    WindowEnd,
    /// An output of the call before.
    Feedback,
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

impl ValueInfo {
    pub fn of(op: &Op, parameters: &Parameters, earlier: &[Self]) -> Self {
        /// Bounds matter where floats become integers, which larger tables rarely do.
        const LONGEST_BOUNDED: usize = 1 << 16;

        let of = |value: &Value| &earlier[value.0];
        let operands = op.operands();
        let fault = Fault::worst(operands.iter().filter_map(|value| of(value).fault.as_ref()));
        let least = if op.is_memory() { Dependence::Inputs } else { Dependence::Constants };
        let dependence = operands.iter().map(|value| of(value).dependence).fold(least, Ord::max);
        let keeps_order = op.is_elementwise()
            || matches!(
                op,
                Op::View(..)
                    | Op::Concat { .. }
                    | Op::Rowwise { .. }
                    | Op::Reduce { .. }
                    | Op::Quantized(..)
            );
        let is_image =
            matches!(op, Op::Stencil(..)) || keeps_order && operands.iter().any(|x| of(x).is_image);
        let copy = |copied: &[Value]| {
            let sources = || copied.iter().map(of);
            Self {
                bounds: Bounds::around(sources().flat_map(|info| [info.bounds.0, info.bounds.1])),
                precision: sources().map(|info| info.precision).max().unwrap_or_default(),
                awaits_bias: sources().all(|info| info.awaits_bias),
                is_image,
                fault: fault.clone(),
                dependence,
                lead_in: None,
            }
        };
        let bounds = match op {
            Op::View(..) | Op::Concat { .. } => return copy(&operands),
            Op::Select(..) => return copy(&operands[1..]),
            Op::Lookup { .. } => return copy(&operands[..1]),
            Op::Parameter(id) => match parameters.embedded(*id) {
                Some(all) if all.len() <= LONGEST_BOUNDED => {
                    Bounds::around(all.iter().map(|&n| n.into()))
                }
                _ => Bounds::default(),
            },
            Op::Unary(function, x) => of(x).bounds.unary(*function),
            Op::Binary(function, a, b) => of(a).bounds.binary(*function, of(b).bounds),
            Op::Rowwise { function: RowFunction::Softmax, .. } => Bounds(0.0, 1.0),
            Op::Reduce { reduction, length, x, .. } => of(x).bounds.reduce(*reduction, *length),
            Op::Quantized(Quantized::Dequantize(from), _) => {
                Bounds(from.real(0).into(), from.real(255).into())
            }
            Op::Quantized(..) => Bounds(0.0, 255.0),
            Op::Input(_)
            | Op::Dense(..)
            | Op::Transposed(..)
            | Op::Scatter { .. }
            | Op::Stencil(..)
            | Op::MatMul(..)
            | Op::Rowwise { .. }
            | Op::Scan(..)
            | Op::Yielded(..)
            | Op::Gate(..)
            | Op::State { .. }
            | Op::History { .. } => Bounds::default(),
        };
        Self {
            bounds,
            precision: Precision::Exact,
            awaits_bias: op.layer().is_some(),
            is_image,
            fault,
            dependence,
            lead_in: None,
        }
    }

    pub fn of_integers(integers: &[Integer]) -> Self {
        let bounds = Bounds::around(integers.iter().map(|n| n.value as f64));
        let is_exact = bounds.is_within((-EXACT, EXACT));
        let precision = if is_exact { Precision::Exact } else { Precision::Rounded };
        Self { bounds, precision, ..Self::default() }
    }

    /// Its bounds provoke no other refusal, which would hide this one.
    pub fn refused(fault: Rc<Fault>) -> Self {
        Self {
            bounds: Bounds(0.0, 0.0),
            fault: Some(fault),
            dependence: Dependence::Inputs,
            ..Self::default()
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

    pub fn reduce(self, reduction: Reduction, length: usize) -> Self {
        let (Self(low, high), length) = (self, length as f64);
        match reduction {
            Reduction::Min | Reduction::Max => self,
            Reduction::Sum => Self::around([low * length, high * length]),
            Reduction::ArgMax => Self(0.0, length - 1.0),
            Reduction::Product => {
                let largest = high.max(-low).powf(length);
                Self::around([if low < 0.0 { -largest } else { 0.0 }, largest])
            }
        }
    }

    fn unary(self, function: Unary) -> Self {
        if function.is_monotonic() {
            Self::around([function.apply(self.0), function.apply(self.1)])
        } else if function == Unary::Abs {
            Self::around([0.0, self.0.abs(), self.1.abs()])
        } else {
            Self::default()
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
