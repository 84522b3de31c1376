//! The intermediate form: what happens to one example, as a graph of flat `f32` vectors.
//!
//! Chains and ONNX models both lower to it. Nothing broadcasts by itself: the operands of an
//! element-wise operation are as wide as its result.

mod evaluate;
mod function;

use std::ops::Index;
use std::rc::Rc;

use proc_macro2::TokenStream;

pub use function::{Binary, Reduction, Unary};

/// The result of a node, which is also its position in the graph.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Value(pub usize);

/// Nodes in the order that they run, the input first. No width is zero.
///
/// Widths are numbers wherever a file is involved. Only a network whose weights are values can
/// have widths that the macro cannot evaluate.
#[derive(Clone, Debug)]
pub struct Graph<W = usize> {
    pub nodes: Vec<Node<W>>,
    pub output: Value,
}

#[derive(Clone, Debug)]
pub struct Node<W = usize> {
    pub op: Op,
    pub width: W,
}

#[derive(Clone, Debug)]
pub enum Op {
    Input,
    /// The same numbers for every example. They may be infinite or NaN.
    Constant(Rc<[f32]>),
    /// A constant Rust expression of type `[f32; WIDTH]`, with its numbers if they are written out:
    /// all of them, or one that stands for all. Only evaluation reads those, so nothing is folded.
    Expression(TokenStream, Option<Rc<[f32]>>),
    /// The weight of the norm in this field of the network.
    FieldWeight(usize),
    /// The bias of the layer norm in this field of the network.
    FieldBias(usize),
    /// The dense layer in this field of the network.
    FieldDense(usize, Value),
    /// Nodes that share a layer share its embedded weights.
    Dense(Rc<Layer>, Value),
    Unary(Unary, Value),
    Binary(Binary, Value, Value),
    /// The second operand where the first is not zero, and otherwise the third.
    Select(Value, Value, Value),
    /// Repeats a vector of width 1.
    Splat(Value),
    /// The elements at these positions: any slice, transposition or broadcast.
    Gather(Rc<[usize]>, Value),
    Concat(Vec<Value>),
    /// The elements of `table` at computed positions. One outside `0..width` gives NaN.
    Lookup {
        table: Value,
        positions: Value,
    },
    /// A whole vector to width 1.
    Reduce(Reduction, Value),
    Softmax(Value),
    LogSoftmax(Value),
    /// `d / sqrt(mean(d²) + epsilon)`, where `d` is `x - mean(x)` if `centered`, and else `x`.
    Normalize {
        input: Value,
        epsilon: f32,
        centered: bool,
    },
}

/// `weights · x + bias`. Every number is finite: kernels skip inputs that are zero.
#[derive(Clone, Debug, PartialEq)]
pub struct Layer {
    pub inputs: usize,
    pub outputs: usize,
    /// Output by output: `weights[output * inputs + input]`.
    pub weights: Vec<f32>,
    pub bias: Option<Vec<f32>>,
}

impl Op {
    /// This operation on other operands.
    pub fn map_operands(&self, mut replace: impl FnMut(Value) -> Value) -> Self {
        let mut op = self.clone();
        let operands = match &mut op {
            Op::Input
            | Op::Constant(_)
            | Op::Expression(..)
            | Op::FieldWeight(_)
            | Op::FieldBias(_) => vec![],
            Op::FieldDense(_, x)
            | Op::Dense(_, x)
            | Op::Unary(_, x)
            | Op::Splat(x)
            | Op::Gather(_, x)
            | Op::Reduce(_, x)
            | Op::Softmax(x)
            | Op::LogSoftmax(x)
            | Op::Normalize { input: x, .. } => vec![x],
            Op::Binary(_, a, b) | Op::Lookup { table: a, positions: b } => vec![a, b],
            Op::Select(condition, a, b) => vec![condition, a, b],
            Op::Concat(parts) => parts.iter_mut().collect(),
        };
        for operand in operands {
            *operand = replace(*operand);
        }
        op
    }

    pub fn operands(&self) -> Vec<Value> {
        let mut operands = Vec::new();
        self.map_operands(|operand| {
            operands.push(operand);
            operand
        });
        operands
    }
}

impl<W> Graph<W> {
    pub const INPUT: Value = Value(0);

    /// A graph that returns its input.
    pub fn new(inputs: W) -> Self {
        Self { nodes: vec![Node { op: Op::Input, width: inputs }], output: Self::INPUT }
    }

    pub fn push(&mut self, op: Op, width: W) -> Value {
        self.nodes.push(Node { op, width });
        Value(self.nodes.len() - 1)
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = (Value, &Node<W>)> {
        self.nodes.iter().enumerate().map(|(position, node)| (Value(position), node))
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

    pub fn map_widths<T>(self, convert: impl Fn(W) -> T) -> Graph<T> {
        let convert = |Node { op, width }| Node { op, width: convert(width) };
        Graph { nodes: self.nodes.into_iter().map(convert).collect(), output: self.output }
    }
}

impl<W> Index<Value> for Graph<W> {
    type Output = Node<W>;

    fn index(&self, value: Value) -> &Node<W> {
        &self.nodes[value.0]
    }
}
