//! The nodes and the table row of each step.

use std::rc::Rc;
use std::vec;

use proc_macro2::Span;
use quote::{ToTokens, quote};

use super::{Binding, Lowered, Module, Numbers, constants};
use crate::error::{Error, Errors, Refusal};
use crate::graph::{Binary, Graph, Op, Unary, Value};
use crate::model::{Assertion, Count, Field, Row};
use crate::syntax::{Activation, Chain, Constant, Kind, Number, Purpose, Spanned, Step, Vector};

/// Without a binding, the weights are values.
pub fn lower(chain: &Chain, binding: Option<Binding>) -> Result<Lowered, Error> {
    let from_file = binding.is_some();
    let (inputs, modules, vectors) = match binding {
        Some(Binding { inputs, modules, vectors }) => (inputs.into(), modules, vectors),
        None => (chain.input.value.clone(), Vec::new(), Vec::new()),
    };
    let mut lowering = Lowering {
        lowered: Lowered {
            graph: Graph::new(inputs),
            fields: Vec::new(),
            table: Vec::new(),
            assertions: Vec::new(),
        },
        modules: modules.into_iter(),
        vectors: vectors.into_iter(),
        errors: Errors::default(),
    };
    lowering.steps(&chain.steps, "");

    let Lowering { mut lowered, mut errors, .. } = lowering;
    if !from_file {
        let mut widths = vec![&chain.input];
        widths.extend(chain.flattened().iter().filter_map(|step| match &step.kind {
            Kind::Dense { width, .. } => Some(width),
            _ => None,
        }));
        let params: Vec<_> = lowered.table.iter().map(|row| &row.params).collect();
        let limits = errors.keep(constants::within_limits(&widths, &params, chain.input.span));
        lowered.assertions.extend(limits.into_iter().flatten());
    }
    errors.finish().map(|()| lowered)
}

/// Appends to a graph whose output is always the latest step's.
struct Lowering {
    lowered: Lowered,
    modules: vec::IntoIter<Module>,
    vectors: vec::IntoIter<Rc<[f32]>>,
    errors: Errors,
}

impl Lowering {
    /// `context` goes before each step in the table.
    fn steps(&mut self, steps: &[Step], context: &str) {
        for step in steps {
            let mut row = Row {
                step: format!("{context}{}", step.text),
                inputs: self.width(),
                outputs: self.width(),
                tensors: Vec::new(),
                params: 0.into(),
            };
            self.step(step, &mut row);
            row.outputs = self.width();
            self.lowered.table.push(row);
        }
    }

    fn step(&mut self, step: &Step, row: &mut Row) {
        match &step.kind {
            Kind::Dense { activation, width } => {
                if !self.module(row) {
                    let (inputs, outputs) = (self.width(), width.value.clone());
                    row.params = constants::dense_params(&inputs, &outputs);
                    let field = self.field(Field::Dense { inputs, outputs });
                    self.resize(|x| Op::FieldDense(field, x), width.value.clone());
                }
                self.activate(*activation, step);
            }
            Kind::Activation(activation) => self.activate(*activation, step),
            Kind::LayerNorm { epsilon } => {
                self.apply(|input| Op::Normalize { input, epsilon: *epsilon, centered: true });
                if !self.module(row) {
                    row.params = constants::layer_norm_params(&self.width());
                    let field = self.field(Field::LayerNorm { width: self.width() });
                    self.combine(Binary::Mul, Op::FieldWeight(field));
                    self.combine(Binary::Add, Op::FieldBias(field));
                }
            }
            Kind::RmsNorm { epsilon } => {
                self.apply(|input| Op::Normalize { input, epsilon: *epsilon, centered: false });
                if !self.module(row) {
                    row.params = self.width();
                    let field = self.field(Field::RmsNorm { width: self.width() });
                    self.combine(Binary::Mul, Op::FieldWeight(field));
                }
            }
            Kind::BatchNorm { .. } => {
                if !self.module(row) {
                    let cause = "`batch_norm` needs the running statistics of a weight file";
                    self.needs_file(cause, "fold it into the dense layer before it", step.span);
                }
            }
            Kind::Standardize { .. } | Kind::Scale(_) => {
                for (purpose, vector) in step.kind.vectors() {
                    self.vector(purpose, vector, step, row);
                }
            }
            Kind::Clip { low, high } => self.clip(low, high, step.span),
            Kind::Residual(steps) => {
                row.step.push_str(": ");
                self.residual(steps, &row.step, step.span);
                row.step.push_str("add");
            }
        }
    }

    /// Applies the file's next module. Returns `false` if the weights are values.
    fn module(&mut self, row: &mut Row) -> bool {
        let Some(Module { tensors, params, numbers }) = self.modules.next() else { return false };
        (row.tensors, row.params) = (tensors, params.into());
        match numbers {
            Numbers::Dense(layer) => {
                let outputs = layer.outputs.into();
                self.resize(|x| Op::Dense(layer, x), outputs);
            }
            Numbers::Affine { mean, scale, bias } => {
                let parts = [(Binary::Sub, mean), (Binary::Mul, scale), (Binary::Add, bias)];
                for (function, numbers) in parts {
                    if let Some(numbers) = numbers {
                        self.combine(function, Op::Constant(numbers));
                    }
                }
            }
        }
        true
    }

