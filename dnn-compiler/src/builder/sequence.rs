//! A recurrent layer along an axis.

use super::fault::{Result, invalid, mixes_rows};
use super::nodes::TensorBuilder;
use super::recurrent::{Activate, Cell};
use super::shape::Shape;
use super::tensor::Tensor;
use crate::error::Refusal;

/// Each step of an axis that is not time has its own nodes, so there may be only a few.
const MOST_UNROLLED: usize = 16;

/// What a recurrent layer makes of a sequence.
pub struct Recurrence {
    /// The hidden state after each step: `[steps, rows, cells]`.
    pub sequence: Tensor,
    /// Each state after the last step: `[1, rows, cells]`.
    pub last: Vec<Tensor>,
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
        if x.shape.batch == Some(0) {
            return Err(needs_time("it runs along the batch, which is an input's first axis"));
        }
        if steps > MOST_UNROLLED {
            let cause = format!("it runs over {steps} steps, past the limit of {MOST_UNROLLED}");
            return Err(needs_time(&cause));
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
        Ok(Recurrence { sequence: self.concat(&hidden, 0)?, last: states })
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
