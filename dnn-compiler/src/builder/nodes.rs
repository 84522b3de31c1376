//! The builder's state, and the few ways in which its operations reach the graph.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;

use super::fault::{Fault, Result, invalid, too_large};
use super::feedback::Resumed;
use super::integer::Integer;
use super::memory::Rest;
use super::modules::Module;
use super::shape::Shape;
use super::tensor::{Data, Tensor, Type};
use super::value_info::{Dependence, Precision, ValueInfo};
use crate::declaration::Mode;
use crate::graph::{Graph, Layer, Network, Op, Parameter, ParameterId, Value, View};
use crate::{limits, numbers};

/// Constant numbers that the builder may make for any model, so that a small file cannot ask for
/// much. Computed tensors cost nothing, since they are never made.
const BASE_BUDGET: usize = 1 << 23;
/// And how many more for each number that the model stores.
const BUDGET_PER_NUMBER: usize = 32;
/// Reading this many numbers costs as much as making one.
pub(super) const READS_PER_NUMBER: usize = 8;

/// The batch size that the file declares.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Batch {
    Any,
    /// The file's constants, such as the shape of a `Reshape`, may have this size written in.
    Fixed(usize),
    /// The rows are the steps of a [window](super::window), whose length is fixed or open.
    Window(Option<usize>),
}

/// What was made of a constant, by the constant's address. The entry holds the constant, so that no
/// other can take that address.
type ByAddress<K, T> = RefCell<HashMap<(*const f32, K), (Rc<[f32]>, T)>>;

/// Its methods take `&self`, so that calls nest as the formulas do.
pub struct TensorBuilder {
    pub(super) batch: Batch,
    pub(super) network: RefCell<Network>,
    /// One for each node.
    pub(super) info: RefCell<Vec<ValueInfo>>,
    /// So that tied weights are one parameter.
    constants: ByAddress<(), Value>,
    pub(super) layers: ByAddress<(View, [usize; 2]), Layer>,
    /// For each state, what it becomes at the next step.
    pub(super) updates: RefCell<Vec<Value>>,
    pub(super) resumed: RefCell<Vec<Resumed>>,
    pub(super) modules: RefCell<Vec<Module>>,
    /// So that histories which rest at the same numbers can share their memory.
    pub(super) rests: RefCell<HashMap<Rest, ParameterId>>,
    /// What messages call the operator that is being lowered.
    pub(super) subject: RefCell<Rc<str>>,
    budget: Cell<usize>,
    largest: RefCell<Shape>,
}

impl TensorBuilder {
    pub fn new(inputs: usize, batch: Batch) -> Self {
        Self {
            batch,
            network: RefCell::new(Network::new(inputs)),
            info: RefCell::new(vec![ValueInfo {
                dependence: Dependence::Inputs,
                ..ValueInfo::default()
            }]),
            constants: RefCell::default(),
            layers: RefCell::default(),
            updates: RefCell::default(),
            resumed: RefCell::default(),
            modules: RefCell::default(),
            rests: RefCell::default(),
            subject: RefCell::default(),
            budget: Cell::new(BASE_BUDGET),
            largest: RefCell::new(Shape::of([])),
        }
    }

    /// A builder whose numbers are [replaceable](crate::graph::Parameters::are_replaceable) in this mode.
    pub fn in_mode(mut self, mode: Mode) -> Self {
        self.network.get_mut().parameters.are_replaceable = mode != Mode::Embed;
        self
    }

    pub fn are_numbers_replaceable(&self) -> bool {
        self.network.borrow().parameters.are_replaceable
    }

    /// All of one example's inputs.
    pub fn input(&self) -> Tensor {
        let shape = Shape::of([self.network.borrow().inputs()]);
        Tensor::new(Type::Float, shape, Data::Computed(Graph::INPUT))
    }

    /// The shape of the first of the largest tensors that were computed.
    pub fn largest(&self) -> Vec<usize> {
        self.largest.borrow().dims.clone()
    }

    pub fn finish(self, output: &Tensor) -> Result<Network> {
        let output = self.value(output)?;
        let mut network = self.network.into_inner();
        network.graph.outputs = [vec![output], self.updates.into_inner()].concat();
        Ok(network)
    }

    /// Adds an entry to the table of parameters.
    pub fn parameter(&self, parameter: Parameter) -> ParameterId {
        self.network.borrow_mut().parameters.push(parameter)
    }

    /// A parameter as a vector.
    pub fn vector(&self, id: ParameterId, len: usize) -> Result<Tensor> {
        let value = self.push(Op::Parameter(id), len)?;
        Ok(Tensor::new(Type::Float, Shape::of([len]), Data::Computed(value)))
    }

    /// Makes room for work on a tensor from the file.
    pub fn allow_for(&self, stored: &Tensor) {
        self.budget.set(self.budget.get().saturating_add(BUDGET_PER_NUMBER * stored.shape.len()));
    }

    /// Pays for numbers of this shape, before anything of their size is allocated.
    pub fn reserve(&self, shape: &Shape) -> Result<()> {
        let left = self.budget.get().checked_sub(shape.checked_volume()?).ok_or_else(|| {
            too_large(format!(
                "it makes too many constants, the last of the shape {:?}",
                shape.dims
            ))
        })?;
        self.budget.set(left);
        Ok(())
    }

    /// Pays for the passes that an operator may make over a constant, which keep no numbers.
    pub fn pay_to_read(&self, x: &Tensor) -> Result<()> {
        let numbers = if x.is_constant() { x.shape.len() } else { 0 };
        self.reserve(&Shape::of([numbers / READS_PER_NUMBER]))
    }

