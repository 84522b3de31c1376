//! Builds a graph anew, node by node: each is made once, and offered to the rules.

use std::collections::HashMap;
use std::mem::{Discriminant, discriminant};
use std::rc::Rc;

use super::{activations, identities, movement, norms};
use crate::graph::{Binary, Graph, Layer, Node, Op, Reduction, Unary, Value};

/// Gives a simpler equal of a value, if it knows one.
type Rule = fn(&mut Builder, Value) -> Option<Value>;

const RULES: [Rule; 5] = [
    identities::fold_constants,
    identities::simplify,
    movement::simplify,
    activations::recognize,
    norms::recognize,
];

/// A rule's nodes meet the rules in turn, but only this deep, whatever the depth of the graph.
const DEEPEST: usize = 8;

/// Makes a graph of what `replace` returns for each node that the output needs.
///
/// `replace` gets the node's old value, and the node with its operands in the new graph.
pub fn rebuild(graph: Graph, mut replace: impl FnMut(&mut Builder, Value, Node) -> Value) -> Graph {
    let mut needed = vec![false; graph.nodes.len()];
    needed[graph.output.0] = true;
    for (value, node) in graph.iter().rev() {
        if needed[value.0] {
            node.op.operands().iter().for_each(|operand| needed[operand.0] = true);
        }
    }

    let mut builder = Builder::new(graph.nodes[0].width);
    let mut moved = vec![Graph::<usize>::INPUT; graph.nodes.len()];
    for (position, Node { op, width }) in graph.nodes.into_iter().enumerate().skip(1) {
        if needed[position] {
            let op = op.map_operands(|operand| moved[operand.0]);
            moved[position] = replace(&mut builder, Value(position), Node { op, width });
        }
    }
    Graph { nodes: builder.graph.nodes, output: moved[graph.output.0] }
}

pub struct Builder {
    graph: Graph,
    known: HashMap<Key, Value>,
    /// For each value, its number if it is a constant that repeats one.
    uniform: Vec<Option<f32>>,
    depth: usize,
}

impl Builder {
    fn new(inputs: usize) -> Self {
        Self { graph: Graph::new(inputs), known: HashMap::new(), uniform: vec![None], depth: 0 }
    }

    /// The simplest value that equals this operation.
    pub fn add(&mut self, op: Op, width: usize) -> Value {
        let value = self.intern(op, width);
        if self.depth == DEEPEST {
            return value;
        }
        self.depth += 1;
        let simpler = RULES.iter().find_map(|rule| rule(self, value));
        self.depth -= 1;
        simpler.unwrap_or(value)
    }

    /// The value of this very operation: an earlier one, if there is one.
    pub fn intern(&mut self, op: Op, width: usize) -> Value {
        let op = self.ordered(op);
        let next = Value(self.graph.nodes.len());
        let value = Key::of(&op, width).map_or(next, |key| *self.known.entry(key).or_insert(next));
        if value == next {
            self.uniform.push(match &op {
                Op::Constant(numbers) => {
                    Some(numbers[0]).filter(|first| numbers.iter().all(|n| same_bits(*n, *first)))
                }
                _ => None,
            });
            self.graph.push(op, width);
        }
        value
    }

    /// Where operands commute, a constant goes last, so that rules know one spelling.
    fn ordered(&self, op: Op) -> Op {
        use Binary::{Add, Equal, Max, Min, Mul};
        let rank = |x| (matches!(self.op(x), Op::Constant(_) | Op::Expression(..)), x);
        match op {
            Op::Binary(function @ (Add | Mul | Min | Max | Equal), a, b) if rank(a) > rank(b) => {
                Op::Binary(function, b, a)
            }
            op => op,
        }
    }

    pub fn constant(&mut self, numbers: Vec<f32>) -> Value {
        let width = numbers.len();
        self.intern(Op::Constant(numbers.into()), width)
    }

    pub fn unary(&mut self, function: Unary, x: Value) -> Value {
        self.add(Op::Unary(function, x), self.width(x))
    }

    pub fn binary(&mut self, function: Binary, a: Value, b: Value) -> Value {
        self.add(Op::Binary(function, a, b), self.width(a))
    }

    pub fn op(&self, value: Value) -> &Op {
        &self.graph[value].op
    }

    pub fn width(&self, value: Value) -> usize {
        self.graph[value].width
    }

    pub fn numbers(&self, value: Value) -> Option<&[f32]> {
        match self.op(value) {
            Op::Constant(numbers) => Some(numbers),
            _ => None,
        }
    }

    /// The number that a constant repeats.
    pub fn uniform(&self, value: Value) -> Option<f32> {
        self.uniform[value.0]
    }

    /// The operand, if `value` is this function of one.
    pub fn as_unary(&self, function: Unary, value: Value) -> Option<Value> {
        match *self.op(value) {
            Op::Unary(found, x) if found == function => Some(x),
            _ => None,
        }
    }

    /// The operands, if `value` is this function of two.
    pub fn as_binary(&self, function: Binary, value: Value) -> Option<(Value, Value)> {
        match *self.op(value) {
            Op::Binary(found, a, b) if found == function => Some((a, b)),
            _ => None,
        }
    }
}

fn same_bits(a: f32, b: f32) -> bool {
    a.to_bits() == b.to_bits()
}

/// Nodes with equal keys have equal results.
#[derive(PartialEq, Eq, Hash)]
struct Key {
    kind: Discriminant<Op>,
    detail: Detail,
    operands: Vec<Value>,
    width: usize,
}

/// What an operation holds beside its operands, with floats as their bits.
#[derive(PartialEq, Eq, Hash)]
enum Detail {
    None,
    Numbers(Vec<u32>),
    /// By address, so that no weight is read.
    Layer(*const Layer),
    Unary(Discriminant<Unary>, [u32; 2]),
    Binary(Binary),
    Positions(Rc<[usize]>),
    Reduction(Reduction),
    Normalize(u32, bool),
}

impl Key {
    /// `None` for an operation whose numbers the macro cannot see.
    fn of(op: &Op, width: usize) -> Option<Self> {
        let detail = match op {
            Op::Input
            | Op::Expression(..)
            | Op::FieldWeight(_)
            | Op::FieldBias(_)
            | Op::FieldDense(..) => return None,
            Op::Constant(numbers) => Detail::Numbers(numbers.iter().map(|n| n.to_bits()).collect()),
            Op::Dense(layer, _) => Detail::Layer(Rc::as_ptr(layer)),
            Op::Unary(function, _) => {
                let arguments = match *function {
                    Unary::LeakyRelu(argument) | Unary::Elu(argument) => [argument, 0.0],
                    Unary::Clip(low, high) => [low, high],
                    _ => [0.0; 2],
                };
                Detail::Unary(discriminant(function), arguments.map(f32::to_bits))
            }
            Op::Binary(function, ..) => Detail::Binary(*function),
            Op::Gather(positions, _) => Detail::Positions(Rc::clone(positions)),
            Op::Reduce(reduction, _) => Detail::Reduction(*reduction),
            Op::Normalize { epsilon, centered, .. } => {
                Detail::Normalize(epsilon.to_bits(), *centered)
            }
            Op::Select(..)
            | Op::Splat(_)
            | Op::Concat(_)
            | Op::Lookup { .. }
            | Op::Softmax(_)
            | Op::LogSoftmax(_) => Detail::None,
        };
        Some(Self { kind: discriminant(op), detail, operands: op.operands(), width })
    }
}
