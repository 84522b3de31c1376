//! `WHILE`, as the converter writes a loop over the steps of a sequence.
//!
//! Some of its operands count the turns, and the condition compares those with constants. The body
//! gathers each turn's row by a counter, and rebuilds a whole tensor or list to write one row of it.

mod counting;

use std::collections::HashMap;

use self::counting::Counting;
use super::naming;
use super::node::{Node, OptionsType};
use super::schema::Subgraph;
use super::walk::{Values, Walker};
use crate::builder::fault::{Fault, Outcome, Result, Severity, invalid, mixes_rows, unsupported};
use crate::builder::integer::Integer;
use crate::builder::tensor::Tensor;
use crate::builder::{Scanned, TensorBuilder};
use crate::error::Refusal;

const WHILE: OptionsType = OptionsType { tag: 93, fields: 2 };

/// What a loop does with one of its operands.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Unchanged,
    /// It starts at this number, and grows by one.
    Counter(i64),
    /// Each turn writes this tensor of the body to its own row.
    Rows(usize),
    /// The same for a list, whose items lack the first axis.
    Items(usize),
    /// A list of one item, to which each turn writes the state at this position among the operands.
    Latest(usize),
    State,
}

struct Loop<'m> {
    body: &'m Subgraph<'m>,
    steps: usize,
    operands: Vec<Tensor>,
    /// One for each operand.
    roles: Vec<Role>,
    /// The tensors of the body that are a turn's row, each with the operand that it is taken from.
    rows: Vec<(usize, Tensor)>,
    /// What the body finds in place of a counter, or of the rows that it has written.
    unknown: Outcome<Tensor>,
}

impl<'m> Walker<'m> {
    /// The inner error is that of an operator in the body.
    pub(super) fn repeat(
        &mut self,
        b: &TensorBuilder,
        node: &Node<'m>,
        subject: &str,
    ) -> Result<Outcome<Vec<Tensor>>> {
        let (plan, start) = (Loop::of(self, node, subject)?, b.begin_layer());
        let (rows, sequences): (Vec<_>, Vec<_>) = plan.rows.iter().cloned().unzip();
        let (states, first): (Vec<_>, Vec<_>) = plan.states(b)?.into_iter().unzip();
        let mut fault = None;
        let scanned = b.scan(plan.steps, &first, &sequences, |before, entries| {
            let mut values = plan.constants();
            let inputs = states.iter().map(|&at| plan.body.inputs[at]).zip(before);
            values.extend(
                inputs.chain(rows.iter().copied().zip(entries)).map(|(at, x)| (at, Ok(x.clone()))),
            );
            let wanted = Vec::from_iter(
                states.iter().map(|&at| plan.body.outputs[at]).chain(plan.written()),
            );
            let results = self
                .run(b, plan.body, &mut values, &wanted)
                .into_iter()
                .collect::<Outcome<Vec<_>>>();
            let mut next = results.map_err(|own| fault.insert(own).refusal.clone())?;
            let written = next.split_off(before.len());
            before.iter().zip(&next).try_for_each(|(before, next)| confirm_state(before, next))?;
            Ok((next, written))
        });
        if let Some(fault) = fault {
            return Ok(Err(fault));
        }
        let results = plan.results(b, scanned?)?;
        let made = results.iter().zip(&plan.roles).filter(|(_, role)| **role != Role::Unchanged);
        let made = Vec::from_iter(made.map(|(x, _)| x.clone()));
        naming::note_loop(b, start, node, (plan.body, plan.steps), &made);
        Ok(Ok(results))
    }
}