    /// A tensor whose shape may be used, but whose numbers may not reach an output.
    pub fn refused(&self, kind: Type, shape: Shape, fault: Rc<Fault>) -> Result<Tensor> {
        let everywhere = View::splat(shape.checked_volume()?);
        let value = self.push(Op::View(everywhere, Graph::INPUT), shape.len())?;
        self.info.borrow_mut()[value.0] = ValueInfo::refused(fault);
        Ok(Tensor::new(kind, shape, Data::Computed(value)))
    }

    /// The fault of a [`Self::refused`] tensor that `x` depends on.
    pub fn fault(&self, x: &Tensor) -> Option<Rc<Fault>> {
        let Data::Computed(value) = x.data else { return None };
        self.info.borrow()[value.0].fault.clone()
    }

    /// Whether `x` comes straight from a dense layer, so that a constant added to it is a bias.
    pub fn awaits_bias(&self, x: &Tensor) -> bool {
        matches!(x.data, Data::Computed(value) if self.info.borrow()[value.0].awaits_bias)
    }

    /// The result of the operation that `make` forms from the values of `operands`.
    pub(super) fn apply(
        &self,
        kind: Type,
        shape: Shape,
        operands: &[&Tensor],
        make: impl FnOnce(&[Value]) -> Op,
    ) -> Result<Tensor> {
        shape.checked_volume()?;
        for operand in operands {
            operand.kind.computable()?;
        }
        if shape.len() == 0 {
            return Ok(Tensor::empty(kind, shape));
        }
        let data = if operands.iter().all(|operand| operand.is_constant()) {
            self.reserve(&shape)?;
            let numbers = operands.iter().map(|x| doubles(x)).collect::<Result<Vec<_>>>()?;
            let op = make(&(0..operands.len()).map(Value).collect::<Vec<_>>());
            let parameters = &self.network.borrow().parameters;
            constant(kind, &op.evaluate(parameters, &|value| &numbers[value.0]).unwrap_or_default())
        } else {
            if shape.len() > limits::VALUES {
                let (dims, limit) = (&shape.dims, limits::VALUES);
                let cause = format!("it has the shape {dims:?}, past the limit of {limit} values");
                return Err(too_large(cause));
            }
            if shape.len() > self.largest.borrow().len() {
                self.largest.replace(shape.clone());
            }
            let values = operands.iter().map(|x| self.value(x)).collect::<Result<Vec<_>>>()?;
            Data::Computed(self.push(make(&values), shape.len())?)
        };
        Ok(Tensor::new(kind, shape, data))
    }

    /// `x` as a node of the graph, so that nothing is folded into it.
    pub(super) fn computed(&self, x: &Tensor) -> Result<Tensor> {
        Ok(Tensor { data: Data::Computed(self.value(x)?), ..x.clone() })
    }

    /// The node that holds `x`.
    pub(super) fn value(&self, x: &Tensor) -> Result<Value> {
        let embed = |numbers: &Rc<[f32]>| {
            self.push(
                Op::Parameter(self.parameter(Parameter::Embedded(Rc::clone(numbers)))),
                x.shape.len(),
            )
        };
        match &x.data {
            Data::Computed(value) => Ok(*value),
            // Exporters store equal tensors once, as the zeros of an untrained model are.
            Data::Floats(numbers) if self.are_numbers_replaceable() => embed(numbers),
            Data::Floats(numbers) => remember(&self.constants, numbers, (), || embed(numbers)),
            Data::Integers(integers) => {
                let value = embed(&numbers::map(&doubles(x)?, |n| n as f32).into())?;
                self.info.borrow_mut()[value.0] = ValueInfo::of_integers(integers);
                Ok(value)
            }
        }
    }

    pub(super) fn push(&self, op: Op, len: usize) -> Result<Value> {
        let (mut network, mut info) = (self.network.borrow_mut(), self.info.borrow_mut());
        if len == 0 {
            return Err(invalid("it computes with an empty tensor"));
        }
        if network.graph.nodes.len() >= limits::NODES {
            let limit = limits::NODES;
            return Err(too_large(format!("the model passes the limit of {limit} operations")));
        }
        let new = ValueInfo::of(&op, &network.parameters, &info);
        info.push(new);
        Ok(network.graph.push(op, len))
    }

    pub(super) fn precision(&self, x: &Tensor) -> Precision {
        match &x.data {
            Data::Computed(value) if x.kind.is_whole() => self.info.borrow()[value.0].precision,
            Data::Integers(integers) => ValueInfo::of_integers(integers).precision,
            Data::Computed(_) | Data::Floats(_) => Precision::Exact,
        }
    }
}

/// What `make` gives the first time that it is asked for this constant and this key.
pub(super) fn remember<K: Eq + std::hash::Hash, T: Copy>(
    known: &ByAddress<K, T>,
    constant: &Rc<[f32]>,
    key: K,
    make: impl FnOnce() -> Result<T>,
) -> Result<T> {
    let key = (constant.as_ptr(), key);
    if let Some(&(_, made)) = known.borrow().get(&key) {
        return Ok(made);
    }
    let made = make()?;
    known.borrow_mut().insert(key, (Rc::clone(constant), made));
    Ok(made)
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
        Data::Integers(_) | Data::Computed(_) => Ok(numbers::map(&constant.ints()?, |n| n as f64)),
    }
}
