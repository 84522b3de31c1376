//! Lowers the steps that have tensors, which are a file's or a field's.

use std::rc::Rc;

use super::binding::LayerNumbers;
use super::layer::{LayerKind, Role};
use super::lower::{ChainLowering, Field};
use super::requirements;
use crate::builder::fault::Result;
use crate::builder::recurrent::{Cell, CellWeights, Nonlinearity, usual_functions};
use crate::builder::tensor::Tensor;
use crate::constants::Count;
use crate::declaration::{CellKind, Step};
use crate::graph::{Binary, Layer, Parameter, ParameterId, RowFunction};
use crate::table::TableRow;

/// Where a layer's tensors are.
enum Weights {
    File(LayerNumbers),
    Field(Vec<(Role, ParameterId)>),
}

impl ChainLowering {
    /// Applies the step's tensors: the file's next layer, or else a new field. `len` is the length
    /// that it must give, if it ends a residual block.
    pub(super) fn layer(
        &mut self,
        mut kind: LayerKind,
        step: &Step,
        row: &mut TableRow,
        len: Option<usize>,
    ) {
        let inputs = self.x.shape.len();
        let (outputs, weights) = if let Some(layer) = self.bound_layers.next() {
            let outputs = layer.outputs.unwrap_or(inputs);
            self.width = outputs.into();
            row.tensors = layer.tensors;
            row.params = layer.params.into();
            if let (LayerKind::Recurrent { cell, .. }, Some(stored)) = (&mut kind, layer.cell) {
                *cell = stored;
            }
            (outputs, Weights::File(layer.numbers))
        } else if let Some((type_name, roles)) = kind.as_field() {
            let mut outputs = inputs;
            if let Some(width) = step.kind.width() {
                self.width = width.value.clone();
                outputs = len.unwrap_or(self.constants.stand_ins.len_of(&self.width));
            }
            let axes = roles.iter().map(|&role| kind.axes(role, &row.inputs, &self.width));
            let lens = axes.filter_map(|axes| axes.into_iter().reduce(Count::times));
            row.params = lens.reduce(Count::plus).unwrap_or(0.into());
            let given = |&role: &Role| (role, self.builder.parameter(Parameter::Given));
            let tensors: Vec<_> = roles.iter().map(given).collect();
            self.fields.push(Field { kind, type_name, inputs, outputs, tensors: tensors.clone() });
            (outputs, Weights::Field(tensors))
        } else {
            let cause = "`batch_norm` needs the running statistics of a weight file";
            return self.needs_file(cause, "fold it into the dense layer before it", step.site);
        };

        let y = match self.make_room(kind, &row.inputs, step) {
            true => self.apply(kind, &weights, outputs),
            // The later steps are still checked, for which they need only the width.
            false => self.builder.vector(self.builder.parameter(Parameter::Given), outputs),
        };
        self.advance(step.site, |_, _| y);
    }

    /// Counts what the layer remembers, and tells whether all is within the limits so far.
    fn make_room(&mut self, kind: LayerKind, inputs: &Count, step: &Step) -> bool {
        let Some(memory) = kind.memory(inputs, &self.width) else { return true };
        let had_room = requirements::has_room(&self.memory);
        self.memory.push(memory);
        if !requirements::has_room(&self.memory) {
            if had_room {
                self.errors.push(requirements::too_much_memory().at(step.site));
            }
            return false;
        }
        let LayerKind::CausalConv(taps) = kind else { return true };
        let window = requirements::window_fits(inputs, taps.count, step);
        let fits = window.is_ok();
        self.require(window);
        fits
    }

