//! Forward mode: what a small change in the inputs does to each value.

use super::rows::Direction;
use super::tape::{Along, Tape, unbiased};
use crate::graph::{Node, Op, Reduction, Value};

impl Tape<'_> {
    /// The tangent of each output, given those of the inputs. An absent one is zero.
    pub fn push_forward(&mut self, inputs: &[Option<Value>]) -> Vec<Option<Value>> {
        let mut tangents: Vec<Option<Value>> = Vec::new();
        for value in self.values() {
            let tangent = match *self.op(value) {
                Op::Input(position) => inputs[position],
                _ => self.varies(value).then(|| self.tangent(value, &tangents)).flatten(),
            };
            tangents.push(tangent);
        }
        self.graph.outputs.iter().map(|output| tangents[output.0]).collect()
    }

    fn tangent(&mut self, y: Value, tangents: &[Option<Value>]) -> Option<Value> {
        let (Node { op, len }, of) = (self.graph[y].clone(), |x: Value| tangents[x.0]);
        let mut sum = None;
        Some(match op {
            Op::Dense(layer, x) => self.push(Op::Dense(unbiased(layer), of(x)?), len),
            Op::Stencil(stencil, x) => self.stencil_tangent(stencil, [x, y], of(x)?),
            Op::MatMul(product, a, b) => {
                for (a, b) in [of(a).zip(Some(b)), Some(a).zip(of(b))].into_iter().flatten() {
                    let term = self.push(Op::MatMul(product, a, b), len);
                    self.accumulate(&mut sum, term);
                }
                sum?
            }
            Op::Unary(..) | Op::Binary(..) | Op::Select(..) => {
                for (position, x) in op.operands().into_iter().enumerate() {
                    if let Some(term) =
                        of(x).and_then(|change| self.through_elementwise(y, position, change))
                    {
                        self.accumulate(&mut sum, term);
                    }
                }
                sum?
            }
            Op::Rowwise { function, width, x } => {
                self.through_rows((function, width), [x, y], Direction::Forward, of(x)?)
            }
            Op::Reduce { reduction, length, inner, x } => {
                let along = Along { length, inner };
                let terms = self.through_reduction(reduction, along, [x, y], of(x)?);
                self.reduce(Reduction::Sum, along, terms)
            }
            Op::Lookup { width, table, indices } => {
                self.push(Op::Lookup { width, table: of(table)?, indices }, len)
            }
            Op::Scan(scan, operands) => {
                self.scan_tangent(y, &scan, &Vec::from_iter(operands.into_iter().map(of)))
            }
            Op::View(..) | Op::Concat { .. } | Op::Gate(..) | Op::Yielded(..) => {
                let op = op.map_operands(|x| self.or_zeros(of(x), self.len(x)));
                self.push(op, len)
            }
            Op::Input(_) | Op::Parameter(_) | Op::State { .. } | Op::History { .. } => return None,
            Op::Transposed(..) | Op::Scatter { .. } => unreachable!("only derivatives have these"),
            Op::Quantized(..) => unreachable!("a quantized network is not differentiated"),
        })
    }
}
