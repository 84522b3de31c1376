//! One step of an LSTM, a GRU or a plain recurrent layer.

use super::fault::{Result, invalid};
use super::nodes::TensorBuilder;
use super::shape::Shape;
use super::tensor::{Tensor, Type};
use crate::graph::{GateLayout, Layer, Op, Parameter, ParameterId, Tuning, Unary};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum CellKind {
    /// The gates are input, forget, candidate and output.
    Lstm,
    /// The gates are reset, update and candidate. The reset gate multiplies the hidden product.
    Gru,
    /// As `Gru`, but the reset gate multiplies the state, before its product.
    GruResetBefore,
    Rnn,
}

/// A recurrent layer's numbers as PyTorch keeps them: a row for each cell of each gate in turn.
pub struct CellWeights<'a> {
    pub input: &'a [f32],
    pub hidden: &'a [f32],
    pub input_bias: Option<&'a [f32]>,
    pub hidden_bias: Option<&'a [f32]>,
}

/// A recurrent layer. The outputs of its dense layers are in the order of a [`GateLayout`].
#[derive(Clone, Copy)]
pub struct Cell {
    pub kind: CellKind,
    pub input: Layer,
    /// Its inputs are the cells.
    pub hidden: Layer,
    /// With [`CellKind::GruResetBefore`], the last gate's hidden product, which `hidden` then lacks.
    pub candidate: Option<Layer>,
    /// The weights with which an LSTM's input, forget and output gates see its cell state.
    pub peepholes: Option<[ParameterId; 3]>,
    /// The magnitude that an LSTM's cell state is clipped to at each step.
    pub memory_clip: Option<f32>,
}

/// The places in a cell where a function is applied, which ONNX calls f, g and h.
#[derive(Clone, Copy, PartialEq)]
pub enum Nonlinearity {
    Gate,
    /// Also the one function of a plain recurrent layer.
    Candidate,
    /// Of an LSTM's cell state.
    Output,
}

/// Applies the function that belongs in a place.
pub type Activate<'a> = &'a dyn Fn(&TensorBuilder, Nonlinearity, &Tensor) -> Result<Tensor>;

/// The sigmoid for gates, and otherwise tanh.
pub fn usual_functions(builder: &TensorBuilder, place: Nonlinearity, x: &Tensor) -> Result<Tensor> {
    builder.unary(if place == Nonlinearity::Gate { Unary::GateSigmoid } else { Unary::GateTanh }, x)
}

/// Puts a GRU's tensor, whose gates are update, reset and candidate, in PyTorch's order.
pub fn put_reset_first(numbers: &mut [f32]) {
    let gate = numbers.len() / 3;
    numbers[..2 * gate].rotate_left(gate);
}

impl CellKind {
    pub fn gates(self) -> usize {
        match self {
            Self::Lstm => 4,
            Self::Gru | Self::GruResetBefore => 3,
            Self::Rnn => 1,
        }
    }

    /// The hidden state, and for an LSTM the cell state after it.
    pub fn states(self) -> usize {
        if self == Self::Lstm { 2 } else { 1 }
    }
}

impl TensorBuilder {
    /// Embeds a layer of so many `cells`.
    pub fn cell(&self, kind: CellKind, cells: usize, weights: &CellWeights) -> Result<Cell> {
        let &CellWeights { input, hidden, input_bias, hidden_bias } = weights;
        let (gates, rows) = (kind.gates(), kind.gates().saturating_mul(cells));
        let fits = !input.is_empty()
            && input.len().is_multiple_of(rows)
            && hidden.len() == rows.saturating_mul(cells)
            && input_bias.iter().chain(&hidden_bias).all(|bias| bias.len() == rows);
        if !fits {
            return Err(invalid(format!("its weights do not fit {cells} cells of {gates} gates")));
        }

        let layer = |weights: &[f32], bias: Option<&[f32]>, first: usize, count: usize| {
            let layout = GateLayout { gates: count, cells };
            let embed = |numbers: &[f32]| {
                let width = numbers.len() / rows;
                let arranged = in_gate_order(layout, &numbers[first * cells * width..], width);
                self.parameter(Parameter::Embedded(arranged.into()))
            };
            let (inputs, outputs) = (weights.len() / rows, layout.sums());
            Layer::new(inputs, outputs, embed(weights), bias.map(embed))
        };
        let together = if kind == CellKind::GruResetBefore { gates - 1 } else { gates };
        Ok(Cell {
            kind,
            input: layer(input, input_bias, 0, gates),
            hidden: layer(hidden, hidden_bias, 0, together),
            candidate: (together < gates).then(|| layer(hidden, hidden_bias, together, 1)),
            peepholes: None,
            memory_clip: None,
        })
    }

