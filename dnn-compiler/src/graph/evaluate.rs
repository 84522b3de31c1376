//! Runs a graph in `f64`, for folding constants and for `check`.

use super::int16;
use super::memory::Sequence;
use super::network::Network;
use super::op::{Graph, Layer, Node, Op, Product, Storage, Value};
use super::parameter::Parameters;
use super::stencil::{Filter, Stencil};
use crate::numbers;

impl Network {
    /// The result for one example, or `None` if it depends on numbers that the macro cannot see.
    pub fn evaluate(&self, input: &[f64]) -> Option<Vec<f64>> {
        Sequence::from_rest(self).step(input)
    }
}

impl Graph {
    /// The outputs. `recall` gives each node that needs the past, and sees the values before it.
    pub(crate) fn evaluate(
        &self,
        parameters: &Parameters,
        inputs: &[&[f64]],
        mut recall: impl FnMut(Value, &[Vec<f64>]) -> Option<Vec<f64>>,
    ) -> Option<Vec<Vec<f64>>> {
        let mut last_reader: Vec<Option<Value>> =
            self.iter().map(|(value, _)| Some(value)).collect();
        for (value, node) in self.iter() {
            node.op.operands().iter().for_each(|operand| last_reader[operand.0] = Some(value));
        }
        self.outputs.iter().for_each(|output| last_reader[output.0] = None);

        let mut values: Vec<Vec<f64>> = Vec::new();
        for (value, node) in self.iter() {
            values.push(if let Op::Input(position) = node.op {
                inputs[position].to_vec()
            } else if node.op.is_memory() {
                recall(value, &values)?
            } else {
                node.op.evaluate(parameters, &|operand| &values[operand.0])?
            });
            for operand in node.op.operands() {
                if last_reader[operand.0] == Some(value) {
                    values[operand.0] = Vec::new();
                }
            }
        }
        Some(self.outputs.iter().map(|output| values[output.0].clone()).collect())
    }

    /// About what evaluating it once costs, in multiplications.
    pub fn work(&self) -> usize {
        let of_node = |node: &Node| node.len.saturating_mul(32 + node.depth()).saturating_add(256);
        self.nodes.iter().map(of_node).fold(0, usize::saturating_add)
    }
}

impl Node {
    /// About how many multiplications each of its numbers costs the evaluator.
    pub fn depth(&self) -> usize {
        let of_stencil = |stencil: &Stencil| {
            stencil.terms() * if matches!(stencil.filter, Filter::Full(_)) { 1 } else { 32 }
        };
        match &self.op {
            Op::Dense(layer, _) => layer.inputs,
            Op::Transposed(layer, _) => layer.outputs,
            Op::Stencil(stencil, _) => of_stencil(stencil),
            Op::Quantized(op, _) => op.stencil().map_or(0, of_stencil),
            Op::MatMul(product, ..) => product.depth,
            Op::Reduce { length, .. } => 32 * length,
            Op::Scan(scan, _) => scan.body.work().saturating_mul(scan.steps) / (self.len + 1),
            Op::Input(_)
            | Op::Parameter(_)
            | Op::Unary(..)
            | Op::Binary(..)
            | Op::Select(..)
            | Op::Rowwise { .. }
            | Op::View(..)
            | Op::Scatter { .. }
            | Op::Concat { .. }
            | Op::Lookup { .. }
            | Op::Yielded(..)
            | Op::Gate(..)
            | Op::State { .. }
            | Op::History { .. } => 0,
        }
    }
}

