//! A graph that grows by its derivatives, and is then cut into a primal and a linear part.

use std::collections::HashMap;

use super::tidied;
use crate::graph::{Binary, Graph, Layer, Node, Op, Parameters, Reduction, Unary, Value, View};

pub struct Tape<'a> {
    pub graph: Graph,
    pub parameters: &'a mut Parameters,
    /// For each node of the original graph, whether it has a derivative other than zero.
    varies: Vec<bool>,
    /// And whether it is a weighted sum of squares.
    sums_squares: Vec<bool>,
    known: HashMap<Node, Value>,
    numbers: HashMap<u32, Value>,
}

impl<'a> Tape<'a> {
    /// `inputs` tells which of the graph's vary.
    pub fn new(graph: &Graph, parameters: &'a mut Parameters, inputs: &[bool]) -> Self {
        let (mut varies, mut sums_squares): (Vec<bool>, Vec<bool>) = Default::default();
        for Node { op, .. } in &graph.nodes {
            sums_squares.push(match *op {
                Op::Binary(Binary::Mul, a, b) if a == b => true,
                Op::Binary(Binary::Mul | Binary::Div, x, weight) if !varies[weight.0] => {
                    sums_squares[x.0]
                }
                Op::Binary(Binary::Add, ..)
                | Op::Reduce { reduction: Reduction::Sum, .. }
                | Op::View(..)
                | Op::Concat { .. } => op.operands().iter().all(|x| sums_squares[x.0]),
                _ => false,
            });
            varies.push(match *op {
                Op::Input(position) => inputs[position],
                _ => differentiable_operands(op).iter().any(|x| varies[x.0]),
            });
        }
        let known = graph.iter().map(|(value, node)| (node.clone(), value)).collect();
        Self {
            graph: graph.clone(),
            parameters,
            varies,
            sums_squares,
            known,
            numbers: HashMap::new(),
        }
    }

    /// Those of the original graph.
    pub fn values(&self) -> impl DoubleEndedIterator<Item = Value> + use<> {
        (0..self.varies.len()).map(Value)
    }

    pub fn varies(&self, value: Value) -> bool {
        self.varies[value.0]
    }

    pub fn is_sum_of_squares(&self, value: Value) -> bool {
        self.sums_squares[value.0]
    }

    pub fn op(&self, value: Value) -> &Op {
        &self.graph[value].op
    }

    pub fn len(&self, value: Value) -> usize {
        self.graph[value].len
    }

    /// An input of the linear part. It stands as a state, which no graph with derivatives has.
    pub fn seed(&mut self, len: usize) -> Value {
        self.graph.push(Op::State { index: self.graph.nodes.len(), rest: None }, len)
    }

    /// The original graph, with some further outputs.
    pub fn primal_part(&mut self, saved: impl IntoIterator<Item = Value>) -> Graph {
        let mut graph = self.graph.clone();
        graph.outputs.extend(saved);
        tidied(graph, self.parameters)
    }

    /// The graph from `seeds`, each of which is the input at some position, to `outputs`. It reads
    /// a primal value through the operation that `recall` gives.
    pub fn linear_part(
        &mut self,
        seeds: &[(usize, Value)],
        outputs: &[Value],
        mut recall: impl FnMut(Value, &mut Parameters) -> Op,
    ) -> Graph {
        let (mut part, mut moved) = (Graph::default(), HashMap::new());
        for &(position, seed) in seeds {
            moved.insert(seed, part.push(Op::Input(position), self.len(seed)));
        }
        let mut is_linear: Vec<bool> = Vec::new();
        for (value, node) in self.graph.iter() {
            is_linear.push(
                moved.contains_key(&value) || node.op.operands().iter().any(|x| is_linear[x.0]),
            );
        }
        // A broadcast is made again, so that only what it repeats is saved.
        let is_made = |value: Value| {
            is_linear[value.0] || matches!(self.graph[value].op, Op::Parameter(_) | Op::View(..))
        };
        let mut needed = vec![false; is_linear.len()];
        outputs.iter().for_each(|output| needed[output.0] = true);
        for (value, node) in self.graph.iter().rev() {
            if needed[value.0] && is_made(value) {
                node.op.operands().iter().for_each(|operand| needed[operand.0] = true);
            }
        }
        for (value, node) in self.graph.iter() {
            if needed[value.0] && !moved.contains_key(&value) {
                let op = match is_made(value) {
                    true => node.op.map_operands(|operand| moved[&operand]),
                    false => recall(value, self.parameters),
                };
                moved.insert(value, part.push(op, node.len));
            }
        }
        part.outputs = outputs.iter().map(|output| moved[output]).collect();
        tidied(part, self.parameters)
    }

