//! Builds a graph anew, node by node: each is made once, and offered to the rules.

use std::collections::HashMap;

use crate::graph::{Binary, Graph, Network, Node, Op, ParameterId, Parameters, Unary, Value, View};

/// Gives a simpler equal of a value, if it knows one.
pub type Rule = fn(&mut Rewriter, Value) -> Option<Value>;

/// A rule's nodes meet the rules in turn, but only this deep, whatever the depth of the graph.
const DEEPEST: usize = 8;
/// Rules look at the numbers of no longer value one by one.
pub const SHORT: usize = 1 << 14;

/// Offers each node that an output needs to the `rules`.
pub fn rewrite(network: Network, rules: &'static [Rule]) -> Network {
    rebuild(network, rules, |rewriter, _, Node { op, len }| rewriter.add(op, len))
}

/// Makes a network of what `replace` returns for each node that an output needs.
///
/// `replace` gets the node's old value, and the node with its operands in the new graph.
pub fn rebuild(
    Network { graph, parameters }: Network,
    rules: &'static [Rule],
    mut replace: impl FnMut(&mut Rewriter, Value, Node) -> Value,
) -> Network {
    let mut rewriter = Rewriter {
        graph: Graph::default(),
        parameters,
        rules,
        known: HashMap::new(),
        constants: HashMap::new(),
        uniform: Vec::new(),
        depth: 0,
    };
    let (needed, mut moved) = (graph.needed(), vec![Graph::INPUT; graph.nodes.len()]);
    for (value, node) in graph.iter().filter(|(value, _)| needed[value.0]) {
        let op = node.op.map_operands(|operand| moved[operand.0]);
        moved[value.0] = replace(&mut rewriter, value, Node { op, len: node.len });
    }
    let outputs = graph.outputs.iter().map(|output| moved[output.0]).collect();
    Network { graph: Graph { outputs, ..rewriter.graph }, parameters: rewriter.parameters }
}

pub struct Rewriter {
    graph: Graph,
    parameters: Parameters,
    rules: &'static [Rule],
    known: HashMap<Node, Value>,
    /// The first short parameter with these bits.
    constants: HashMap<Vec<u32>, ParameterId>,
    /// For each value, its number if it is a constant that repeats one.
    uniform: Vec<Option<f32>>,
    depth: usize,
}

impl Rewriter {
    /// The simplest value that equals this operation.
    pub fn add(&mut self, op: Op, len: usize) -> Value {
        let value = self.intern(op, len);
        if self.depth == DEEPEST {
            return value;
        }
        self.depth += 1;
        let simpler = self.rules.iter().find_map(|rule| rule(self, value));
        self.depth -= 1;
        simpler.unwrap_or(value)
    }

    /// The value of this very operation: an earlier one, if there is one.
    pub fn intern(&mut self, op: Op, len: usize) -> Value {
        let node = Node { op: self.canonical(op), len };
        *self.known.entry(node).or_insert_with_key(|node| {
            let value = self.graph.push(node.op.clone(), len);
            self.uniform.push(self.parameters.uniform(&self.graph, value));
            value
        })
    }

    /// Gives rules one spelling to know: equal constants are one, and go last where they may.
    fn canonical(&mut self, op: Op) -> Op {
        use Binary::{Add, Equal, Max, Min, Mul};
        let rank = |x| (self.is_constant(x), x);
        if let Op::Binary(function @ (Add | Mul | Min | Max | Equal), a, b) = op
            && rank(a) > rank(b)
        {
            return Op::Binary(function, b, a);
        }
        if let Op::Parameter(id) = op
            && !self.parameters.are_replaceable
            && let Some(numbers) = self.parameters.embedded(id).filter(|all| all.len() <= SHORT)
        {
            let bits = bytemuck::cast_slice(numbers).to_vec();
            return Op::Parameter(*self.constants.entry(bits).or_insert(id));
        }
        op
    }

    pub fn embed(&mut self, numbers: Vec<f32>) -> ParameterId {
        self.parameters.embed(numbers)
    }

    pub fn constant(&mut self, numbers: Vec<f32>) -> Value {
        let (len, id) = (numbers.len(), self.parameters.embed(numbers));
        self.intern(Op::Parameter(id), len)
    }

    /// `len` numbers that repeat `row`.
    pub fn tiled(&mut self, row: Vec<f32>, len: usize) -> Value {
        let (view, row) = (View::tiled(row.len(), len), self.constant(row));
        if self.len(row) == len { row } else { self.intern(Op::View(view, row), len) }
    }

    pub fn unary(&mut self, function: Unary, x: Value) -> Value {
        self.add(Op::Unary(function, x), self.len(x))
    }

    pub fn binary(&mut self, function: Binary, a: Value, b: Value) -> Value {
        self.add(Op::Binary(function, a, b), self.len(a))
    }

    pub fn view(&mut self, view: View, x: Value) -> Value {
        let len = view.len();
        self.add(Op::View(view, x), len)
    }

    pub fn op(&self, value: Value) -> &Op {
        &self.graph[value].op
    }

    pub fn len(&self, value: Value) -> usize {
        self.graph[value].len
    }

    pub fn parameters(&self) -> &Parameters {
        &self.parameters
    }

    /// Whether it is the same for every example, be its numbers known or not.
    pub fn is_constant(&self, value: Value) -> bool {
        self.graph.parameter_behind(value).is_some()
    }

    /// The numbers of a short constant.
    pub fn numbers(&self, value: Value) -> Option<Vec<f32>> {
        let stored = self.parameters.embedded(self.graph.parameter_behind(value)?)?;
        (self.len(value) <= SHORT).then(|| {
            if let Op::View(view, _) = self.op(value) {
                view.apply(stored)
            } else {
                stored.to_vec()
            }
        })
    }

    /// The numbers that a constant repeats from end to end.
    pub fn repeated(&self, value: Value) -> Option<&[f32]> {
        self.parameters.repeated(&self.graph, value)
    }

    /// The number that a constant has everywhere.
    pub fn uniform(&self, value: Value) -> Option<f32> {
        self.uniform[value.0]
    }

    /// The operand, if `value` is this function of one.
    pub fn as_unary(&self, function: Unary, value: Value) -> Option<Value> {
        let Op::Unary(found, x) = *self.op(value) else { return None };
        (found == function).then_some(x)
    }

    /// The operands, if `value` is this function of two.
    pub fn as_binary(&self, function: Binary, value: Value) -> Option<(Value, Value)> {
        let Op::Binary(found, a, b) = *self.op(value) else { return None };
        (found == function).then_some((a, b))
    }

    /// The operand, if `value` has a row for each of its numbers, filled with that number.
    pub fn as_stretched(&self, value: Value) -> Option<Value> {
        let Op::View(view, x) = self.op(value) else { return None };
        view.stretches(self.len(*x)).then_some(*x)
    }
}