    /// Runs a layer that keeps its own states, and gives the hidden one. `rest` has the first
    /// value of each, or is empty for zeros.
    pub fn recurrent(
        &self,
        cell: &Cell,
        activate: Activate,
        x: &Tensor,
        rest: &[&[f32]],
    ) -> Result<Tensor> {
        let state =
            |index: usize| self.state(Shape::of([cell.hidden.inputs]), rest.get(index).copied());
        let states = (0..cell.kind.states()).map(state).collect::<Result<Vec<_>>>()?;
        let before: Vec<Tensor> = states.iter().map(|state| state.value.clone()).collect();
        let mut after = self.advance(cell, activate, x, &before)?;
        states.iter().zip(&after).try_for_each(|(state, next)| self.update(state, next))?;
        Ok(after.swap_remove(0))
    }

    /// The states after one step on `x`. All may have several rows, and the results have the shape
    /// that [`Self::dense`] would give.
    pub fn advance(
        &self,
        cell: &Cell,
        activate: Activate,
        x: &Tensor,
        states: &[Tensor],
    ) -> Result<Vec<Tensor>> {
        let cells = cell.hidden.inputs;
        let rows = x.shape.len() / cell.input.inputs;
        let fits = rows * cell.input.inputs == x.shape.len()
            && states.len() == cell.kind.states()
            && states.iter().all(|state| state.shape.len() == rows * cells);
        if !fits {
            return Err(invalid("its input or its state does not fit its weights"));
        }
        self.advance_by_sums(cell, activate, &self.dense(x, cell.input)?, states)
    }

    /// The same, from what the input layer makes of `x`.
    pub(super) fn advance_by_sums(
        &self,
        cell: &Cell,
        activate: Activate,
        of_input: &Tensor,
        states: &[Tensor],
    ) -> Result<Vec<Tensor>> {
        use Nonlinearity::{Candidate, Gate, Output};
        let (cells, rows) = (cell.hidden.inputs, of_input.shape.len() / cell.input.outputs);
        let shape = if rows == 1 { Shape::of([cells]) } else { Shape::of([rows, cells]) };
        let state = |index: usize| states[index].with_shape(shape.clone());
        let product = |x: &Tensor, layer| self.dense(x, Layer { tuning: Tuning::Latency, ..layer });
        let of_hidden = product(&state(0), cell.hidden)?;

        let pick = |sums: &Tensor, gates: usize, gate: usize| {
            let layout = GateLayout { gates, cells };
            self.apply(Type::Float, shape.clone(), &[sums], |x| Op::Gate(gate, layout, x[0]))
        };
        let gates = cell.kind.gates();
        let from_hidden =
            |gate| pick(&of_hidden, gates - usize::from(cell.candidate.is_some()), gate);
        let finish = |place, gate, from_hidden: Tensor| {
            activate(self, place, &self.add(&pick(of_input, gates, gate)?, &from_hidden)?)
        };
        let gate = |place, gate| finish(place, gate, from_hidden(gate)?);

        match cell.kind {
            CellKind::Rnn => Ok(vec![activate(
                self,
                Candidate,
                &self.add(&of_input.with_shape(shape.clone()), &of_hidden)?,
            )?]),
            CellKind::Lstm => {
                let peeping = |index, peephole: usize, memory: &Tensor| {
                    let Some(all) = cell.peepholes else { return gate(Gate, index) };
                    let seen = self.mul(memory, &self.vector(all[peephole], cells)?)?;
                    finish(Gate, index, self.add(&from_hidden(index)?, &seen)?)
                };
                let added = self.mul(&peeping(0, 0, &state(1))?, &gate(Candidate, 2)?)?;
                let mut memory =
                    self.add(&self.mul(&peeping(1, 1, &state(1))?, &state(1))?, &added)?;
                if let Some(most) = cell.memory_clip {
                    memory = self.unary(Unary::Clip(-most, most), &memory)?;
                }
                let output = peeping(3, 2, &memory)?;
                Ok(vec![self.mul(&output, &activate(self, Output, &memory)?)?, memory])
            }
            CellKind::Gru | CellKind::GruResetBefore => {
                let (reset, update) = (gate(Gate, 0)?, gate(Gate, 1)?);
                let from_hidden = match cell.candidate {
                    Some(layer) => product(&self.mul(&reset, &state(0))?, layer)?,
                    None => self.mul(&reset, &from_hidden(2)?)?,
                };
                let share = self.sub(&Tensor::float(1.0), &update)?;
                let added = self.mul(&share, &finish(Candidate, 2, from_hidden)?)?;
                Ok(vec![self.add(&self.mul(&update, &state(0))?, &added)?])
            }
        }
    }
}

/// The first rows of `numbers`, each of this `width`, in the places that `layout` gives them.
fn in_gate_order(layout: GateLayout, numbers: &[f32], width: usize) -> Vec<f32> {
    let mut arranged = vec![0.0; layout.sums() * width];
    for (row, numbers) in numbers.chunks(width).take(layout.gates * layout.cells).enumerate() {
        let position = layout.position(row / layout.cells, row % layout.cells);
        arranged[position * width..][..width].copy_from_slice(numbers);
    }
    arranged
}
