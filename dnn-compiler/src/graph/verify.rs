//! Checks that a graph is well formed. Tests run this after every pass.

use super::function::Reduction;
use super::network::Network;
use super::op::{Graph, Layer, Node, Op, Product, Value};
use super::parameter::{ParameterId, Parameters};
use super::stencil::{Filter, Stencil};
use crate::limits;

impl Network {
    /// Names the first node that does not fit its operands, and prints the graph.
    pub fn verify(&self) -> Result<(), String> {
        let has_input = matches!(self.graph.nodes.first(), Some(Node { op: Op::Input(0), .. }));
        let fault = match has_input {
            true => self.graph.first_fault(&self.parameters, &[self.inputs()]),
            false => Some("it does not start with its input".to_owned()),
        };
        fault.map_or(Ok(()), |fault| Err(format!("{fault}\n{}", self.graph)))
    }

    /// Passes the network on, and in tests checks first what this `pass` has made of it.
    #[track_caller]
    pub fn verified(self, pass: &str) -> Self {
        if cfg!(any(test, feature = "testing"))
            && let Err(fault) = self.verify()
        {
            panic!("after {pass}, {fault}");
        }
        self
    }
}

impl Graph {
    fn first_fault(&self, parameters: &Parameters, inputs: &[usize]) -> Option<String> {
        if self.outputs.is_empty() || self.outputs.iter().any(|value| value.0 >= self.nodes.len()) {
            return Some("an output is missing".to_owned());
        }
        self.iter().find_map(|(value, node)| {
            if node.op.operands().iter().any(|&operand| operand >= value) {
                return Some(format!("{value} reads a later node"));
            }
            let fits = node.len > 0 && self.fits(node, parameters, inputs);
            (!fits).then(|| format!("{value} does not fit its operands"))
        })
    }