impl<'m> Loop<'m> {
    fn of(walker: &mut Walker<'m>, node: &Node<'m>, subject: &str) -> Result<Self> {
        let (options, operands) = (node.options(WHILE)?, node.all()?);
        let condition = walker.subgraph(options.int(0)?, operands.len())?;
        let body = walker.subgraph(options.int(1)?, operands.len())?;
        if condition.outputs.len() != 1 || body.outputs.len() != operands.len() {
            return Err(invalid("its subgraphs have the wrong numbers of outputs"));
        }
        let reason =
            unsupported("it computes with a counter, or with the rows that it has written");
        let unknown = Err(Fault::new(subject, reason, Severity::Usage));

        let role = |(at, x): (usize, &Tensor)| match x.shape.len() {
            _ if body.inputs[at] == body.outputs[at] => Role::Unchanged,
            1 => x.int().map_or(Role::State, Role::Counter),
            _ => Role::State,
        };
        let mut roles: Vec<Role> = operands.iter().enumerate().map(role).collect();
        let steps = Counting::new(condition, &operands, &roles, &unknown)
            .steps(walker, condition.outputs[0]);
        let steps = steps.ok_or_else(uncounted)?;
        let mut counting = Counting::new(body, &operands, &roles, &unknown);
        let mut unchanged = HashMap::new();
        for (at, role) in roles.iter_mut().enumerate() {
            match *role {
                Role::Counter(first) => {
                    let next = counting.sizes(walker, Some(body.outputs[at]));
                    next.filter(|next| next[..] == [Integer::linear(1, first)])
                        .ok_or_else(uncounted)?;
                }
                Role::State => *role = counting.written(walker, at).unwrap_or(*role),
                Role::Unchanged => _ = unchanged.insert(body.inputs[at], &operands[at]),
                Role::Rows(_) | Role::Items(_) | Role::Latest(_) => {}
            }
        }
        let rows = body.operators.iter().filter_map(|operator| {
            let &sequence = unchanged.get(&counting.gathered(walker, operator)?)?;
            Some((operator.outputs[0], sequence.clone()))
        });
        let rows = rows.collect();
        Ok(Self { body, steps, operands, roles, rows, unknown })
    }

    /// The position of each state among the operands, and one example's share of its first value.
    fn states(&self, b: &TensorBuilder) -> Result<Vec<(usize, Tensor)>> {
        let state = |at: usize| {
            let x = &self.operands[at];
            if x.kind.is_whole() {
                return Err(unsupported("it keeps integers from one step to the next"));
            }
            let mut long_axes = (0..x.shape.rank()).filter(|&axis| x.shape.dims[axis] > 1);
            let share = long_axes.find_map(|axis| b.one_of_equal_rows(x, axis, 1));
            Ok((at, share.unwrap_or_else(|| x.clone())))
        };
        self.state_positions().map(state).collect()
    }

    fn state_positions(&self) -> impl Iterator<Item = usize> {
        (0..self.roles.len()).filter(|&at| self.roles[at] == Role::State)
    }

    /// The body's inputs, as far as they are the same at each turn.
    fn constants(&self) -> Values {
        let value = |(x, role): (&Tensor, &Role)| match role {
            Role::Unchanged => Ok(x.clone()),
            _ => self.unknown.clone(),
        };
        self.body
            .inputs
            .iter()
            .copied()
            .zip(self.operands.iter().zip(&self.roles).map(value))
            .collect()
    }

    /// The tensors of the body that become rows of a result.
    fn written(&self) -> impl Iterator<Item = usize> {
        self.roles.iter().filter_map(|role| match *role {
            Role::Rows(row) | Role::Items(row) => Some(row),
            _ => None,
        })
    }

    /// Each operand after the last turn.
    fn results(
        &self,
        b: &TensorBuilder,
        Scanned { last, sequences }: Scanned,
    ) -> Result<Vec<Tensor>> {
        let last: HashMap<usize, Tensor> = self.state_positions().zip(last).collect();
        let mut sequences = sequences.into_iter();
        let has_rows = |x: &Tensor, count| x.shape.dims.first() == Some(&count);
        let result = |(at, x): (usize, &Tensor)| match self.roles[at] {
            Role::Unchanged => Some(x.clone()),
            Role::Counter(_) => {
                b.add(x, &Tensor::integer(self.steps as i64).with_kind(x.kind)).ok()
            }
            Role::State => last.get(&at).cloned(),
            Role::Latest(state) => {
                let item = last.get(&state).filter(|_| has_rows(x, 1))?;
                Some(item.with_shape(item.shape.with_ones(0, 1)))
            }
            Role::Items(_) => sequences.next().filter(|_| has_rows(x, self.steps)),
            Role::Rows(_) => {
                // Each row has the operand's first axis too, with the size 1.
                let rows = sequences.next().filter(|rows| rows.shape.batch != Some(1))?;
                b.squeeze(&rows, &[1]).ok().filter(|_| has_rows(x, self.steps))
            }
        };
        let results = self.operands.iter().enumerate().map(result).collect::<Option<_>>();
        results.ok_or_else(|| unsupported("it does not write one row at each step"))
    }
}

fn confirm_state(before: &Tensor, next: &Tensor) -> Result<()> {
    if before.shape.dims != next.shape.dims || next.kind.is_whole() {
        return Err(unsupported("a state changes its shape from one step to the next"));
    }
    if before.shape == next.shape { Ok(()) } else { Err(mixes_rows()) }
}

fn uncounted() -> Refusal {
    Refusal::new(
        "its number of steps does not follow from the model's shapes",
        "convert the model with a fixed number of steps, or convert one step and use `state`",
    )
}
