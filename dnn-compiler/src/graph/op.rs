//! The operations, each with its geometry, and the graphs that they make.

use std::ops::{Index, Range};

use dnn_layout::{DenseLayout, GateLayout, Tuning};

use super::function::{Binary, Reduction, RowFunction, Unary};
use super::memory::Taps;
use super::parameter::ParameterId;
use super::quantized::Quantized;
use super::scan::Scan;
use super::stencil::Stencil;
use super::view::View;

/// The result of a node, which is also its position in the graph.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Value(pub usize);

/// Nodes in the order that they run.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Graph {
    pub nodes: Vec<Node>,
    pub outputs: Vec<Value>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Node {
    pub op: Op,
    /// How many numbers the result has. It is never zero.
    pub len: usize,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// The graph's input at this position.
    Input(usize),
    /// The same numbers for every example. They may be infinite or NaN.
    Parameter(ParameterId),
    /// A layer, applied to each row of its operand.
    Dense(Layer, Value),
    /// The transpose of a layer's matrix, applied to each row of its operand.
    Transposed(Layer, Value),
    Stencil(Stencil, Value),
    MatMul(Product, Value, Value),
    Unary(Unary, Value),
    Binary(Binary, Value, Value),
    /// The second operand where the first is not zero, and otherwise the third.
    Select(Value, Value, Value),
    /// A function of each row of `width` numbers.
    Rowwise {
        function: RowFunction,
        width: usize,
        x: Value,
    },
    /// Takes `x` for `[outer, length, inner]`, and gives `[outer, inner]`.
    Reduce {
        reduction: Reduction,
        length: usize,
        inner: usize,
        x: Value,
    },
    /// Any slice, transposition or broadcast.
    View(View, Value),
    /// The transpose of a view of `len` numbers: adds each number to the place that it came from.
    Scatter {
        view: View,
        len: usize,
        x: Value,
    },
    /// Cuts each part into `rows` rows, and joins them row by row.
    Concat {
        rows: usize,
        parts: Vec<Value>,
    },
    /// The rows of `table` that `indices` name. A negative index counts from the end, and one
    /// outside the table gives NaN.
    Lookup {
        width: usize,
        table: Value,
        indices: Value,
    },
    /// An operation on 8-bit codes, or between them and floats.
    Quantized(Quantized, Vec<Value>),
    /// A loop, which only [`Op::Yielded`] reads.
    Scan(Scan, Vec<Value>),
    /// One of the [parts](Scan::parts) of a loop's result.
    Yielded(Range<usize>, Value),
    /// One gate of each row of a recurrent layer's sums.
    Gate(usize, GateLayout, Value),
    /// What the graph's [update](Graph::updates) at `index` was one step ago. Before the first
    /// step it is `rest`, or else zeros.
    State {
        index: usize,
        rest: Option<ParameterId>,
    },
    /// What `x` was at each of the taps, the oldest first. Before the first step it was `rest`, or
    /// else zeros.
    History {
        taps: Taps,
        rest: Option<ParameterId>,
        x: Value,
    },
}

/// `weights · x + bias`. Every number is finite, since kernels may skip inputs that are zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Layer {
    pub inputs: usize,
    pub outputs: usize,
    /// Output by output: `weights[output * inputs + input]`.
    pub weights: ParameterId,
    pub bias: Option<ParameterId>,
    pub tuning: Tuning,
    pub storage: Storage,
}

/// How a layer's matrix is kept. All other numbers are `f32`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Storage {
    #[default]
    F32,
    F16,
    /// Whole numbers, which are widened to floats as halves are.
    I8,
    /// It is rounded as it is packed, and multiplies inputs that are rounded too.
    I16,
}

/// `[stacks, rows, depth]` times `[stacks, depth, columns]`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Product {
    pub stacks: usize,
    pub rows: usize,
    pub depth: usize,
    pub columns: usize,
}

impl Layer {
    /// One that no pass has tuned yet.
    pub fn new(
        inputs: usize,
        outputs: usize,
        weights: ParameterId,
        bias: Option<ParameterId>,
    ) -> Self {
        Self { inputs, outputs, weights, bias, tuning: Tuning::General, storage: Storage::F32 }
    }

    pub fn layout(&self) -> DenseLayout {
        DenseLayout::new(self.inputs, self.outputs, self.tuning)
    }
}

impl Op {
    fn operands_mut(&mut self) -> Vec<&mut Value> {
        match self {
            Op::Input(_) | Op::Parameter(_) | Op::State { .. } => vec![],
            Op::Dense(_, x)
            | Op::Transposed(_, x)
            | Op::Scatter { x, .. }
            | Op::Stencil(_, x)
            | Op::Yielded(_, x)
            | Op::Unary(_, x)
            | Op::Rowwise { x, .. }
            | Op::Reduce { x, .. }
            | Op::View(_, x)
            | Op::Gate(_, _, x)
            | Op::History { x, .. } => vec![x],
            Op::MatMul(_, a, b) | Op::Binary(_, a, b) | Op::Lookup { table: a, indices: b, .. } => {
                vec![a, b]
            }
            Op::Select(condition, a, b) => vec![condition, a, b],
            Op::Concat { parts, .. } | Op::Scan(_, parts) | Op::Quantized(_, parts) => {
                parts.iter_mut().collect()
            }
        }
    }