    /// The value of this operation: an earlier one, if there is one.
    pub fn push(&mut self, op: Op, len: usize) -> Value {
        *self
            .known
            .entry(Node { op, len })
            .or_insert_with_key(|node| self.graph.push(node.op.clone(), len))
    }

    pub fn constant(&mut self, numbers: Vec<f32>) -> Value {
        let (len, id) = (numbers.len(), self.parameters.embed(numbers));
        self.push(Op::Parameter(id), len)
    }

    /// One number, `len` times.
    pub fn number(&mut self, number: f32, len: usize) -> Value {
        let known = self.numbers.get(&number.to_bits()).copied();
        let scalar = known.unwrap_or_else(|| self.constant(vec![number]));
        self.numbers.insert(number.to_bits(), scalar);
        self.view(View::splat(len), scalar)
    }

    pub fn or_zeros(&mut self, value: Option<Value>, len: usize) -> Value {
        value.unwrap_or_else(|| self.number(0.0, len))
    }

    pub fn view(&mut self, view: View, x: Value) -> Value {
        let len = view.len();
        if view.is_slice() && len == self.len(x) { x } else { self.push(Op::View(view, x), len) }
    }

    pub fn unary(&mut self, function: Unary, x: Value) -> Value {
        self.push(Op::Unary(function, x), self.len(x))
    }

    pub fn binary(&mut self, function: Binary, a: Value, b: impl Operand) -> Value {
        let b = b.value(self, self.len(a));
        self.push(Op::Binary(function, a, b), self.len(a))
    }

    pub fn add(&mut self, a: Value, b: impl Operand) -> Value {
        self.binary(Binary::Add, a, b)
    }

    pub fn mul(&mut self, a: Value, b: impl Operand) -> Value {
        self.binary(Binary::Mul, a, b)
    }

    pub fn reciprocal(&mut self, x: Value) -> Value {
        let one = self.number(1.0, self.len(x));
        self.binary(Binary::Div, one, x)
    }

    pub fn select(&mut self, condition: Value, a: impl Operand, b: impl Operand) -> Value {
        let len = self.len(condition);
        let (a, b) = (a.value(self, len), b.value(self, len));
        self.push(Op::Select(condition, a, b), len)
    }

    /// Adds a term to a sum that may have none yet.
    pub fn accumulate(&mut self, sum: &mut Option<Value>, term: Value) {
        *sum = Some(sum.map_or(term, |sum| self.add(sum, term)));
    }

    pub fn reduce(
        &mut self,
        reduction: Reduction,
        Along { length, inner }: Along,
        x: Value,
    ) -> Value {
        if length == 1 {
            x
        } else {
            self.push(Op::Reduce { reduction, length, inner, x }, self.len(x) / length)
        }
    }

    /// Repeats the result of a reduction for each number that went into it.
    pub fn broadcast(&mut self, Along { length, inner }: Along, x: Value) -> Value {
        self.view(View::strided(0, &[self.len(x) / inner, length, inner], &[inner, 0, 1]), x)
    }

    /// A reduction, for each number that goes into it.
    pub fn across(&mut self, reduction: Reduction, along: Along, x: Value) -> Value {
        let reduced = self.reduce(reduction, along, x);
        self.broadcast(along, reduced)
    }
}

/// The middle axis of `[outer, length, inner]`.
#[derive(Clone, Copy)]
pub struct Along {
    pub length: usize,
    pub inner: usize,
}

/// A value, or one number everywhere.
pub trait Operand {
    fn value(self, tape: &mut Tape, len: usize) -> Value;
}

impl Operand for Value {
    fn value(self, _: &mut Tape, _: usize) -> Value {
        self
    }
}

impl Operand for f32 {
    fn value(self, tape: &mut Tape, len: usize) -> Value {
        tape.number(self, len)
    }
}

pub fn unbiased(layer: Layer) -> Layer {
    Layer { bias: None, ..layer }
}

/// The operands by which an operation's derivative is not zero wherever it has one.
fn differentiable_operands(op: &Op) -> Vec<Value> {
    match *op {
        Op::Unary(Unary::Floor | Unary::Ceil | Unary::Round | Unary::Trunc, _)
        | Op::Binary(Binary::Less | Binary::LessOrEqual | Binary::Equal, ..)
        | Op::Reduce { reduction: Reduction::ArgMax, .. } => Vec::new(),
        Op::Select(_, a, b) => vec![a, b],
        Op::Lookup { table, .. } => vec![table],
        _ => op.operands(),
    }
}
