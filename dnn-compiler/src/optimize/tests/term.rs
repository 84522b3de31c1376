//! Graphs written as Rust arithmetic.

use std::cell::RefCell;
use std::ops::{Add, Div, Mul, Neg, Sub};
use std::rc::Rc;

use crate::graph::{Binary, Graph, Layer, Op, Reduction, Unary, Value};

/// The graph of a function of `inputs` numbers.
pub fn graph(inputs: usize, function: impl FnOnce(Term) -> Term) -> Graph {
    let graph = RefCell::new(Graph::new(inputs));
    let output = function(Term { graph: &graph, value: Graph::<usize>::INPUT }).value;
    Graph { output, ..graph.into_inner() }
}

/// A layer without a bias, whose weights look trained.
pub fn layer(inputs: usize, outputs: usize) -> Layer {
    let mut random = fastrand::Rng::with_seed((inputs * 1000 + outputs) as u64);
    let weight = |_| ((random.f64() - 0.5) * 2.0 / (inputs as f64).sqrt()) as f32;
    Layer { inputs, outputs, weights: (0..inputs * outputs).map(weight).collect(), bias: None }
}

/// A value in a graph that is being written.
#[derive(Clone, Copy)]
pub struct Term<'a> {
    graph: &'a RefCell<Graph>,
    pub value: Value,
}

impl Term<'_> {
    pub fn width(self) -> usize {
        self.graph.borrow()[self.value].width
    }

    pub fn push(self, op: Op, width: usize) -> Self {
        Self { value: self.graph.borrow_mut().push(op, width), ..self }
    }

    /// A constant as wide as this term, which repeats `numbers`.
    pub fn constant(self, numbers: &[f32]) -> Self {
        let numbers = numbers.iter().copied().cycle().take(self.width()).collect();
        self.push(Op::Constant(numbers), self.width())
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

    pub fn splat(self, width: usize) -> Self {
        self.push(Op::Splat(self.value), width)
    }

    pub fn gather(self, positions: impl IntoIterator<Item = usize>) -> Self {
        let positions: Rc<[usize]> = positions.into_iter().collect();
        self.push(Op::Gather(Rc::clone(&positions), self.value), positions.len())
    }

    pub fn join(self, other: Self) -> Self {
        self.push(Op::Concat(vec![self.value, other.value]), self.width() + other.width())
    }

    pub fn reduce(self, reduction: Reduction) -> Self {
        self.push(Op::Reduce(reduction, self.value), 1)
    }

    pub fn mean(self) -> Self {
        self.reduce(Reduction::Sum) / self.width() as f32
    }

    pub fn through(self, layer: impl Into<Rc<Layer>>) -> Self {
        let layer = layer.into();
        self.push(Op::Dense(Rc::clone(&layer), self.value), layer.outputs)
    }

    pub fn matmul(self, outputs: usize) -> Self {
        self.through(layer(self.width(), outputs))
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
