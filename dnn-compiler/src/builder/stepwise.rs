//! A body that runs along the first axis of some sequences: in a loop, or once a step if that axis
//! is the time of a [window](super::window).

use super::fault::{Result, mixes_rows};
use super::nodes::TensorBuilder;
use super::scan::Scanned;
use super::shape::Shape;
use super::tensor::Tensor;

impl TensorBuilder {
    /// `body` is given each state and a row of each sequence. It gives the next states, and a row of
    /// each result.
    pub fn scan(
        &self,
        steps: usize,
        first: &[Tensor],
        sequences: &[Tensor],
        body: impl FnOnce(&[Tensor], &[Tensor]) -> Result<(Vec<Tensor>, Vec<Tensor>)>,
    ) -> Result<Scanned> {
        if sequences.iter().any(|x| self.is_time(x, 0)) {
            return self.scan_in_time(steps, first, sequences, body);
        }
        let mut turns = self.begin_loop(steps, false);
        let states = first.iter().map(|state| turns.carry(state)).collect::<Result<Vec<_>>>()?;
        let rows = sequences.iter().map(|x| turns.row(x)).collect::<Result<Vec<_>>>()?;
        let (next, rows) = body(&states, &rows)?;
        turns.finish(&next, &rows)
    }

    fn scan_in_time(
        &self,
        steps: usize,
        first: &[Tensor],
        sequences: &[Tensor],
        body: impl FnOnce(&[Tensor], &[Tensor]) -> Result<(Vec<Tensor>, Vec<Tensor>)>,
    ) -> Result<Scanned> {
        let is_in_step = |x: &Tensor| {
            self.is_time(x, 0)
                && x.shape.span == sequences[0].shape.span
                && self.steps(&x.shape) == (steps as i64).into()
        };
        if !sequences.iter().all(is_in_step) {
            return Err(mixes_rows());
        }
        first.iter().try_for_each(|state| state.shape.refuse_batch())?;
        let sequences =
            sequences.iter().map(|x| self.without_lead_in(x)).collect::<Result<Vec<_>>>()?;
        let time = &sequences[0];
        let (states, before): (Vec<_>, Vec<_>) =
            first.iter().map(|state| self.carry(state, time)).collect::<Result<_>>()?;
        let without_steps = |x: &Tensor| x.with_shape(Shape::of(&x.shape.dims[1..]));
        let (next, rows) = body(&before, &Vec::from_iter(sequences.iter().map(without_steps)))?;
        self.hand_on(&states, &before, &next)?;

        let with_steps = |x: &Tensor| {
            x.shape.refuse_batch()?;
            let x = x.with_shape(x.shape.with_ones(0, 1).with_batch_of([&time.shape]));
            self.conclude(&x).map(|()| x)
        };
        let last = |state| Ok(without_steps(&self.last_steps(&with_steps(state)?, 1, 0)?));
        Ok(Scanned {
            last: next.iter().map(last).collect::<Result<_>>()?,
            sequences: rows.iter().map(with_steps).collect::<Result<_>>()?,
        })
    }
}
