//! Remembers which nodes are one layer or operator to a model's author, for the table of layers.

use std::rc::Rc;

use super::nodes::TensorBuilder;
use super::shape::Shape;
use super::tensor::{Data, Tensor, Type};
use super::value_info::Dependence;
use crate::graph::Value;

/// Something that the author wrote, and that depends on the input.
#[derive(Clone)]
pub struct Module {
    pub role: Role,
    /// What it does, as `conv(kernel = [3, 3]) relu`.
    pub label: String,
    /// From the file, and often empty.
    pub name: String,
    /// Those that are not constants. There is at least one.
    pub inputs: Vec<Shaped>,
    pub results: Vec<Shaped>,
    /// Modules that are tied have the same allocations.
    pub weights: Vec<Rc<[f32]>>,
}

#[derive(Clone)]
pub struct Shaped {
    pub value: Value,
    pub dims: Vec<usize>,
}

/// How a module is shown. A format whose operators are smaller than layers needs all but the first.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    /// It has a row, and a model with one is not shown as a chain.
    Layer,
    /// It has a row.
    Step,
    /// It may share the row of the layer before it.
    Activation,
    /// Several may make one function. Its weights count only where they are a layer's bias.
    Arithmetic,
    /// It has a row, unless it is part of a norm.
    Reduction,
    /// It only arranges numbers for the next operator, and has no row.
    Movement,
    /// It stands for the caller, who reads its inputs.
    Caller,
}

/// A layer as its author knows it.
#[derive(Clone, Copy, Default)]
pub struct Named<'a> {
    /// In snake case, as `conv` or `batch_norm`, and never text from the file. The kernel, stride
    /// and groups of a convolution or a pooling in it are added.
    pub kind: &'a str,
    /// One that is part of the layer, as a chain spells it.
    pub activation: Option<&'a str>,
    /// The author's own name for it, if the file has one.
    pub name: &'a str,
    pub inputs: &'a [Tensor],
    /// All that counts as its parameters. Clones of one tensor count once in the whole model.
    pub weights: &'a [Tensor],
    pub results: &'a [Tensor],
}

/// How many modules there were when a layer began.
#[derive(Clone, Copy)]
pub struct LayerStart(usize);

impl TensorBuilder {
    pub fn begin_layer(&self) -> LayerStart {
        LayerStart(self.modules.borrow().len())
    }

    /// Makes one row in the table of all that was built since `start`.
    pub fn end_layer(&self, start: LayerStart, layer: Named) {
        self.end_operator(start, Role::Layer, layer);
    }

    /// As [`Self::end_layer`], for a loop of so many `turns`. Its kind follows from the `names` of the
    /// tensors in its body, and its weights from the operators there.
    pub fn end_loop<'n>(
        &self,
        start: LayerStart,
        turns: usize,
        names: impl Iterator<Item = &'n str> + Clone,
        layer: Named,
    ) {
        let inner = self.modules_since(start);
        // In a body, a vector that is only added or multiplied is a bias or a gain.
        let is_learnt = |all: &&Rc<[f32]>| all.len() > 1 && all.iter().any(|&number| number != 1.0);
        let weights = inner.iter().flat_map(|module| &module.weights).filter(is_learnt);
        let tensor = |all: &Rc<[f32]>| {
            Tensor::new(Type::Float, Shape::of([all.len()]), Data::Floats(all.clone()))
        };
        let weights = &Vec::from_iter(weights.map(tensor));
        // Keras names the operators of its own cells.
        let is_in_body = |scope| names.clone().any(|name| name.contains(scope));
        let cells = [("/lstm_cell", "lstm"), ("/gru_cell", "gru"), ("/simple_rnn_cell", "rnn")];
        let cell = cells.into_iter().find(|&(scope, _)| is_in_body(scope));
        let kind =
            &cell.map_or_else(|| format!("loop({turns} turns)"), |(_, kind)| kind.to_owned());
        self.end_layer(start, Named { kind, weights, ..layer });
    }

    /// As [`Self::end_layer`], for what may be only a part of a layer. It is a whole one if the
    /// builder has noted a layer in it.
    pub fn end_operator(&self, start: LayerStart, role: Role, named: Named) {
        let inner = self.modules_since(start);
        let sliding = inner.iter().find_map(|inner| inner.label.split_once('('));
        let mut label = match sliding {
            Some((kind, settings)) if kind.starts_with("causal_") => {
                format!("causal_{}({settings}", named.kind)
            }
            Some((_, settings)) => format!("{}({settings}", named.kind),
            None => named.kind.to_owned(),
        };
        label.extend(named.activation.map(|activation| format!(" {activation}")));
        self.note(if inner.is_empty() { role } else { Role::Layer }, label, named);
    }

    /// Notes one of the builder's own layers.
    pub(super) fn module(
        &self,
        label: String,
        inputs: &[&Tensor],
        weights: &[&Tensor],
        results: &[&Tensor],
    ) {
        let [inputs, weights, results] =
            &[inputs, weights, results].map(|all| Vec::from_iter(all.iter().copied().cloned()));
        self.note(Role::Layer, label, Named { inputs, weights, results, ..Named::default() });
    }

    fn note(&self, role: Role, label: String, named: Named) {
        let shaped = |x: &Tensor| match x.data {
            Data::Computed(value) if self.dependence(x) > Dependence::Constants => {
                Some(Shaped { value, dims: x.shape.dims.clone() })
            }
            _ => None,
        };
        let numbers =
            |x: &Tensor| if let Data::Floats(all) = &x.data { Some(all.clone()) } else { None };
        let [inputs, results]: [Vec<_>; 2] =
            [named.inputs, named.results].map(|all| all.iter().filter_map(shaped).collect());
        if !inputs.is_empty() && !results.is_empty() {
            let (name, weights) = (named.name.to_owned(), named.weights.iter().filter_map(numbers));
            let module = Module { role, label, name, inputs, results, weights: weights.collect() };
            self.modules.borrow_mut().push(module);
        }
    }

    /// Takes the modules that were noted since `start`.
    pub fn modules_since(&self, start: LayerStart) -> Vec<Module> {
        self.modules.borrow_mut().split_off(start.0)
    }

    /// Takes all modules of a model that has these `outputs`.
    pub fn modules(&self, outputs: &[Tensor]) -> Vec<Module> {
        let named = Named { inputs: outputs, results: outputs, ..Named::default() };
        self.note(Role::Caller, String::new(), named);
        self.modules.take()
    }
}
