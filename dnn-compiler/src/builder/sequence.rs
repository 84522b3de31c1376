//! Recurrence along an axis: with a state if that is time, and otherwise in a loop.

use std::ops::RangeInclusive;

use dnn_layout::L1_WEIGHTS;

use super::fault::{Result, invalid, mixes_rows};
use super::memory::State;
use super::nodes::TensorBuilder;
use super::recurrent::{Activate, Cell};
use super::scan::Scanned;
use super::shape::Shape;
use super::tensor::Tensor;
use super::value_info::Dependence;
use super::window::reads_future;
use crate::error::Refusal;
use crate::numbers;

/// The steps in a block, whose sums should stay in the cache and fill some tiles.
const BLOCK_STEPS: RangeInclusive<usize> = 4..=16;

/// What a recurrent layer makes of a sequence.
pub struct Recurrence {
    /// The hidden state after each step: `[steps, rows, cells]`.
    pub sequence: Tensor,
    /// Each state after the last step: `[1, rows, cells]`.
    pub last: Vec<Tensor>,
}

/// The states after some steps, and the hidden state after each.
type Progress = (Vec<Tensor>, Tensor);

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

        let shape = x.shape.with_size(0, 1).with_size(2, cells);
        let first = first.iter().map(|state| self.spread(state, &shape));
        let first = first.collect::<Result<Vec<_>>>()?;
        let (last, sequence) = match steps {
            1 => with_hidden(self.advance(cell, activate, x, &first)?),
            _ => self.recur_in_loop(cell, activate, x, &first, is_backward)?,
        };
        let last: Vec<Tensor> = last.iter().map(|state| state.with_shape(shape.clone())).collect();
        let sequence = sequence.with_shape(shape.with_size(0, steps));
        Ok(Recurrence { sequence, last })
    }

    fn recur_in_loop(
        &self,
        cell: &Cell,
        activate: Activate,
        x: &Tensor,
        first: &[Tensor],
        is_backward: bool,
    ) -> Result<Progress> {
        let (steps, rows) = (x.shape.dims[0], x.shape.dims[1]);
        let in_rows = |x: &Tensor, rows| x.with_shape(Shape::of([rows, x.shape.len() / rows]));
        let Some(block) = block_of_steps(cell, steps, rows) else {
            return self.for_each_row(&in_rows(x, steps), first, is_backward, |x, states| {
                self.advance(cell, activate, x, states).map(with_hidden)
            });
        };
        self.for_each_row(&in_rows(x, steps / block), first, is_backward, |x, states| {
            let sums = in_rows(&self.dense(x, cell.input)?, block);
            self.for_each_row(&sums, states, is_backward, |sums, states| {
                self.advance_by_sums(cell, activate, sums, states).map(with_hidden)
            })
        })
    }

    fn for_each_row(
        &self,
        x: &Tensor,
        first: &[Tensor],
        is_backward: bool,
        step: impl FnOnce(&Tensor, &[Tensor]) -> Result<Progress>,
    ) -> Result<Progress> {
        let mut turns = self.begin_loop(x.shape.dims[0], is_backward);
        let states = first.iter().map(|state| turns.carry(state)).collect::<Result<Vec<_>>>()?;
        let (next, hidden) = step(&turns.row(x)?, &states)?;
        let Scanned { last, mut sequences } = turns.finish(&next, &[hidden])?;
        Ok((last, sequences.remove(0)))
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
        self.hand_on(&states, &before, &after)?;
        let present: Vec<Tensor> =
            after.iter().map(|next| next.with_shape(shape.clone())).collect();
        let last =
            present.iter().map(|state| self.last_steps(state, 1, 0)).collect::<Result<_>>()?;
        Ok(Recurrence { sequence: present[0].clone(), last })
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
    pub(super) fn carry(&self, first: &Tensor, x: &Tensor) -> Result<(Option<State>, Tensor)> {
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

    /// Says what the next step finds in each of the things that [`Self::carry`] gave.
    pub(super) fn hand_on(
        &self,
        states: &[Option<State>],
        before: &[Tensor],
        after: &[Tensor],
    ) -> Result<()> {
        states.iter().zip(before).zip(after).try_for_each(|((state, before), after)| match state {
            Some(state) => self.update(state, after),
            None => self.hand_back(before, after),
        })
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

fn with_hidden(states: Vec<Tensor>) -> Progress {
    let hidden = states[0].clone();
    (states, hidden)
}

/// How many steps should share one pass over the input's weights, if several should. While both
/// products of a step stay in L1, the input's hides behind the other.
fn block_of_steps(Cell { input, hidden, .. }: &Cell, steps: usize, rows: usize) -> Option<usize> {
    let [of_input, of_hidden] = [input, hidden].map(|layer| layer.inputs * layer.outputs);
    let pays = rows == 1 && of_input + of_hidden > L1_WEIGHTS && of_input >= L1_WEIGHTS / 8;
    BLOCK_STEPS.rev().find(|&block| pays && steps.is_multiple_of(block))
}

fn needs_time(cause: &str) -> Refusal {
    Refusal::new(
        cause,
        "make a stream, which takes one step at a time, with `time = _`, where the blank is the \
         axis of the inputs that is time",
    )
}
