//! Graphs written as Rust arithmetic.

use std::cell::RefCell;
use std::ops::{Add, Div, Mul, Neg, Sub};

use crate::graph::{
    Binary, Graph, Layer, Network, Op, Parameter, Reduction, RowFunction, Unary, Value, View,
};

/// The network of a function of `inputs` numbers.
pub fn network(inputs: usize, function: impl FnOnce(Term) -> Term) -> Network {
    let network = RefCell::new(Network::new(inputs));
    let output = function(Term { network: &network, value: Graph::INPUT }).value;
    let mut network = network.into_inner();
    network.graph.outputs = vec![output];
    network
}

/// A layer with its numbers.
#[derive(Debug, PartialEq)]
pub struct Weights {
    pub outputs: usize,
    pub matrix: Vec<f32>,
    pub bias: Option<Vec<f32>>,
}

impl Weights {
    /// Irregular numbers, as training leaves them, and no bias.
    pub fn trained(inputs: usize, outputs: usize) -> Self {
        let weight = |at| (((at * at + outputs) as f64).sin() / (inputs as f64).sqrt()) as f32;
        Self { outputs, matrix: (0..inputs * outputs).map(weight).collect(), bias: None }
    }
}

/// A value in a graph that is being written.
#[derive(Clone, Copy)]
pub struct Term<'a> {
    network: &'a RefCell<Network>,
    pub value: Value,
}

impl Term<'_> {
    pub fn width(self) -> usize {
        self.network.borrow().graph[self.value].len
    }

    pub fn push(self, op: Op, width: usize) -> Self {
        Self { value: self.network.borrow_mut().graph.push(op, width), ..self }
    }

    /// A constant as wide as this term, which repeats `numbers`.
    pub fn constant(self, numbers: &[f32]) -> Self {
        self.table(&numbers.iter().copied().cycle().take(self.width()).collect::<Vec<_>>())
    }

    /// A constant of just these numbers.
    pub fn table(self, numbers: &[f32]) -> Self {
        let id = self.network.borrow_mut().parameters.embed(numbers);
        self.push(Op::Parameter(id), numbers.len())
    }

    /// The user's constant expression of this number.
    pub fn expression(self, number: usize) -> Self {
        let id = self.network.borrow_mut().parameters.push(Parameter::Expression(number, None));
        self.push(Op::Parameter(id), self.width())
    }

    pub fn number(self, number: f32) -> Self {
        self.constant(&[number])
    }

    pub fn then(self, op: impl FnOnce(Value) -> Op) -> Self {
        self.push(op(self.value), self.width())
    }

    pub fn apply(self, function: Unary) -> Self {
        self.then(|x| Op::Unary(function, x))
    }

    /// An operand of width 1 is broadcast.
    pub fn with(self, function: Binary, other: Self) -> Self {
        let width = self.width().max(other.width());
        let [a, b] = [self, other].map(|x| if x.width() == width { x } else { x.splat(width) });
        self.push(Op::Binary(function, a.value, b.value), width)
    }

    pub fn with_number(self, function: Binary, number: f32) -> Self {
        self.with(function, self.number(number))
    }

    pub fn square(self) -> Self {
        self * self
    }

    pub fn above(self, number: f32) -> Self {
        self.number(number).with(Binary::Less, self)
    }

    pub fn below(self, number: f32) -> Self {
        self.with_number(Binary::Less, number)
    }

    pub fn select(self, yes: Self, no: Self) -> Self {
        self.then(|condition| Op::Select(condition, yes.value, no.value))
    }

    pub fn view(self, view: View) -> Self {
        let len = view.len();
        self.push(Op::View(view, self.value), len)
    }

    pub fn splat(self, width: usize) -> Self {
        self.view(View::splat(width))
    }

    pub fn gather(self, positions: impl IntoIterator<Item = usize>) -> Self {
        self.view(View::of_positions(positions.into_iter().collect()))
    }

    pub fn join(self, other: Self) -> Self {
        self.join_rows(1, other)
    }

    pub fn join_rows(self, rows: usize, other: Self) -> Self {
        let parts = vec![self.value, other.value];
        self.push(Op::Concat { rows, parts }, self.width() + other.width())
    }

    pub fn rowwise(self, function: RowFunction, width: usize) -> Self {
        self.then(|x| Op::Rowwise { function, width, x })
    }

    pub fn softmax(self) -> Self {
        self.rowwise(RowFunction::Softmax, self.width())
    }

    pub fn normalize(self, epsilon: f32, centered: bool) -> Self {
        self.rowwise(RowFunction::Normalize { epsilon, centered }, self.width())
    }

    pub fn reduce(self, reduction: Reduction) -> Self {
        self.reduce_axis(reduction, self.width(), 1)
    }

    pub fn reduce_axis(self, reduction: Reduction, length: usize, inner: usize) -> Self {
        self.push(Op::Reduce { reduction, length, inner, x: self.value }, self.width() / length)
    }

    pub fn mean(self) -> Self {
        self.reduce(Reduction::Sum) / self.width() as f32
    }

    /// Adds a layer's numbers to the network.
    pub fn embed(self, Weights { outputs, matrix, bias }: Weights) -> Layer {
        let parameters = &mut self.network.borrow_mut().parameters;
        let (inputs, weights) = (matrix.len() / outputs, parameters.embed(matrix));
        let bias = bias.map(|bias| parameters.embed(bias));
        Layer::new(inputs, outputs, weights, bias)
    }

    /// Applies a layer to each row.
    pub fn layer(self, layer: Layer) -> Self {
        self.push(Op::Dense(layer, self.value), self.width() / layer.inputs * layer.outputs)
    }

    pub fn through(self, weights: Weights) -> Self {
        self.layer(self.embed(weights))
    }

    pub fn matmul(self, outputs: usize) -> Self {
        self.through(Weights::trained(self.width(), outputs))
    }

    /// A dense layer with its bias apart, as exporters write it.
    pub fn dense(self, outputs: usize) -> Self {
        self.matmul(outputs) + [0.1, -0.2, 0.3]
    }
}

macro_rules! operators {
    ($($operator:ident $method:ident),*) => {$(
        impl $operator for Term<'_> {
            type Output = Self;
            fn $method(self, other: Self) -> Self {
                self.with(Binary::$operator, other)
            }
        }

        impl $operator<f32> for Term<'_> {
            type Output = Self;
            fn $method(self, number: f32) -> Self {
                self.with_number(Binary::$operator, number)
            }
        }

        impl<const N: usize> $operator<[f32; N]> for Term<'_> {
            type Output = Self;
            fn $method(self, numbers: [f32; N]) -> Self {
                self.with(Binary::$operator, self.constant(&numbers))
            }
        }

        impl<'a> $operator<Term<'a>> for f32 {
            type Output = Term<'a>;
            fn $method(self, term: Term<'a>) -> Term<'a> {
                term.number(self).with(Binary::$operator, term)
            }
        }
    )*};
}

operators!(Add add, Sub sub, Mul mul, Div div);

impl Neg for Term<'_> {
    type Output = Self;
    fn neg(self) -> Self {
        self.apply(Unary::Neg)
    }
}