    pub fn operands(&self) -> Vec<Value> {
        self.clone().operands_mut().into_iter().map(|operand| *operand).collect()
    }

    /// This operation on other operands.
    pub fn map_operands(&self, mut replace: impl FnMut(Value) -> Value) -> Self {
        let mut op = self.clone();
        for operand in op.operands_mut() {
            *operand = replace(*operand);
        }
        op
    }

    /// The layer of a dense operation or of a convolution.
    pub fn layer(&self) -> Option<Layer> {
        if let Op::Stencil(stencil, _) = self {
            return stencil.filter.layer();
        }
        if let Op::Dense(layer, _) = self { Some(*layer) } else { None }
    }

    /// This operation with another layer in place of its own.
    pub fn with_layer(&self, layer: Layer) -> Self {
        if let Op::Stencil(stencil, x) = *self {
            let filter = stencil.filter.with_layer(layer);
            return Op::Stencil(Stencil { filter, ..stencil }, x);
        }
        if let Op::Dense(_, x) = *self { Op::Dense(layer, x) } else { self.clone() }
    }

    /// Whether it reads earlier time steps.
    pub fn is_memory(&self) -> bool {
        matches!(self, Op::State { .. } | Op::History { .. })
    }

    /// Whether each number of the result depends on that number of the operands alone.
    pub fn is_elementwise(&self) -> bool {
        matches!(self, Op::Unary(..) | Op::Binary(..) | Op::Select(..))
    }
}

impl Graph {
    /// A network's own input, which is its first node.
    pub const INPUT: Value = Value(0);

    /// A graph that returns its one input.
    pub fn new(inputs: usize) -> Self {
        Self { nodes: vec![Node { op: Op::Input(0), len: inputs }], outputs: vec![Self::INPUT] }
    }

    pub fn push(&mut self, op: Op, len: usize) -> Value {
        self.nodes.push(Node { op, len });
        Value(self.nodes.len() - 1)
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = (Value, &Node)> {
        self.nodes.iter().enumerate().map(|(position, node)| (Value(position), node))
    }

    /// What `forward` or `step` gives.
    pub fn result(&self) -> Value {
        self.outputs[0]
    }

    /// A network's further outputs, which its next step reads as [`Op::State`].
    pub fn updates(&self) -> &[Value] {
        &self.outputs[1..]
    }

    /// Its operations, with those in the bodies of its loops.
    pub fn all_ops(&self) -> Vec<&Op> {
        let mut ops = Vec::from_iter(self.nodes.iter().map(|node| &node.op));
        for node in &self.nodes {
            if let Op::Scan(scan, _) = &node.op {
                ops.extend(scan.body.all_ops());
            }
        }
        ops
    }

    pub fn is_quantized(&self) -> bool {
        self.all_ops().iter().any(|op| matches!(op, Op::Quantized(..)))
    }

    pub fn has_memory(&self) -> bool {
        self.nodes.iter().any(|node| node.op.is_memory())
    }

    /// For each value, the nodes that read it, once for each operand that it is.
    pub fn readers(&self) -> Vec<Vec<Value>> {
        let mut readers = vec![Vec::new(); self.nodes.len()];
        for (value, node) in self.iter() {
            for operand in node.op.operands() {
                readers[operand.0].push(value);
            }
        }
        readers
    }

    /// For each value, whether it is an input or an output depends on it.
    pub fn needed(&self) -> Vec<bool> {
        let mut needed: Vec<bool> =
            self.nodes.iter().map(|n| matches!(n.op, Op::Input(_))).collect();
        self.outputs.iter().for_each(|output| needed[output.0] = true);
        for (value, node) in self.iter().rev() {
            if needed[value.0] {
                node.op.operands().iter().for_each(|operand| needed[operand.0] = true);
            }
        }
        needed
    }

    /// The two parts of a value that is a history with one more value after it.
    pub fn history_and_more(&self, value: Value) -> Option<(Value, Value)> {
        let Op::Concat { rows: 1, parts } = &self[value].op else { return None };
        let [history, more] = parts[..] else { return None };
        matches!(self[history].op, Op::History { .. }).then_some((history, more))
    }

    /// The parameter that `value` is, or is a view of.
    pub fn parameter_behind(&self, value: Value) -> Option<ParameterId> {
        let source = if let Op::View(_, source) = self[value].op { source } else { value };
        let Op::Parameter(id) = self[source].op else { return None };
        Some(id)
    }
}

impl Index<Value> for Graph {
    type Output = Node;

    fn index(&self, value: Value) -> &Node {
        &self.nodes[value.0]
    }
}
