//! What a node of a [window](super::window) was before the stream's first step.
//!
//! Padding sets this lead-in, and other nodes compute theirs from their operands'. So after one
//! long padding, each of several convolutions finds in its history what the one before made of it.

use std::rc::Rc;

use super::fault::{Result, inexact_integers};
use super::nodes::{READS_PER_NUMBER, TensorBuilder};
use super::shape::Shape;
use super::tensor::{Data, Tensor};
use super::value_info::{Bounds, Dependence};
use crate::error::Refusal;
use crate::graph::{Op, Taps, Value, View};
use crate::numbers;

#[derive(Clone)]
pub struct LeadIn {
    numbers: Rc<[f64]>,
    /// False if it takes inputs for zeros.
    is_known: bool,
}

impl TensorBuilder {
    /// What `x` was at each of the taps, along a new first axis, the oldest first.
    pub(super) fn past(&self, x: &Tensor, taps: Taps) -> Result<Tensor> {
        if taps.reach() == 0 {
            return self.history(x, taps, None);
        }
        if !self.is_exact(x) {
            return Err(inexact_integers());
        }
        let LeadIn { numbers, is_known } = self.lead_in(x)?;
        // Otherwise no step before the first is part of `x`, and any numbers will do.
        let is_padded = x.shape.span.start < 0;
        if is_padded && !is_known {
            return Err(Refusal::new(
                "it reads padding that an input without time has changed",
                "pad each convolution by itself, after that input has been mixed in",
            ));
        }
        let rest = numbers::map(&numbers, |number| match number as f32 {
            number if is_padded || number.is_finite() => number,
            _ => 0.0,
        });
        Ok(self.history(x, taps, Some(&rest))?.with_kind(x.kind))
    }

    /// The numbers of `x` before the first step, if they are known. A constant's are its own.
    pub(super) fn known_lead_in(&self, x: &Tensor) -> Result<Option<Rc<[f64]>>> {
        self.lead_in(x).map(|LeadIn { numbers, is_known }| is_known.then_some(numbers))
    }

    /// `x` with these numbers before the first step.
    pub(super) fn with_lead_in(&self, x: &Tensor, numbers: Rc<[f64]>) -> Result<Tensor> {
        let (copy, value) = self.copy(x, self.dependence(x).max(Dependence::Inputs))?;
        let info = &mut self.info.borrow_mut()[value.0];
        info.bounds = Bounds::around(numbers.iter().copied().chain([info.bounds.0, info.bounds.1]));
        info.lead_in = Some(LeadIn { numbers, is_known: true });
        Ok(copy)
    }

    /// A node of its own, of which more can be noted than holds for `x`. The optimizer removes it.
    pub(super) fn copy(&self, x: &Tensor, dependence: Dependence) -> Result<(Tensor, Value)> {
        let len = x.shape.len();
        let value = self.push(Op::View(View::slice(0, len), self.value(x)?), len)?;
        self.info.borrow_mut()[value.0].dependence = dependence;
        Ok((Tensor::new(x.kind, x.shape.clone(), Data::Computed(value)), value))
    }

    fn lead_in(&self, x: &Tensor) -> Result<LeadIn> {
        let wanted = self.value(x)?;
        let (network, mut info) = (self.network.borrow(), self.info.borrow_mut());
        // An explicit stack, since recursion would overflow on a deep model.
        let mut pending = vec![wanted];
        loop {
            if let Some(found) = &info[wanted.0].lead_in {
                return Ok(found.clone());
            }
            let value = pending[pending.len() - 1];
            let (op, len) = (&network.graph[value].op, network.graph[value].len);
            let operands = op.operands();
            let of = |x: Value| info[x.0].lead_in.as_ref();
            if let Some(&missing) = operands.iter().find(|&&x| of(x).is_none()) {
                pending.push(missing);
                continue;
            }
            self.reserve(&Shape::of([
                len.saturating_mul(1 + network.graph[value].depth() / READS_PER_NUMBER)
            ]))?;
            let numbers_of = |x: Value| of(x).map_or(&[][..], |known| &known.numbers);
            let numbers = match *op {
                Op::History { taps, x, .. } => Some(numbers_of(x).repeat(taps.count)),
                _ => op.evaluate(&network.parameters, &numbers_of),
            };
            let is_known =
                numbers.is_some() && operands.iter().flat_map(|&x| of(x)).all(|x| x.is_known);
            let numbers = numbers.unwrap_or_else(|| vec![0.0; len]).into();
            info[value.0].lead_in = Some(LeadIn { numbers, is_known });
            pending.pop();
        }
    }
}
