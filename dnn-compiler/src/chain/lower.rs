//! Turns each step into operations of the graph and a row of the table.

use std::collections::HashMap;
use std::rc::Rc;
use std::vec;

use super::binding::{Binding, BoundLayer, LayerNumbers};
use super::layer::{LayerKind, Role};
use super::requirements;
use crate::builder::recurrent::Cell;
use crate::builder::tensor::Tensor;
use crate::builder::{Batch, TensorBuilder};
use crate::constants::{Array, Assertion, Count, Number, UserConstants, same_width};
use crate::declaration::{Activation, Chain, Located, Mode, Purpose, Step, StepKind, Vector};
use crate::error::{Error, Errors, Refusal, Site};
use crate::graph::{Binary, Network, Parameter, ParameterId, RowFunction, Unary};
use crate::model::Stream;
use crate::table::TableRow;

/// A network, and what the generated code needs beside it.
pub struct Lowered {
    pub network: Network,
    /// Empty if the weights come from a file.
    pub fields: Vec<Field>,
    pub table: Vec<TableRow>,
    pub constants: UserConstants,
    /// Present if the network takes one time step at a time.
    pub stream: Option<Stream>,
}

/// A layer whose weights are values.
pub struct Field {
    pub kind: LayerKind,
    /// The name of the layer's type in the runtime.
    pub type_name: &'static str,
    /// These two are lengths in the graph, so a constant width has its stand-in.
    pub inputs: usize,
    pub outputs: usize,
    /// In the order of the flat list of parameters.
    pub tensors: Vec<(Role, ParameterId)>,
}

/// Lowers a chain with a file's numbers, or without a `binding`, with weights that are values.
pub fn lower(chain: &Chain, binding: Option<Binding>, mode: Mode) -> Result<Lowered, Error> {
    let from_file = binding.is_some();
    let (width, layers, vectors) = match binding {
        Some(Binding { inputs, layers, vectors }) => (inputs.into(), layers, vectors),
        None => (chain.input.value.clone(), Vec::new(), Vec::new()),
    };
    let mut constants = UserConstants::default();
    let builder = TensorBuilder::new(constants.stand_ins.len_of(&width), Batch::Any).in_mode(mode);
    let mut lowering = ChainLowering {
        x: builder.input(),
        width,
        builder,
        fields: Vec::new(),
        table: Vec::new(),
        constants,
        bound_layers: layers.into_iter(),
        vectors: vectors.into_iter(),
        embedded: HashMap::new(),
        cells: HashMap::new(),
        memory: Vec::new(),
        errors: Errors::default(),
    };
    lowering.steps(&chain.steps, "", None);

    let ChainLowering { builder, x, fields, table, memory, mut constants, mut errors, .. } =
        lowering;
    if !from_file {
        let mut widths = vec![&chain.input];
        widths.extend(chain.flattened().iter().filter_map(|step| step.kind.width()));
        let params = table.iter().map(|row| row.params.clone()).collect();
        let limits =
            errors.keep(requirements::within_limits(&widths, params, memory, chain.input.site));
        constants.assertions.extend(limits.into_iter().flatten());
    }
    errors.finish()?;
    let network = builder.finish(&x).map_err(|refusal| refusal.at(chain.input.site))?;
    let stream = chain.flattened().iter().any(|step| step.kind.is_temporal()).then(Stream::default);
    Ok(Lowered { network, fields, table, constants, stream })
}

pub(super) struct ChainLowering {
    pub builder: TensorBuilder,
    /// The result of the latest step, and its width as the user sees it.
    pub x: Tensor,
    pub width: Count,
    pub fields: Vec<Field>,
    table: Vec<TableRow>,
    pub constants: UserConstants,
    pub bound_layers: vec::IntoIter<BoundLayer>,
    vectors: vec::IntoIter<Rc<[f32]>>,
    /// The parameters so far by the address of their numbers, so that tied layers share one.
    pub embedded: HashMap<*const f32, ParameterId>,
    /// The same for recurrent layers. Each entry holds its numbers, so that no others take their place.
    pub cells: HashMap<[Option<*const f32>; 4], (LayerNumbers, Cell)>,
    /// How many values each layer so far remembers.
    pub memory: Vec<Count>,
    pub errors: Errors,
}