    /// The layer's result. A missing bias, scale or mean is skipped.
    fn apply(&mut self, kind: LayerKind, weights: &Weights, outputs: usize) -> Result<Tensor> {
        let normalize = |epsilon, centered| {
            self.builder.along(&self.x, &[0], RowFunction::Normalize { epsilon, centered })
        };
        let mut y = match kind {
            LayerKind::Dense => {
                let layer = self.dense(weights, INPUT, self.x.shape.len(), outputs);
                return self.builder.dense(&self.x, layer);
            }
            LayerKind::CausalConv(taps) => {
                let window = self.latest_width().repeated(taps.count);
                let inputs = self.constants.stand_ins.len_of(&window);
                let layer = self.dense(weights, INPUT, inputs, outputs);
                return self.builder.convolve(&self.x, taps, layer);
            }
            LayerKind::Recurrent { cell, function } => {
                let cell = self.cell(cell, weights, outputs)?;
                let activate = |builder: &_, place, x: &_| match place {
                    Nonlinearity::Gate => usual_functions(builder, place, x),
                    Nonlinearity::Candidate | Nonlinearity::Output => {
                        self.builder.unary(function.in_cell(), x)
                    }
                };
                return self.builder.recurrent(&cell, &activate, &self.x, &[]);
            }
            LayerKind::LayerNorm { epsilon } => normalize(epsilon, true)?,
            LayerKind::RmsNorm { epsilon } => normalize(epsilon, false)?,
            LayerKind::BatchNorm => self.x.clone(),
        };
        for (role, function) in
            [(Role::Mean, Binary::Sub), (Role::Scale, Binary::Mul), (Role::Bias, Binary::Add)]
        {
            if let Some(id) = self.parameter(weights, role) {
                y = self.builder.binary(function, &y, &self.builder.vector(id, outputs)?)?;
            }
        }
        Ok(y)
    }

    fn dense(
        &mut self,
        weights: &Weights,
        roles: [Role; 2],
        inputs: usize,
        outputs: usize,
    ) -> Layer {
        let [matrix, bias] = roles.map(|role| self.parameter(weights, role));
        let weights = matrix.expect("a dense layer has a matrix");
        Layer::new(inputs, outputs, weights, bias)
    }

    /// A file's rows are put in the order of the gates now, and a field's when it is filled.
    fn cell(&mut self, kind: CellKind, weights: &Weights, cells: usize) -> Result<Cell> {
        let Weights::File(numbers) = weights else {
            let sums = self.constants.stand_ins.count(cells).gate_sums(kind.gates());
            let sums = self.constants.stand_ins.len_of(&sums);
            let input = self.dense(weights, INPUT, self.x.shape.len(), sums);
            let hidden = self.dense(weights, HIDDEN, cells, sums);
            return Ok(Cell {
                kind,
                input,
                hidden,
                candidate: None,
                peepholes: None,
                memory_clip: None,
            });
        };
        let [[input, input_bias], [hidden, hidden_bias]] = [INPUT, HIDDEN]
            .map(|roles| roles.map(|role| find(numbers, role).map(|numbers| &numbers[..])));
        let addresses = [input, hidden, input_bias, hidden_bias].map(|of| of.map(<[f32]>::as_ptr));
        let (input, hidden) = input.zip(hidden).expect("a recurrent layer has two matrices");
        if let Some(&(_, tied)) = self.cells.get(&addresses) {
            return Ok(tied);
        }
        let stored = CellWeights { input, hidden, input_bias, hidden_bias };
        let cell = self.builder.cell(kind, cells, &stored)?;
        self.cells.insert(addresses, (numbers.clone(), cell));
        Ok(cell)
    }

    fn parameter(&mut self, weights: &Weights, role: Role) -> Option<ParameterId> {
        let numbers = match weights {
            Weights::Field(tensors) => return find(tensors, role).copied(),
            Weights::File(numbers) => find(numbers, role)?,
        };
        let embed = || self.builder.parameter(Parameter::Embedded(Rc::clone(numbers)));
        Some(*self.embedded.entry(numbers.as_ptr()).or_insert_with(embed))
    }
}

/// The matrix and the bias of a layer's product with its input, and of that with its state.
const INPUT: [Role; 2] = [Role::Matrix, Role::Bias];
const HIDDEN: [Role; 2] = [Role::HiddenMatrix, Role::HiddenBias];

fn find<T>(tensors: &[(Role, T)], role: Role) -> Option<&T> {
    tensors.iter().find(|tensor| tensor.0 == role).map(|tensor| &tensor.1)
}
