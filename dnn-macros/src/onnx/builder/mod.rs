//! Operations on tensors. Each adds nodes to the graph or, if its operands are constants, folds.

mod arithmetic;
mod batch;
mod contract;
mod facts;
mod rearrange;
mod reduce;
mod whole;

use std::cell::{Cell, RefCell};
use std::rc::Rc;

pub use batch::Batch;
pub use contract::Operand;

use self::contract::Layers;
use self::facts::Facts;
use super::fault::{Fault, Result, invalid, too_large};
use super::integer::Integer;
use super::shape::Shape;
use super::tensor::{Data, Tensor, Type};
use crate::graph::{Graph, Op, Value};
use crate::{limits, numbers};

/// Numbers that the builder may make for any model, so that a small file cannot ask for much.
const BASE_BUDGET: usize = 1 << 23;
/// And how many more for each number that the model stores.
const BUDGET_PER_NUMBER: usize = 32;
/// Reading this many numbers costs as much as making one.
const READS_PER_NUMBER: usize = 8;

/// Its methods take `&self`, so that calls nest as the formulas do.
pub struct Builder {
    batch: Batch,
    graph: RefCell<Graph>,
    /// One for each node.
    facts: RefCell<Vec<Facts>>,
    layers: RefCell<Layers>,
    budget: Cell<usize>,
}

impl Builder {
    pub fn new(inputs: usize, batch: Batch) -> Self {
        Self {
            batch,
            graph: RefCell::new(Graph::new(inputs)),
            facts: RefCell::new(vec![Facts::default()]),
            layers: RefCell::default(),
            budget: Cell::new(BASE_BUDGET),
        }
    }

    /// All of one example's inputs.
    pub fn input(&self) -> Tensor {
        let input = Graph::<usize>::INPUT;
        let width = self.graph.borrow()[input].width;
        Tensor::new(Type::Float, Shape::of([width]), Data::Computed(input))
    }

    pub fn finish(self, output: &Tensor) -> Result<Graph> {
        let output = self.value(output)?;
        Ok(Graph { output, ..self.graph.into_inner() })
    }

    /// Makes room for work on a tensor from the file.
    pub fn allow_for(&self, stored: &Tensor) {
        self.budget.set(self.budget.get().saturating_add(BUDGET_PER_NUMBER * stored.shape.len()));
    }

    /// Pays for a tensor of this shape, before anything of its size is allocated.
    pub fn reserve(&self, shape: &Shape) -> Result<()> {
        let left = self.budget.get().checked_sub(shape.checked_volume()?);
        self.budget.set(left.ok_or_else(|| too_large("it makes too many intermediate numbers"))?);
        Ok(())
    }

    /// Pays for the passes that an operator may make over an input, which keep no numbers.
    pub fn pay_to_read(&self, x: &Tensor) -> Result<()> {
        self.reserve(&Shape::of([x.shape.len() / READS_PER_NUMBER]))
    }

    /// A tensor whose shape may be used, but whose numbers may not reach an output.
    pub fn refused(&self, kind: Type, shape: Shape, fault: Rc<Fault>) -> Result<Tensor> {
        self.reserve(&shape)?;
        let value = self.push(Op::Constant(vec![0.0; shape.len()].into()), shape.len())?;
        self.facts.borrow_mut()[value.0].fault = Some(fault);
        Ok(Tensor::new(kind, shape, Data::Computed(value)))
    }

    /// The fault of a [`Self::refused`] tensor that `x` depends on.
    pub fn fault(&self, x: &Tensor) -> Option<Rc<Fault>> {
        let Data::Computed(value) = x.data else { return None };
        self.facts.borrow()[value.0].fault.clone()
    }

    /// Whether `x` comes straight from a dense layer, so that a constant added to it is a bias.
    pub fn awaits_bias(&self, x: &Tensor) -> bool {
        matches!(x.data, Data::Computed(value) if self.facts.borrow()[value.0].awaits_bias)
    }

    /// The result of the operation that `make` forms from the values of `operands`.
    fn apply(
        &self,
        kind: Type,
        shape: Shape,
        operands: &[&Tensor],
        make: impl FnOnce(&[Value]) -> Op,
    ) -> Result<Tensor> {
        self.reserve(&shape)?;
        for operand in operands {
            operand.kind.computable()?;
        }
        let width = shape.len();
        let data = if width == 0 {
            constant(kind, &[])
        } else if operands.iter().all(|operand| operand.is_constant()) {
            let numbers = operands.iter().map(|x| doubles(x)).collect::<Result<Vec<_>>>()?;
            let op = make(&(0..operands.len()).map(Value).collect::<Vec<_>>());
            constant(kind, &op.evaluate(width, |value| &numbers[value.0]).unwrap_or_default())
        } else {
            let values = operands.iter().map(|x| self.value(x)).collect::<Result<Vec<_>>>()?;
            Data::Computed(self.push(make(&values), width)?)
        };
        Ok(Tensor::new(kind, shape, data))
    }

    /// The node that holds `x`.
    fn value(&self, x: &Tensor) -> Result<Value> {
        let numbers = match &x.data {
            Data::Computed(value) => return Ok(*value),
            Data::Floats(numbers) => numbers.clone(),
            Data::Integers(_) => numbers::map(&doubles(x)?, |n| n as f32).into(),
        };
        let value = self.push(Op::Constant(numbers), x.shape.len())?;
        self.facts.borrow_mut()[value.0].precision = self.precision(x);
        Ok(value)
    }

    fn push(&self, op: Op, width: usize) -> Result<Value> {
        let (mut graph, mut facts) = (self.graph.borrow_mut(), self.facts.borrow_mut());
        if width == 0 {
            return Err(invalid("it computes with an empty tensor"));
        }
        if width > limits::WIDTH {
            let limit = limits::WIDTH;
            return Err(too_large(format!("it has {width} values, and the limit is {limit}")));
        }
        if graph.nodes.len() >= limits::NODES {
            let limit = limits::NODES;
            return Err(too_large(format!("the model passes the limit of {limit} operations")));
        }
        let new = Facts::of(&op, &graph, &facts);
        facts.push(new);
        Ok(graph.push(op, width))
    }
}

fn constant(kind: Type, numbers: &[f64]) -> Data {
    if kind.is_whole() {
        Data::Integers(numbers.iter().map(|&n| Integer::from(n as i64)).collect())
    } else {
        Data::Floats(numbers::map(numbers, |n| n as f32).into())
    }
}

fn doubles(constant: &Tensor) -> Result<Vec<f64>> {
    match &constant.data {
        Data::Floats(numbers) => Ok(numbers::map(numbers, |n| n as f64)),
        _ => Ok(numbers::map(&constant.ints()?, |n| n as f64)),
    }
}