impl ChainLowering {
    /// `context` is put before each step's text in the table.
    ///
    /// `last_len` is the length that a residual block's last layer must give. Its width and the
    /// block's may be different constants, which only rustc can compare, but the graph needs one
    /// length to add them.
    fn steps(&mut self, steps: &[Step], context: &str, last_len: Option<usize>) {
        let last_layer = steps.iter().rposition(|step| step.kind.width().is_some());
        for (position, step) in steps.iter().enumerate() {
            let mut row = TableRow {
                step: format!("{context}{}", step.text),
                inputs: self.width.clone(),
                outputs: self.width.clone(),
                tensors: Vec::new(),
                params: 0.into(),
            };
            if let Some(kind) = LayerKind::of(&step.kind) {
                self.layer(kind, step, &mut row, last_len.filter(|_| last_layer == Some(position)));
            }
            self.step(step, &mut row);
            row.outputs = self.width.clone();
            self.table.push(row);
        }
    }

    /// Applies what [`Self::layer`] does not: an activation, or a step that is no layer.
    fn step(&mut self, step: &Step, row: &mut TableRow) {
        match &step.kind {
            StepKind::Dense { activation, .. } | StepKind::Activation(activation) => {
                self.activate(*activation, step);
            }
            StepKind::Recurrent { .. }
            | StepKind::CausalConv { .. }
            | StepKind::LayerNorm { .. }
            | StepKind::RmsNorm { .. }
            | StepKind::BatchNorm { .. } => {}
            StepKind::Standardize { .. } | StepKind::Scale(_) => {
                for (purpose, vector) in step.kind.vectors() {
                    self.vector(purpose, vector, step, row);
                }
            }
            StepKind::Clip { low, high } => self.clip(low, high, step.site),
            StepKind::Residual(steps) => {
                row.step.push_str(": ");
                self.residual(steps, &row.step, step.site);
                row.step.push_str("add");
            }
        }
    }

    fn activate(&mut self, activation: Activation, step: &Step) {
        let softmax = match activation {
            Activation::Linear => return,
            Activation::Unary(function) => {
                return self.advance(step.site, |builder, x| builder.unary(function, x));
            }
            Activation::Softmax => RowFunction::Softmax,
            Activation::LogSoftmax => RowFunction::LogSoftmax,
        };
        self.require(requirements::several_values(&self.width, &step.text, step.site));
        self.advance(step.site, |builder, x| builder.along(x, &[0], softmax));
    }

    fn vector(
        &mut self,
        purpose: Purpose,
        vector: &Located<Vector>,
        step: &Step,
        row: &mut TableRow,
    ) {
        let parameter = match &vector.value {
            Vector::Uniform(number) => self.repeated(&Number::Literal(*number)),
            Vector::Constant(constant) => {
                let array = constant.array(purpose, self.latest_width());
                self.require(requirements::usable(constant, &array, purpose, vector.site));
                let numbers = constant.numbers.as_deref();
                if let Some((count, width)) = numbers.map(<[f32]>::len).zip(self.width.known())
                    && ![1, width].contains(&count)
                {
                    let text = &step.text;
                    let cause = format!(
                        "`{text}` is applied to {width} values, but this array has {count}"
                    );
                    let refusal = Refusal::new(cause, "write one number for each value");
                    self.errors.push(refusal.at(vector.site));
                }
                self.expression(array, numbers)
            }
            Vector::Tensor(name) => {
                row.tensors.push(name.clone());
                let Some(numbers) = self.vectors.next() else {
                    let text = &step.text;
                    let cause =
                        format!("`{text}` names a tensor, but the network has no weight file");
                    if row.tensors.len() == 1 {
                        self.needs_file(&cause, "write constant `[f32; N]` arrays", vector.site);
                    }
                    return;
                };
                self.builder.parameter(Parameter::Embedded(numbers))
            }
        };
        let function = match purpose {
            Purpose::Mean => Binary::Sub,
            Purpose::Divisor(_) => Binary::Div,
            Purpose::Factor => Binary::Mul,
        };
        self.combine(function, parameter, step.site);
    }