impl Op {
    /// What this operation makes of its operands' numbers.
    ///
    /// A generic `of` would have users build all of this once for each caller.
    pub fn evaluate<'a>(
        &self,
        parameters: &Parameters,
        of: &dyn Fn(Value) -> &'a [f64],
    ) -> Option<Vec<f64>> {
        Some(match *self {
            Op::Input(_) | Op::State { .. } | Op::History { .. } => return None,
            Op::Parameter(id) => numbers::map(parameters.visible(id)?, |number| number as f64),
            Op::Dense(layer @ Layer { storage: Storage::I16, .. }, x) => {
                let stencil = Stencil::of_rows(layer, 1);
                int16::evaluate(&stencil, parameters, of(x))?
            }
            Op::Stencil(
                ref stencil @ Stencil {
                    filter: Filter::Full(Layer { storage: Storage::I16, .. }),
                    ..
                },
                x,
            ) => int16::evaluate(stencil, parameters, of(x))?,
            Op::Dense(layer, x) => layer.evaluate(parameters, of(x))?,
            Op::Quantized(ref op, ref operands) => {
                op.evaluate(parameters, &Vec::from_iter(operands.iter().map(|&x| of(x))))?
            }
            Op::Transposed(layer, x) => {
                let weights = numbers::map(parameters.visible(layer.weights)?, f64::from);
                let (depth, columns) = (layer.outputs, layer.inputs);
                Product { stacks: 1, rows: of(x).len() / depth, depth, columns }
                    .evaluate(of(x), &weights)
            }
            Op::Stencil(ref stencil, x) => stencil.evaluate(parameters, of(x))?,
            Op::MatMul(product, a, b) => product.evaluate(of(a), of(b)),
            Op::Unary(function, x) => numbers::map(of(x), |x| function.apply(x)),
            Op::Binary(function, a, b) => {
                of(a).iter().zip(of(b)).map(|(&a, &b)| function.apply(a, b)).collect()
            }
            Op::Select(condition, a, b) => {
                let choose = |(at, &holds): (usize, &f64)| of(if holds != 0.0 { a } else { b })[at];
                of(condition).iter().enumerate().map(choose).collect()
            }
            Op::Rowwise { function, width, x } => {
                of(x).chunks(width).flat_map(|row| function.apply(row)).collect()
            }
            Op::Reduce { reduction, length, inner, x } => {
                let column = |matrix: &[f64], column: usize| {
                    let numbers: Vec<f64> =
                        matrix[column..].iter().step_by(inner).copied().collect();
                    reduction.apply(&numbers)
                };
                let row = |matrix| (0..inner).map(move |at| column(matrix, at));
                of(x).chunks(length * inner).flat_map(row).collect()
            }
            Op::View(ref view, x) => view.apply(of(x)),
            Op::Scatter { ref view, len, x } => {
                let mut sums = vec![0.0; len];
                view.positions().into_iter().zip(of(x)).for_each(|(at, term)| sums[at] += term);
                sums
            }
            Op::Concat { rows, ref parts } => {
                interleave(&parts.iter().map(|&part| of(part)).collect::<Vec<_>>(), rows)
            }
            Op::Lookup { width, table, indices } => {
                let (table, missing) = (of(table), vec![f64::NAN; width]);
                let entries = (table.len() / width) as f64;
                let row = |&index: &f64| match index.trunc() {
                    index if !(-entries..entries).contains(&index) => &missing[..],
                    index => &table[index.rem_euclid(entries) as usize * width..][..width],
                };
                of(indices).iter().flat_map(row).copied().collect()
            }
            Op::Gate(gate, layout, x) => {
                let cells = |sums: &'a [f64]| {
                    (0..layout.cells).map(move |cell| sums[layout.position(gate, cell)])
                };
                of(x).chunks(layout.sums()).flat_map(cells).collect()
            }
            Op::Scan(ref scan, ref operands) => {
                scan.evaluate(parameters, &Vec::from_iter(operands.iter().map(|&x| of(x))))?
            }
            Op::Yielded(ref part, x) => of(x)[part.clone()].to_vec(),
        })
    }
}

/// Cuts each part into `rows` rows, and joins them row by row.
pub fn interleave<T: Copy>(parts: &[&[T]], rows: usize) -> Vec<T> {
    let mut joined = Vec::new();
    for row in 0..rows {
        for part in parts {
            let width = part.len() / rows;
            joined.extend_from_slice(&part[row * width..][..width]);
        }
    }
    joined
}

// Macros are built unoptimized, where an index is several times faster than an iterator.

impl Layer {
    pub(super) fn evaluate(&self, parameters: &Parameters, x: &[f64]) -> Option<Vec<f64>> {
        let mut y = Vec::new();
        for x in x.chunks(self.inputs) {
            for output in 0..self.outputs {
                y.push(self.output(parameters, output, x)?);
            }
        }
        Some(y)
    }

    /// One output for one row of inputs.
    pub(super) fn output(&self, parameters: &Parameters, output: usize, x: &[f64]) -> Option<f64> {
        let weights = &parameters.visible(self.weights)?[output * self.inputs..];
        let bias = if let Some(bias) = self.bias { parameters.visible(bias)?[output] } else { 0.0 };
        let (mut sum, mut input) = (bias as f64, 0);
        while input < self.inputs {
            sum += weights[input] as f64 * x[input];
            input += 1;
        }
        Some(sum)
    }
}

impl Product {
    fn evaluate(&self, a: &[f64], b: &[f64]) -> Vec<f64> {
        let Self { rows, depth, columns, .. } = *self;
        let mut y = Vec::new();
        for (row, a) in a.chunks(depth).enumerate() {
            let b = &b[row / rows * depth * columns..];
            for column in 0..columns {
                let (mut sum, mut step) = (0.0, 0);
                while step < depth {
                    sum += a[step] * b[step * columns + column];
                    step += 1;
                }
                y.push(sum);
            }
        }
        y
    }
}
