//! Reverse mode: the gradient of a weighted sum of the outputs by each value.

use std::cmp::Reverse;
use std::collections::HashMap;

use super::rows::Direction;
use super::tape::{Along, Tape, unbiased};
use crate::graph::{Axis, Binary, Node, Op, Product, Reduction, Value, View};

impl Tape<'_> {
    /// The gradient by each input, given the weights of some values. An absent one is zero.
    pub fn pull_back(&mut self, weights: &[(Value, Value)]) -> Vec<Option<Value>> {
        let mut gradients: Vec<Option<Value>> = self.values().map(|_| None).collect();
        for &(value, weight) in weights {
            self.accumulate(&mut gradients[value.0], weight);
        }
        // For each loop, the gradients by the parts of its result, by where those start.
        let mut of_loops: HashMap<Value, HashMap<usize, Option<Value>>> = HashMap::new();
        let mut inputs = Vec::new();
        for value in self.values().rev() {
            let op = self.op(value).clone();
            let gradient = gradients[value.0].filter(|_| self.varies(value));
            let terms = match (&op, gradient) {
                (&Op::Input(position), _) => {
                    inputs.resize(inputs.len().max(position + 1), None);
                    inputs[position] = gradient;
                    continue;
                }
                (Op::Yielded(part, source), Some(gradient)) => {
                    let sum = of_loops.entry(*source).or_default().entry(part.start).or_default();
                    self.accumulate(sum, gradient);
                    continue;
                }
                (Op::Scan(scan, operands), _) if of_loops.contains_key(&value) => {
                    let of_part =
                        |part: std::ops::Range<usize>| *of_loops[&value].get(&part.start)?;
                    let parts = Vec::from_iter(scan.parts().into_iter().map(of_part));
                    self.scan_gradients(value, scan, operands, &parts)
                }
                (_, Some(gradient)) => {
                    let term = |(position, x)| {
                        self.varies(x).then(|| self.gradient(value, position, gradient))?
                    };
                    op.operands().into_iter().enumerate().map(term).collect()
                }
                (_, None) => continue,
            };
            for (x, term) in op.operands().into_iter().zip(terms) {
                if let Some(term) = term {
                    self.accumulate(&mut gradients[x.0], term);
                }
            }
        }
        inputs
    }

    /// What the `gradient` by `y` adds to that by its operand at `position`.
    fn gradient(&mut self, y: Value, position: usize, gradient: Value) -> Option<Value> {
        let Node { op, len } = self.graph[y].clone();
        let x = op.operands()[position];
        Some(match op {
            Op::Dense(layer, _) => {
                self.push(Op::Transposed(unbiased(layer), gradient), self.len(x))
            }
            Op::Stencil(stencil, _) => self.stencil_gradient(stencil, [x, y], gradient),
            Op::MatMul(Product { stacks, rows, depth, columns }, _, b) if position == 0 => {
                let b = self.transposed([stacks, depth, columns], b);
                self.product(Product { stacks, rows, depth: columns, columns: depth }, gradient, b)
            }
            Op::MatMul(Product { stacks, rows, depth, columns }, a, _) => {
                let a = self.transposed([stacks, rows, depth], a);
                self.product(Product { stacks, rows: depth, depth: rows, columns }, a, gradient)
            }
            Op::Unary(..) | Op::Binary(..) | Op::Select(..) => {
                self.through_elementwise(y, position, gradient)?
            }
            Op::Rowwise { function, width, .. } => {
                self.through_rows((function, width), [x, y], Direction::Reverse, gradient)
            }
            Op::Reduce { reduction, length, inner, .. } => {
                let along = Along { length, inner };
                let repeated = self.broadcast(along, gradient);
                self.through_reduction(reduction, along, [x, y], repeated)
            }
            Op::View(view, _) => self.scatter(&view, gradient, self.len(x)),
            Op::Concat { rows, parts } => {
                let start: usize =
                    parts[..position].iter().map(|&part| self.len(part) / rows).sum();
                let part = View::strided(start, &[rows, self.len(x) / rows], &[len / rows, 1]);
                self.view(part, gradient)
            }
            Op::Lookup { width, table, indices } if position == 0 => {
                self.table_gradient(self.len(table) / width, indices, gradient)
            }
            Op::Gate(gate, layout, _) => {
                let cells = View::of_positions(
                    (0..layout.cells).map(|cell| layout.position(gate, cell)).collect(),
                );
                let axes = [Axis::strided(len / layout.cells, layout.sums())]
                    .into_iter()
                    .chain(cells.axes().to_vec());
                self.scatter(&View::new(cells.start(), axes), gradient, self.len(x))
            }
            Op::Lookup { .. }
            | Op::Input(_)
            | Op::Parameter(_)
            | Op::State { .. }
            | Op::History { .. } => return None,
            Op::Scan(..) | Op::Yielded(..) => {
                unreachable!("a loop takes the gradients by all its parts at once")
            }
            Op::Transposed(..) | Op::Scatter { .. } => unreachable!("only derivatives have these"),
            Op::Quantized(..) => unreachable!("a quantized network is not differentiated"),
        })
    }

    fn transposed(&mut self, [stacks, rows, columns]: [usize; 3], x: Value) -> Value {
        self.view(View::strided(0, &[stacks, columns, rows], &[rows * columns, 1, columns]), x)
    }

    fn product(&mut self, product: Product, a: Value, b: Value) -> Value {
        self.push(Op::MatMul(product, a, b), product.stacks * product.rows * product.columns)
    }

    /// Adds each row of the `gradient` to the entry of a table that its index chose.
    fn table_gradient(&mut self, entries: usize, indices: Value, gradient: Value) -> Value {
        let count = self.len(indices);
        let numbers = self.constant((0..entries).map(|entry| entry as f32).collect());
        let chosen = self.push(Op::Lookup { width: 1, table: numbers, indices }, count);
        let [numbers, chosen] = [(numbers, [1, 0]), (chosen, [0, 1])]
            .map(|(x, strides)| self.view(View::strided(0, &[entries, count], &strides), x));
        let one_hot = self.binary(Binary::Equal, numbers, chosen);
        let product =
            Product { stacks: 1, rows: entries, depth: count, columns: self.len(gradient) / count };
        self.product(product, one_hot, gradient)
    }

    /// The transpose of a view of `len` numbers. A broadcast is a sum, and a transposition a view.
    pub fn scatter(&mut self, view: &View, mut x: Value, len: usize) -> Value {
        // The axes that are left, each with its stride in `x`.
        let (mut axes, mut inner) = (Vec::new(), 1);
        for axis in view.axes().iter().rev() {
            if axis.stride() == Some(0) {
                x = self.reduce(Reduction::Sum, Along { length: axis.count(), inner }, x);
            } else {
                axes.insert(0, (axis.clone(), inner));
                inner *= axis.count();
            }
        }
        let view_of = |axes: &[(Axis, usize)]| {
            View::new(view.start(), axes.iter().map(|(axis, _)| axis.clone()))
        };
        let view = view_of(&axes);
        axes.sort_by_key(|(axis, _)| Reverse(axis.stride()));
        if view_of(&axes) == View::slice(0, len) {
            let inverse = axes.iter().map(|(axis, stride)| Axis::strided(axis.count(), *stride));
            return self.view(View::new(0, inverse), x);
        }
        self.push(Op::Scatter { view, len, x }, len)
    }
}
