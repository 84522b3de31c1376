//! The two ways in which a step of a stream sees the past: feedback, and history.

use super::fault::{Result, invalid, too_large};
use super::nodes::TensorBuilder;
use super::shape::Shape;
use super::tensor::{Data, Tensor, Type};
use super::value_info::Dependence;
use crate::graph::{Op, Parameter, ParameterId, Taps, Value, View};
use crate::limits;

/// A value that each step hands to the next. Until it is updated, it stays as it is.
pub struct State {
    index: usize,
    /// What the step before left.
    pub value: Tensor,
}

/// What a state or a history starts from.
#[derive(PartialEq, Eq, Hash)]
pub struct Rest {
    owner: Option<Owner>,
    bits: Vec<u32>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Owner {
    State(usize),
    History(Value),
}

impl TensorBuilder {
    /// A new state, which starts as `rest` or else as zeros.
    pub fn state(&self, shape: Shape, rest: Option<&[f32]>) -> Result<State> {
        let (index, len) = (self.updates.borrow().len(), shape.checked_volume()?);
        within_state_limit(len)?;
        let value =
            self.push(Op::State { index, rest: self.rest(rest, len, Owner::State(index))? }, len)?;
        self.updates.borrow_mut().push(value);
        Ok(State { index, value: Tensor::new(Type::Float, shape, Data::Computed(value)) })
    }

    /// A state that is one of the model's own inputs, and starts as zeros.
    pub fn feedback(&self, shape: Shape) -> Result<State> {
        let state = self.state(shape, None)?;
        let value = self.value(&state.value)?;
        self.info.borrow_mut()[value.0].dependence = Dependence::Feedback;
        Ok(state)
    }

    /// Says what the next step finds in `state`.
    pub fn update(&self, state: &State, next: &Tensor) -> Result<()> {
        let (expected, found) = (&state.value.shape, &next.shape);
        if expected.len() != found.len() {
            let (expected, found) = (&expected.dims, &found.dims);
            return Err(invalid(format!("it replaces a state of {expected:?} by {found:?}")));
        }
        self.updates.borrow_mut()[state.index] = self.value(next)?;
        Ok(())
    }

    /// What `x` was at each of the taps, along a new first axis, the oldest first. Before the first
    /// step it was `rest`, or else zeros.
    pub fn history(&self, x: &Tensor, taps: Taps, rest: Option<&[f32]>) -> Result<Tensor> {
        self.history_as(x.shape.with_ones(0, 1).with_size(0, taps.count), x, taps, rest)
    }

    pub(super) fn history_as(
        &self,
        shape: Shape,
        x: &Tensor,
        taps: Taps,
        rest: Option<&[f32]>,
    ) -> Result<Tensor> {
        if taps.count == 0 || taps.dilation == 0 {
            return Err(invalid("it has no taps, or a dilation of 0"));
        }
        if taps.reach() == 0 {
            return Ok(x.with_shape(shape));
        }
        // rustc checks a width that is a Rust constant.
        let width = if x.shape.len() > limits::WIDTH { 1 } else { x.shape.len() };
        within_state_limit(width.saturating_mul(taps.reach()))?;
        let x = self.computed(x)?;
        let rest = self.rest(rest, x.shape.len(), Owner::History(self.original(&x)?))?;
        self.apply(Type::Float, shape, &[&x], |x| Op::History { taps, rest, x: x[0] })
    }

    /// The node of which `x` is a whole copy, or else its own.
    fn original(&self, x: &Tensor) -> Result<Value> {
        let (mut value, whole) = (self.value(x)?, View::slice(0, x.shape.len()));
        let graph = &self.network.borrow().graph;
        while let Op::View(view, source) = &graph[value].op
            && *view == whole
            && graph[*source].len == whole.len()
        {
            value = *source;
        }
        Ok(value)
    }

    /// Absent for zeros that no other file can change. Replaceable numbers that happen to be equal
    /// are shared only by one `owner`.
    fn rest(
        &self,
        numbers: Option<&[f32]>,
        len: usize,
        owner: Owner,
    ) -> Result<Option<ParameterId>> {
        let owner = self.are_numbers_replaceable().then_some(owner);
        match numbers {
            Some(numbers) if numbers.len() != len => {
                Err(invalid(format!("it starts {len} values from {} numbers", numbers.len())))
            }
            Some(numbers) if owner.is_some() || numbers.iter().any(|&number| number != 0.0) => {
                let embed = || self.parameter(Parameter::Embedded(numbers.into()));
                let bits = bytemuck::cast_slice(numbers).to_vec();
                Ok(Some(*self.rests.borrow_mut().entry(Rest { owner, bits }).or_insert_with(embed)))
            }
            _ => Ok(None),
        }
    }
}

pub fn within_state_limit(values: usize) -> Result<()> {
    let limit = limits::STATE;
    if values > limit {
        return Err(too_large(format!("it remembers {values} values, past the limit of {limit}")));
    }
    Ok(())
}
