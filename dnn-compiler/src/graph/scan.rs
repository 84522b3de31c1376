//! A loop with a body: a recurrent layer over a sequence, a running sum, a file's own loop.

use std::ops::Range;
use std::rc::Rc;

use super::op::{Graph, Node, Op};
use super::parameter::Parameters;

/// Its operands are the first value of each state, then sequences with a row for each step, then
/// values that every step reads. Its result is each last state, and then sequences of its own.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Scan {
    pub steps: usize,
    /// Whether it starts from the last rows. What a step gives is still kept beside its own rows.
    pub is_backward: bool,
    pub states: usize,
    pub sequences: usize,
    /// One step. It has an input for each operand and an output for each part of the result.
    /// No layer in it shares its weights with one outside it.
    pub body: Rc<Graph>,
}

impl Scan {
    /// Where each part of the result is.
    pub fn parts(&self) -> Vec<Range<usize>> {
        let mut end = 0;
        let part = |(position, &output)| {
            let (start, rows) = (end, if position < self.states { 1 } else { self.steps });
            end += rows * self.body[output].len;
            start..end
        };
        self.body.outputs.iter().enumerate().map(part).collect()
    }

    /// The position of the part that is at `range`.
    pub fn part(&self, range: &Range<usize>) -> Option<usize> {
        self.parts().iter().position(|part| part == range)
    }

    pub fn result_len(&self) -> usize {
        self.parts().last().map_or(0, |part| part.end)
    }

    /// How often the body of its busiest loop runs, which may be one inside it.
    pub fn turns(&self) -> usize {
        let of_inner =
            |node: &Node| if let Op::Scan(inner, _) = &node.op { inner.turns() } else { 1 };
        self.steps.saturating_mul(self.body.nodes.iter().map(of_inner).max().unwrap_or(1))
    }

    /// The rows of the operand at this position.
    pub fn rows_of(&self, operand: usize) -> usize {
        let is_sequence = (self.states..self.states + self.sequences).contains(&operand);
        if is_sequence { self.steps } else { 1 }
    }

    /// The state whose last value is also the last that the steps write to this part.
    pub fn state_that_ends(&self, part: usize) -> Option<usize> {
        let (body, next) = (&*self.body, &self.body.outputs[..self.states]);
        let row = body.outputs[part];
        let of_inner_loop = || {
            let Op::Yielded(range, inner) = &body[row].op else { return None };
            let Op::Scan(scan, _) = &body[*inner].op else { return None };
            let state = scan.state_that_ends(scan.part(range)?)?;
            let last = Op::Yielded(scan.parts().swap_remove(state), *inner);
            let is_alike = scan.is_backward == self.is_backward;
            next.iter().position(|&value| is_alike && body[value].op == last)
        };
        next.iter().position(|&value| value == row).or_else(of_inner_loop)
    }

    pub(super) fn evaluate(
        &self,
        parameters: &Parameters,
        operands: &[&[f64]],
    ) -> Option<Vec<f64>> {
        let parts = self.parts();
        let mut result = operands[..self.states].concat();
        result.resize(self.result_len(), 0.0);
        for turn in 0..self.steps {
            let step = if self.is_backward { self.steps - 1 - turn } else { turn };
            let input = |(position, &operand): (usize, &&'_ [f64])| {
                let width = operand.len() / self.rows_of(position);
                match position < self.states {
                    true => result[parts[position].clone()].to_vec(),
                    false => operand[step % self.rows_of(position) * width..][..width].to_vec(),
                }
            };
            let inputs: Vec<Vec<f64>> = operands.iter().enumerate().map(input).collect();
            let inputs: Vec<&[f64]> = inputs.iter().map(Vec::as_slice).collect();
            let outputs = self.body.evaluate(parameters, &inputs, |_, _| None)?;
            for (position, output) in outputs.iter().enumerate() {
                let row = if position < self.states { 0 } else { step };
                let start = parts[position].start + row * output.len();
                result[start..start + output.len()].copy_from_slice(output);
            }
        }
        Some(result)
    }
}
