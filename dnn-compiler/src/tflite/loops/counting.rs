//! Follows a loop's counters through its condition and its body.

use super::Role;
use crate::builder::fault::Outcome;
use crate::builder::integer::Integer;
use crate::builder::tensor::Tensor;
use crate::limits::RANK;
use crate::tflite::node::Options;
use crate::tflite::ops::{CONCATENATION, GATHER};
use crate::tflite::schema::{Code, Operator, Subgraph};
use crate::tflite::walk::{Values, Walker};

/// Works out the integers of a subgraph for all turns at once. The open size of its integers is the
/// number of turns that have begun.
pub struct Counting<'m> {
    subgraph: &'m Subgraph<'m>,
    values: Values,
}

impl<'m> Counting<'m> {
    /// The present turn, from 0.
    const TURN: Integer = Integer { value: 1, per_row: true, offset: -1 };

    pub fn new(
        subgraph: &'m Subgraph,
        operands: &[Tensor],
        roles: &[Role],
        unknown: &Outcome<Tensor>,
    ) -> Self {
        let value = |(x, role): (&Tensor, &Role)| match *role {
            Role::Counter(first) => {
                let count = Tensor::integers([Integer::linear(1, first.saturating_sub(1))]);
                Ok(count.with_kind(x.kind).with_shape(x.shape.clone()))
            }
            Role::Unchanged if x.shape.len() == 1 && x.int().is_ok() => Ok(x.clone()),
            _ => unknown.clone(),
        };
        let values = subgraph.inputs.iter().copied().zip(operands.iter().zip(roles).map(value));
        Self { subgraph, values: values.collect() }
    }

    /// The numbers of a short tensor, if they follow from the turn alone.
    pub fn sizes(
        &mut self,
        walker: &mut Walker<'m>,
        tensor: Option<usize>,
    ) -> Option<Vec<Integer>> {
        let b = walker.counters.clone();
        let x = walker.run(&b, self.subgraph, &mut self.values, &[tensor?]).pop()?.ok()?;
        Some(x.sizes().ok().filter(|sizes| sizes.len() <= RANK)?.to_vec())
    }

    /// Whether a tensor is `first`, followed by any number of `others`.
    fn is(
        &mut self,
        walker: &mut Walker<'m>,
        tensor: Option<usize>,
        first: Integer,
        others: i64,
    ) -> bool {
        let sizes = self.sizes(walker, tensor).unwrap_or_default();
        sizes.first() == Some(&first) && sizes[1..].iter().all(|&size| size == others.into())
    }

    /// The turns for which a condition holds, if it only says that counters are below constants.
    pub fn steps(mut self, walker: &mut Walker<'m>, condition: usize) -> Option<usize> {
        let (mut pending, mut steps) = (vec![condition], i64::MAX);
        while let Some(tensor) = pending.pop() {
            walker.spend(1).ok()?;
            let operator = self.subgraph.producer(tensor)?;
            match (operator.code, &operator.inputs[..]) {
                (Code::Builtin("LOGICAL_AND"), &[left, right]) => pending.extend([left?, right?]),
                (Code::Builtin("LESS"), &[counter, bound]) => {
                    let counter = self.sizes(walker, counter)?;
                    let bound = self.sizes(walker, bound)?;
                    let ([counter], [bound]) = (&counter[..], &bound[..]) else { return None };
                    let (1, before) = counter.line() else { return None };
                    steps = steps.min(bound.fixed()?.checked_sub(before)?.checked_sub(1)?);
                }
                _ => return None,
            }
        }
        steps.try_into().ok()
    }

    /// The tensor of which `operator` takes the present turn's row.
    pub fn gathered(&mut self, walker: &mut Walker<'m>, operator: &Operator) -> Option<usize> {
        let (Code::Builtin("GATHER"), &[sequence, index], [_]) =
            (operator.code, &operator.inputs[..], &operator.outputs[..])
        else {
            return None;
        };
        let options = Options::of(operator, GATHER).ok()?;
        let is_row = (options.int(0), options.int(1)) == (Ok(0), Ok(0))
            && self.sizes(walker, index)? == [Self::TURN]
            && self.values[&index?].as_ref().is_ok_and(|index| index.shape.rank() == 0);
        sequence.filter(|_| is_row)
    }

    /// The role of the operand at this position, if the body only writes one row or item of it.
    pub fn written(&mut self, walker: &mut Walker<'m>, position: usize) -> Option<Role> {
        let (body, whole) = (self.subgraph, Some(self.subgraph.inputs[position]));
        let operator = body.producer(before_cast(body, body.outputs[position]))?;
        match (operator.code, &operator.inputs[..]) {
            (Code::Builtin("DYNAMIC_UPDATE_SLICE"), &[old, row, start]) => row
                .filter(|_| old == whole && self.is(walker, start, Self::TURN, 0))
                .map(Role::Rows),
            (Code::Custom("FlexTensorListSetItem"), &[old, index, Some(item)]) if old == whole => {
                match self.sizes(walker, index)?[..] {
                    [index] if index == Self::TURN => Some(Role::Items(item)),
                    [index] if index == 0.into() => {
                        walker.spend(body.outputs.len()).ok()?;
                        body.outputs.iter().position(|&next| next == item).map(Role::Latest)
                    }
                    _ => None,
                }
            }
            (Code::Builtin("CONCATENATION"), &[before, row, after]) => {
                let mut is_slice = |part: Option<usize>, first: Integer, count: Integer| {
                    let slice = part.and_then(|part| body.producer(part));
                    matches!(
                        slice.map(|slice| (slice.code, &slice.inputs[..])),
                        Some((Code::Builtin("SLICE"), &[old, start, sizes]))
                            if old == whole && self.is(walker, start, first, 0) && self.is(walker, sizes, count, -1)
                    )
                };
                let options = Options::of(operator, CONCATENATION).ok()?;
                let is_row = (options.int(0), options.choice(1)) == (Ok(0), Ok(0))
                    && is_slice(before, 0.into(), Self::TURN)
                    && is_slice(after, Integer::linear(1, 0), (-1).into());
                row.filter(|_| is_row).map(Role::Rows)
            }
            _ => None,
        }
    }
}

/// Looks through a cast to the same type, with which older converters only forget a shape.
fn before_cast(subgraph: &Subgraph, tensor: usize) -> usize {
    match subgraph.producer(tensor).map(|operator| (operator.code, &operator.inputs[..])) {
        Some((Code::Builtin("CAST"), &[Some(source)]))
            if subgraph.tensors[source].kind == subgraph.tensors[tensor].kind =>
        {
            source
        }
        _ => tensor,
    }
}
