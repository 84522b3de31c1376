//! Recurrence along an axis: with a state if that is time, and otherwise step by step.

use super::fault::{Result, invalid, mixes_rows};
use super::memory::State;
use super::nodes::TensorBuilder;
use super::recurrent::{Activate, Cell};
use super::shape::Shape;
use super::tensor::Tensor;
use super::value_info::Dependence;
use super::window::reads_future;
use crate::error::Refusal;
use crate::numbers;

/// Each step of an axis that is not time has its own nodes, so there may be only a few.
const MOST_UNROLLED: usize = 16;

/// What a recurrent layer makes of a sequence.
pub struct Recurrence {
    /// The hidden state after each step: `[steps, rows, cells]`.
    pub sequence: Tensor,
    /// Each state after the last step: `[1, rows, cells]`.
    pub last: Vec<Tensor>,
    /// The nodes that those are taken from.
    pub present: Vec<Tensor>,
}

impl TensorBuilder {
    /// Runs a layer along `x`, which is `[steps, rows, inputs]`, from the `first` value of each
    /// state, which is `[1, rows, cells]` or has one row for all.
    pub fn recur(
        &self,
        cell: &Cell,
        activate: Activate,
        x: &Tensor,
        first: &[Tensor],
        is_backward: bool,
    ) -> Result<Recurrence> {
        let (steps, cells) = (x.shape.dims[0], cell.hidden.inputs);
        if x.shape.batch.is_some_and(|axis| axis == 2) {
            return Err(mixes_rows());
        }
        if x.shape.dims[2] != cell.input.inputs || x.shape.len() == 0 {
            return Err(invalid("its input does not fit its weights"));
        }
        if self.is_time(x, 0) {
            if is_backward {
                return Err(reads_future("it runs backwards, from the window's last step"));
            }
            return self.recur_in_time(cell, activate, x, first);
        }
        if x.shape.batch == Some(0) {
            return Err(needs_time("it runs along the batch, which is an input's first axis"));
        }
        if steps > MOST_UNROLLED {
            let cause = format!("it runs over {steps} steps, past the limit of {MOST_UNROLLED}");
            return Err(match self.is_window() {
                true => Refusal::new(cause, "check that `time` names the axis that it runs along"),
                false => needs_time(&cause),
            });
        }

        let shape = x.shape.with_size(0, 1).with_size(2, cells);
        let states = first.iter().map(|state| self.spread(state, &shape));
        let mut states = states.collect::<Result<Vec<_>>>()?;
        let mut hidden = Vec::new();
        for turn in 0..steps {
            let step = if is_backward { steps - 1 - turn } else { turn };
            let next = self.advance(cell, activate, &self.slice(x, 0, step..step + 1)?, &states)?;
            states = next.iter().map(|state| state.with_shape(shape.clone())).collect();
            hidden.push(states[0].clone());
        }
        if is_backward {
            hidden.reverse();
        }
        Ok(Recurrence { sequence: self.concat(&hidden, 0)?, last: states.clone(), present: states })
    }

    fn recur_in_time(
        &self,
        cell: &Cell,
        activate: Activate,
        x: &Tensor,
        first: &[Tensor],
    ) -> Result<Recurrence> {
        let x = self.without_lead_in(x)?;
        let shape = x.shape.with_size(2, cell.hidden.inputs);
        let carry = |first| self.carry(&self.spread(first, &Shape::of(shape.dims.clone()))?, &x);
        let (states, before): (Vec<_>, Vec<_>) = first.iter().map(carry).collect::<Result<_>>()?;
        let after = self.advance(cell, activate, &x, &before)?;
        for ((state, before), after) in states.iter().zip(&before).zip(&after) {
            match state {
                Some(state) => self.update(state, after)?,
                None => self.hand_back(before, after)?,
            }
        }
        let present: Vec<Tensor> =
            after.iter().map(|next| next.with_shape(shape.clone())).collect();
        let last =
            present.iter().map(|state| self.last_steps(state, 1, 0)).collect::<Result<_>>()?;
        Ok(Recurrence { sequence: present[0].clone(), last, present })
    }

    /// The sum of each step of `x` and those before it.
    pub(super) fn sum_so_far(&self, x: &Tensor) -> Result<Tensor> {
        if x.kind.is_whole() || self.dependence(x) == Dependence::Constants {
            // Either counts the steps, which f32 cannot do for long.
            return Err(mixes_rows());
        }
        let x = self.without_lead_in(x)?;
        let zeros = self.fill(&Tensor::float(0.0), Shape::of(x.shape.dims.clone()))?;
        let (state, before) = self.carry(&zeros, &x)?;
        let sum = self.add(&before, &x)?;
        state.iter().try_for_each(|state| self.update(state, &sum))?;
        self.module("cumulative sum".to_owned(), &[&x], &[], &[&sum]);
        Ok(sum)
    }

    /// A state, and what each step finds in it. At the first step of `x`, that is `first`.
    /// If the model itself feeds `first` back, every step finds that, and there is no state.
    fn carry(&self, first: &Tensor, x: &Tensor) -> Result<(Option<State>, Tensor)> {
        let (start, shape) = (x.shape.span.start, first.shape.clone());
        if self.dependence(first) == Dependence::Feedback {
            let cause = "its state is fed back, but it does not start at the window's first step";
            let help = "pad the convolutions before it, so that they keep the window's length";
            return if start == 0 {
                Ok((None, self.resume(first)?))
            } else {
                Err(Refusal::new(cause, help))
            };
        }
        if start == 0
            && self.dependence(first) == Dependence::Constants
            && let Some(numbers) = self.known_lead_in(first)?
        {
            let state = self.state(shape, Some(&numbers::map(&numbers, |n| n as f32)))?;
            let before = state.value.clone();
            return Ok((Some(state), before));
        }
        let state = self.state(shape, None)?;
        let before = self.select(&self.has_begun(start + 1)?, &state.value, first)?;
        Ok((Some(state), before))
    }

    /// A first state with just this shape.
    fn spread(&self, state: &Tensor, shape: &Shape) -> Result<Tensor> {
        match self.expand(state, shape.clone())? {
            spread if spread.shape == *shape => Ok(spread),
            spread if spread.shape.dims == shape.dims => Err(mixes_rows()),
            _ => Err(invalid("its first state does not fit its input")),
        }
    }
}

fn needs_time(cause: &str) -> Refusal {
    Refusal::new(
        cause,
        "make a stream, which takes one step at a time, with `time = _`, where the blank is the \
         axis of the inputs that is time",
    )
}
