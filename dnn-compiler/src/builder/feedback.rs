//! State that a model over a [window](super::window) hands from one window to the next.
//!
//! A stream hands it on at every step instead. That gives the same numbers only if it is a
//! recurrent layer's state: the layer starts from it, nothing else reads it, and what the layer
//! ends with goes back to the same place.

use std::collections::hash_map::Entry;
use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;

use super::fault::{Fault, Outcome, Result, Severity};
use super::nodes::TensorBuilder;
use super::shape::Shape;
use super::tensor::Tensor;
use super::value_info::Dependence;
use crate::error::Refusal;
use crate::graph::{Op, Value, interleave};

/// A state of a recurrent layer that the model itself feeds back.
pub struct Resumed {
    before: Value,
    after: Value,
    subject: Rc<str>,
}

/// A node, and a position among its numbers.
type Origin = (Value, usize);

impl TensorBuilder {
    /// What a layer finds at each step, if its `first` state is fed back.
    pub(super) fn resume(&self, first: &Tensor) -> Result<Tensor> {
        Ok(self.copy(first, Dependence::Inputs)?.0)
    }

    /// Notes that a step takes such a state from `before` to `after`.
    pub(super) fn hand_back(&self, before: &Tensor, after: &Tensor) -> Result<()> {
        let (before, after) = (self.value(before)?, self.value(after)?);
        let subject = Rc::clone(&self.subject.borrow());
        self.resumed.borrow_mut().push(Resumed { before, after, subject });
        Ok(())
    }

    /// Once all states are updated: refuses a layer that does not find what it left.
    pub fn confirm_feedback(&self) -> Outcome<()> {
        self.resumed.borrow().iter().try_for_each(|state| {
            let reason = match self.returns_unchanged(state) {
                Ok(true) => return Ok(()),
                Ok(false) => once_a_window("its last state does not come back unchanged"),
                Err(reason) => reason,
            };
            Err(Fault::new(&state.subject, reason, Severity::Usage))
        })
    }

    fn returns_unchanged(&self, state: &Resumed) -> Result<bool> {
        let (graph, updates) = (&self.network.borrow().graph, self.updates.borrow());
        let (found, left) = (self.origins(state.before)?, self.origins(state.after)?);
        let mut updated = HashMap::new();
        for ((source, position), left) in found.into_iter().zip(left) {
            let Op::State { index, .. } = graph[source].op else { return Ok(false) };
            if let Entry::Vacant(entry) = updated.entry(index) {
                entry.insert(self.origins(updates[index])?);
            }
            if updated[&index][position] != left {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Where each number of `x` was computed, before views and joins moved it.
    fn origins(&self, x: Value) -> Result<Vec<Origin>> {
        let graph = &self.network.borrow().graph;
        let (mut pending, mut passed) = (BTreeSet::from([x]), Vec::new());
        while let Some(value) = pending.pop_last() {
            if matches!(graph[value].op, Op::View(..) | Op::Concat { .. }) {
                pending.extend(graph[value].op.operands());
            }
            passed.push(value);
        }
        let mut known: HashMap<Value, Vec<Origin>> = HashMap::new();
        for value in passed.into_iter().rev() {
            let (op, len) = (&graph[value].op, graph[value].len);
            self.reserve(&Shape::of([len]))?;
            let origins = if let Op::View(view, source) = op {
                view.apply(&known[source])
            } else if let Op::Concat { rows, parts } = op {
                interleave(&Vec::from_iter(parts.iter().map(|part| &known[part][..])), *rows)
            } else {
                (0..len).map(|position| (value, position)).collect()
            };
            known.insert(value, origins);
        }
        Ok(known.remove(&x).unwrap_or_default())
    }
}

pub(super) fn reads_state() -> Refusal {
    once_a_window("it uses `state` for more than a recurrent layer's first state")
}

fn once_a_window(cause: &str) -> Refusal {
    Refusal::new(
        cause,
        "with `time`, each pair in `state` must be a recurrent layer's first and last state; \
         without `time`, each step is one call of the model, and may carry anything",
    )
}