    fn clip(&mut self, low: &Number, high: &Number, site: Site) {
        if let (&Number::Literal(low), &Number::Literal(high)) = (low, high) {
            return self.advance(site, |builder, x| builder.unary(Unary::Clip(low, high), x));
        }
        self.constants.assertions.push(requirements::bounds_in_order(low, high, site));
        for (function, bound) in [(Binary::Max, low), (Binary::Min, high)] {
            let bound = self.repeated(bound);
            self.combine(function, bound, site);
        }
    }

    fn residual(&mut self, steps: &[Step], context: &str, site: Site) {
        let (skipped, inputs) = (self.x.clone(), self.width.clone());
        self.steps(steps, context, Some(skipped.shape.len()));
        let (before, after) = (inputs.quoted(), self.width.quoted());
        let refusal = Refusal::new(
            format!("`residual` takes {before} values, but its steps give {after}"),
            "end it where the trainer adds its input, after a layer as wide as that input",
        );
        match same_width(&inputs, &self.width, refusal, site) {
            Ok(assertion) => {
                self.constants.assertions.extend(assertion);
                self.advance(site, |builder, x| builder.add(&skipped, x));
            }
            Err(error) => {
                self.errors.push(error);
                self.x = skipped;
            }
        }
        self.width = inputs;
    }

    /// The width of the latest result as generated code spells it. Unlike `self.width`, it is the
    /// block's own after the last layer of a residual block.
    pub fn latest_width(&self) -> Count {
        self.constants.stand_ins.count(self.x.shape.len())
    }

    fn repeated(&mut self, number: &Number) -> ParameterId {
        let array = Array::Repeated(number.clone(), self.latest_width());
        self.expression(array, number.value().as_ref().map(std::slice::from_ref))
    }

    /// A parameter as wide as the latest result, whose value is a Rust expression. `written` are
    /// its numbers if they are literals, of which a single one stands for all.
    fn expression(&mut self, array: Array, written: Option<&[f32]>) -> ParameterId {
        let len = self.latest_width().known();
        let cycled =
            |(numbers, len): (&[f32], usize)| numbers.iter().copied().cycle().take(len).collect();
        let position = self.constants.arrays.len();
        self.constants.arrays.push(array);
        self.builder.parameter(Parameter::Expression(position, written.zip(len).map(cycled)))
    }

    /// Combines each element with the same element of a parameter.
    fn combine(&mut self, function: Binary, parameter: ParameterId, site: Site) {
        self.advance(site, |builder, x| {
            builder.binary(function, x, &builder.vector(parameter, x.shape.len())?)
        });
    }

    /// Replaces the latest result with `next` of it, or notes the error.
    pub fn advance(
        &mut self,
        site: Site,
        next: impl FnOnce(&TensorBuilder, &Tensor) -> Result<Tensor, Refusal>,
    ) {
        match next(&self.builder, &self.x) {
            Ok(y) => self.x = y,
            Err(refusal) => self.errors.push(refusal.at(site)),
        }
    }

    /// Notes a requirement that has failed, or that rustc must check.
    pub fn require(&mut self, requirement: Result<Option<Assertion>, Error>) {
        self.constants.assertions.extend(self.errors.keep(requirement).flatten());
    }

    pub fn needs_file(&mut self, cause: &str, otherwise: &str, site: Site) {
        let help = format!("add `= \"model.safetensors\"` after the chain, or {otherwise}");
        self.errors.push(Refusal::new(cause, help).at(site));
    }
}