    fn fits(&self, node: &Node, parameters: &Parameters, inputs: &[usize]) -> bool {
        let (len, of) = (node.len, |value: Value| self[value].len);
        let has = |id: ParameterId, count: usize| {
            parameters.get(id).is_some() && parameters.visible(id).is_none_or(|n| n.len() == count)
        };
        let has_layer = |Layer { inputs, outputs, weights, bias, .. }| {
            has(weights, inputs.saturating_mul(outputs))
                && bias.is_none_or(|bias| has(bias, outputs))
        };
        // The stand-in for a multiple of a constant width is no multiple of that width's.
        let is_stand_in = |len: usize| len > limits::WIDTH;
        let fits_stencil = |stencil: &Stencil, x: Value| {
            let Stencil { filter, channels, .. } = *stencil;
            of(x) == stencil.input_len()
                && stencil.result_len() == len
                && filter.layer().is_none_or(|own| own.inputs == stencil.terms() && has_layer(own))
                && (matches!(filter, Filter::Full(_)) || stencil.outputs() == channels)
        };
        match node.op {
            Op::Input(position) => inputs.get(position) == Some(&len),
            Op::Parameter(id) => has(id, len),
            Op::Dense(layer @ Layer { inputs, outputs, .. }, x) => {
                of(x).is_multiple_of(inputs) && of(x) / inputs * outputs == len && has_layer(layer)
            }
            Op::Transposed(layer @ Layer { inputs, outputs, .. }, x) => {
                of(x).is_multiple_of(outputs) && of(x) / outputs * inputs == len && has_layer(layer)
            }
            Op::Stencil(ref stencil, x) => fits_stencil(stencil, x),
            Op::Quantized(ref op, ref operands) => match op.stencil() {
                Some(stencil) => fits_stencil(stencil, operands[0]),
                None => operands.iter().all(|&operand| of(operand) == len),
            },
            Op::MatMul(Product { stacks, rows, depth, columns }, a, b) => {
                [of(a), of(b), len]
                    == [rows * depth, depth * columns, rows * columns].map(|n| stacks * n)
            }
            Op::Unary(..) | Op::Binary(..) | Op::Select(..) => {
                node.op.operands().into_iter().all(|operand| of(operand) == len)
            }
            Op::Rowwise { width, x, .. } => of(x) == len && len.is_multiple_of(width),
            Op::Reduce { reduction, length, inner, x } => {
                of(x) == len * length
                    && len.is_multiple_of(inner)
                    && (reduction != Reduction::ArgMax || inner == 1)
            }
            Op::View(ref view, x) => {
                view.len() == len && view.bounds().is_some_and(|(_, last)| last < of(x))
            }
            Op::Scatter { ref view, len: own, x } => {
                own == len
                    && view.len() == of(x)
                    && view.bounds().is_some_and(|(_, last)| last < len)
            }
            Op::Concat { rows, ref parts } => {
                parts.iter().all(|&part| of(part).is_multiple_of(rows))
                    && parts.iter().map(|&part| of(part)).sum::<usize>() == len
            }
            Op::Lookup { width, table, indices } => {
                of(table).is_multiple_of(width) && of(indices) * width == len
            }
            Op::Gate(gate, layout, x) => {
                gate < layout.gates
                    && len.is_multiple_of(layout.cells)
                    && (is_stand_in(len) || of(x) == len / layout.cells * layout.sums())
            }
            Op::State { index, rest } => {
                self.updates().get(index).is_some_and(|&update| of(update) == len)
                    && rest.is_none_or(|rest| has(rest, len))
            }
            Op::History { taps, rest, x } => {
                (is_stand_in(len) || of(x) * taps.count == len)
                    && rest.is_none_or(|rest| has(rest, of(x)))
            }
            Op::Scan(ref scan, ref operands) => {
                let (body, rows) = (&*scan.body, |position| scan.rows_of(position));
                let lens = || operands.iter().map(|&operand| of(operand)).zip(0..);
                let inputs: Vec<usize> = lens().map(|(len, at)| len / rows(at)).collect();
                let next = body.outputs.iter().take(scan.states).map(|&next| body[next].len);
                lens().all(|(len, at)| len.is_multiple_of(rows(at)))
                    && body.first_fault(parameters, &inputs).is_none()
                    && next.eq(inputs.iter().copied().take(scan.states))
                    && scan.result_len() == len
            }
            Op::Yielded(ref part, x) => part.len() == len && part.end <= of(x),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::graph::{Binary, Unary, View};

    fn with(op: Op, len: usize) -> Result<(), String> {
        let mut network = Network::new(6);
        network.graph.outputs = vec![network.graph.push(op, len)];
        network.verify()
    }

    #[test]
    fn a_fault_is_named_above_the_printed_graph() {
        let x = Graph::INPUT;
        assert_eq!(with(Op::View(View::strided(1, &[2, 2], &[1, 3]), x), 4), Ok(()));
        let expected = "%1 does not fit its operands
%0: 6 = input(0)
%1: 4 = view(from 2, 2 by 1, 2 by 3) %0
return %1";
        assert_eq!(with(Op::View(View::strided(2, &[2, 2], &[1, 3]), x), 4).unwrap_err(), expected);
    }

    #[test]
    fn operations_must_fit_their_operands() {
        let x = Graph::INPUT;
        let reduce = |reduction| Op::Reduce { reduction, length: 2, inner: 3, x };
        assert_eq!(with(reduce(Reduction::Sum), 3), Ok(()));
        for (op, len) in [
            (reduce(Reduction::Sum), 2),
            (reduce(Reduction::ArgMax), 3),
            (Op::Unary(Unary::Tanh, x), 5),
            (Op::Binary(Binary::Add, x, Value(1)), 6),
            (Op::Parameter(ParameterId(0)), 6),
            (Op::Concat { rows: 4, parts: vec![x, x] }, 12),
            (Op::Lookup { width: 4, table: x, indices: x }, 24),
        ] {
            assert!(with(op.clone(), len).is_err(), "{op}");
        }
    }
}
