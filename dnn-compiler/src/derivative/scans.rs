//! The derivatives of loops. The loop itself keeps what each step's derivative needs, and a second
//! loop reads those rows.

use super::tape::Tape;
use crate::graph::{Graph, Op, Scan, Value};

/// A linear loop before it is cut from the tape of a body. Each operand has its seed there.
#[derive(Default)]
struct Linear {
    states: Vec<(Value, Value)>,
    sequences: Vec<(Value, Value)>,
    /// Those that every step reads.
    others: Vec<(Value, Value)>,
    outputs: Vec<Value>,
}

impl Linear {
    /// Gives the primal body, whose further outputs are rows that the linear one reads after its own
    /// sequences, and that linear body.
    fn bodies(&self, tape: &mut Tape) -> [Graph; 2] {
        let (first, mut saved) = (self.states.len() + self.sequences.len(), Vec::new());
        // How many rows come between is not yet known, so the others count down from the end.
        let seeds = self.states.iter().chain(&self.sequences).zip(0..);
        let others = self.others.iter().zip((0..usize::MAX).rev());
        let seeds: Vec<_> =
            seeds.chain(others).map(|(&(_, seed), position)| (position, seed)).collect();
        let mut linear = tape.linear_part(&seeds, &self.outputs, |value, _| {
            saved.push(value);
            Op::Input(first + saved.len() - 1)
        });
        for node in &mut linear.nodes {
            if let Op::Input(position) = &mut node.op
                && *position >= first + saved.len()
            {
                *position = first + saved.len() + (usize::MAX - 1 - *position);
            }
        }
        [tape.primal_part(saved), linear]
    }
}

impl Tape<'_> {
    /// A loop whose result has the tangent of each part of `value`, which is this `scan`.
    pub fn scan_tangent(&mut self, value: Value, scan: &Scan, tangents: &[Option<Value>]) -> Value {
        let (mut linear, mut tangents) = (Linear::default(), tangents.to_vec());
        for (tangent, part) in tangents.iter_mut().zip(scan.parts()).take(scan.states) {
            *tangent = Some(self.or_zeros(*tangent, part.len()));
        }
        let varies: Vec<bool> = tangents.iter().map(Option::is_some).collect();
        let body = &mut Tape::new(&scan.body, self.parameters, &varies);
        let mut seeds = vec![None; tangents.len()];
        for (position, tangent) in tangents.into_iter().enumerate() {
            let Some(tangent) = tangent else { continue };
            let seed = *seeds[position]
                .insert(body.seed(self.graph[tangent].len / scan.rows_of(position)));
            match position {
                _ if position < scan.states => &mut linear.states,
                _ if position < scan.states + scan.sequences => &mut linear.sequences,
                _ => &mut linear.others,
            }
            .push((tangent, seed));
        }
        let outputs = body.push_forward(&seeds).into_iter().zip(&scan.body.outputs);
        linear.outputs =
            outputs.map(|(tangent, &output)| body.or_zeros(tangent, body.len(output))).collect();
        let bodies = linear.bodies(body);
        self.linear_loop(value, &linear, bodies, scan.is_backward)
    }

    /// The gradient by each operand of `value`, which is this `scan`, given those by its parts.
    pub fn scan_gradients(
        &mut self,
        value: Value,
        scan: &Scan,
        operands: &[Value],
        parts: &[Option<Value>],
    ) -> Vec<Option<Value>> {
        let varies: Vec<bool> = operands
            .iter()
            .zip(0..)
            .map(|(&x, position)| position < scan.states || self.varies(x))
            .collect();
        // The gradient by what every step reads is a further state, which adds up theirs.
        let is_carried =
            |position: usize| !(scan.states..scan.states + scan.sequences).contains(&position);
        let (carried, rows): (Vec<usize>, Vec<usize>) =
            (0..operands.len()).filter(|&at| varies[at]).partition(|&at| is_carried(at));
        let last = |&position: &usize| parts[..scan.states].get(position).copied().flatten();
        let firsts: Vec<Value> =
            carried.iter().map(|at| self.or_zeros(last(at), self.len(operands[*at]))).collect();

        let mut linear = Linear::default();
        let body = &mut Tape::new(&scan.body, self.parameters, &varies);
        linear.states =
            firsts.iter().map(|&first| (first, body.seed(self.graph[first].len))).collect();
        let next = scan.body.outputs[..scan.states].iter().zip(&linear.states);
        let mut weights: Vec<(Value, Value)> =
            next.map(|(&output, &(_, seed))| (output, seed)).collect();
        for (&output, part) in scan.body.outputs.iter().zip(parts).skip(scan.states) {
            let Some(gradient) = *part else { continue };
            let seed = body.seed(body.len(output));
            linear.sequences.push((gradient, seed));
            weights.push((output, seed));
        }
        let mut gradients = body.pull_back(&weights);
        gradients.resize(operands.len(), None);
        for (&position, &(_, sum)) in carried.iter().zip(&linear.states).skip(scan.states) {
            body.accumulate(&mut gradients[position], sum);
        }
        let order = [carried, rows].concat();
        let len_of = |position: usize| self.graph[operands[position]].len / scan.rows_of(position);
        linear.outputs = order.iter().map(|&at| body.or_zeros(gradients[at], len_of(at))).collect();

        let bodies = linear.bodies(body);
        let all = self.linear_loop(value, &linear, bodies, !scan.is_backward);
        let mut gradients = vec![None; operands.len()];
        for (position, part) in order.into_iter().zip(self.parts(all)) {
            gradients[position] = Some(part);
        }
        gradients
    }

    /// Gives the loop that is `value` its primal body, and adds the linear loop.
    fn linear_loop(
        &mut self,
        value: Value,
        linear: &Linear,
        [primal, body]: [Graph; 2],
        is_backward: bool,
    ) -> Value {
        let node = &mut self.graph.nodes[value.0];
        let Op::Scan(scan, _) = &mut node.op else { unreachable!("{value} is a loop") };
        let own_parts = std::mem::replace(&mut scan.body, primal.into()).outputs.len();
        let steps = scan.steps;
        node.len = scan.result_len();

        let saved = self.parts(value).split_off(own_parts);
        let (states, sequences) = (linear.states.len(), linear.sequences.len() + saved.len());
        let values = |pairs: &[(Value, Value)]| pairs.iter().map(|pair| pair.0).collect();
        let operands =
            [values(&linear.states), values(&linear.sequences), saved, values(&linear.others)]
                .concat();
        let scan = Scan { steps, is_backward, states, sequences, body: body.into() };
        let len = scan.result_len();
        self.push(Op::Scan(scan, operands), len)
    }

    /// Each part of a loop's result.
    fn parts(&mut self, value: Value) -> Vec<Value> {
        let Op::Scan(scan, _) = self.op(value) else { unreachable!("{value} is a loop") };
        scan.parts()
            .into_iter()
            .map(|part| self.push(Op::Yielded(part.clone(), value), part.len()))
            .collect()
    }
}