    fn activate(&mut self, activation: Activation, step: &Step) {
        let softmax = match activation {
            Activation::Linear => return,
            Activation::Unary(function) => return self.apply(|x| Op::Unary(function, x)),
            Activation::Softmax => Op::Softmax,
            Activation::LogSoftmax => Op::LogSoftmax,
        };
        self.require(constants::several_values(&self.width(), &step.text, step.span));
        self.apply(softmax);
    }

    fn vector(&mut self, purpose: Purpose, vector: &Spanned<Vector>, step: &Step, row: &mut Row) {
        let function = match purpose {
            Purpose::Mean => Binary::Sub,
            Purpose::Divisor(_) => Binary::Div,
            Purpose::Factor => Binary::Mul,
        };
        match &vector.value {
            Vector::Uniform(number) => {
                self.combine(function, self.repeated(&Number::Literal(*number)))
            }
            Vector::Constant(Constant { array, numbers }) => {
                self.require(constants::usable(array, numbers.as_deref(), purpose, vector.span));
                if let (Some(numbers), Count::Known(width)) = (numbers, self.width())
                    && ![1, width].contains(&numbers.len())
                {
                    let cause = format!(
                        "`{}` is applied to {width} values, but this array has {}",
                        step.text,
                        numbers.len()
                    );
                    let refusal = Refusal::new(cause, "write one number for each value");
                    self.errors.push(refusal.at(vector.span));
                }
                self.combine(function, Op::Expression(array.clone(), numbers.clone()));
            }
            Vector::Tensor(name) => {
                if let Some(numbers) = self.vectors.next() {
                    self.combine(function, Op::Constant(numbers));
                } else if row.tensors.is_empty() {
                    let cause = format!(
                        "`{}` names a tensor, but the network has no weight file",
                        step.text
                    );
                    self.needs_file(&cause, "write constant `[f32; N]` arrays", vector.span);
                }
                row.tensors.push(name.clone());
            }
        }
    }

    /// A vector of the present width.
    fn repeated(&self, number: &Number) -> Op {
        let width = self.width();
        Op::Expression(quote!([#number; #width]), number.value().map(|value| [value].into()))
    }

    fn clip(&mut self, low: &Number, high: &Number, span: Span) {
        if let (Number::Literal(low), Number::Literal(high)) = (low, high) {
            return self.apply(|x| Op::Unary(Unary::Clip(*low, *high), x));
        }
        self.lowered.assertions.push(constants::bounds_in_order(low, high, span));
        self.combine(Binary::Max, self.repeated(low));
        self.combine(Binary::Min, self.repeated(high));
    }

    fn residual(&mut self, steps: &[Step], context: &str, span: Span) {
        let (skipped, inputs) = (self.lowered.graph.output, self.width());
        self.steps(steps, context);
        let outputs = self.width();
        let [before, after] = [&inputs, &outputs].map(|width| match width {
            Count::Known(_) => width.to_token_stream().to_string(),
            Count::Expression(written) => format!("`{written}`"),
        });
        let refusal = Refusal::new(
            format!("`residual` takes {before} values, but its steps give {after}"),
            "end it where the trainer adds its input, after a layer as wide as that input",
        );
        self.require(constants::same_width(&inputs, &outputs, refusal, span));
        self.resize(|x| Op::Binary(Binary::Add, skipped, x), inputs);
    }

    /// Notes a requirement that has failed, or that the compiler must check.
    fn require(&mut self, requirement: Result<Option<Assertion>, Error>) {
        self.lowered.assertions.extend(self.errors.keep(requirement).flatten());
    }

    fn needs_file(&mut self, cause: &str, otherwise: &str, span: Span) {
        let help = format!("add `= \"model.safetensors\"` after the chain, or {otherwise}");
        self.errors.push(Refusal::new(cause, help).at(span));
    }

    fn field(&mut self, field: Field) -> usize {
        self.lowered.fields.push(field);
        self.lowered.fields.len() - 1
    }

    fn width(&self) -> Count {
        let graph = &self.lowered.graph;
        graph[graph.output].width.clone()
    }

    fn resize(&mut self, op: impl FnOnce(Value) -> Op, width: Count) {
        let graph = &mut self.lowered.graph;
        graph.output = graph.push(op(graph.output), width);
    }

    fn apply(&mut self, op: impl FnOnce(Value) -> Op) {
        self.resize(op, self.width());
    }

    /// Combines each element with the same element of a vector that has no operands.
    fn combine(&mut self, function: Binary, vector: Op) {
        let width = self.width();
        let vector = self.lowered.graph.push(vector, width);
        self.apply(|x| Op::Binary(function, x, vector));
    }
}
