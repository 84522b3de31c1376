//! Takes the numbers out of a module's tensors, and checks each of them.
//!
//! Macros are built unoptimized, so the loops over matrices use plain indices.

use std::rc::Rc;

use super::cell::{Cell, Form, GateOrder, Gates, columns_and_rows};
use super::module::Module;
use super::request::LayerSlot;
use super::wording::described;
use crate::builder::recurrent::put_reset_first;
use crate::chain::{LayerNumbers, Role};
use crate::declaration::{MatrixLayout, StepKind};
use crate::error::Refusal;
use crate::tensors::{self, StoredData, StoredTensor};
use crate::text::quoted;

pub struct Reader<'a> {
    pub path: &'a str,
}

impl Reader<'_> {
    /// The numbers in the form that the layer computes with.
    pub fn module(&self, slot: &LayerSlot, module: &Module) -> Result<LayerNumbers, Refusal> {
        let read =
            |tensor: Option<&StoredTensor>| tensor.map(|tensor| self.floats(tensor)).transpose();
        let (weight, bias) = (read(module.weight)?, read(module.bias)?);
        let mut numbers = vec![(Role::Mean, read(module.mean)?), (Role::Bias, bias)];
        if let (Some(matrix), Some(stored), Some(_)) = (module.weight, &weight, slot.width) {
            let mut weights = match module.gain {
                Some(gain) => self.weight_norm(matrix, stored, gain)?.into(),
                None => Rc::clone(stored),
            };
            if let (Some(MatrixLayout::InOut), Some(outputs)) = (module.layout, module.outputs()) {
                weights = transposed(&weights, outputs).into();
            } else if let Some([_, inputs, taps]) = module.kernel() {
                let rows = weights.chunks(inputs * taps).map(|row| transposed(row, taps));
                weights = rows.collect::<Vec<_>>().concat().into();
            }
            numbers.push((Role::Matrix, Some(weights)));
        } else if let (StepKind::BatchNorm { epsilon }, Some(variance)) =
            (&slot.step.kind, module.variance)
        {
            let scale = self.batch_scale(weight.as_deref(), variance, *epsilon)?;
            numbers.push((Role::Scale, Some(scale)));
        } else {
            numbers.push((Role::Scale, weight));
        }
        Ok(numbers.into_iter().filter_map(|(role, numbers)| Some((role, numbers?))).collect())
    }

    /// A recurrent layer's numbers as PyTorch keeps them.
    pub fn cell(
        &self,
        cell: &Cell,
        layout: Option<MatrixLayout>,
        form: Form,
    ) -> Result<LayerNumbers, Refusal> {
        const ROLES: [Role; 4] = [Role::Matrix, Role::HiddenMatrix, Role::Bias, Role::HiddenBias];
        let mut joined = [const { Vec::new() }; 4];
        for gates in cell.parts() {
            for (all, numbers) in joined.iter_mut().zip(self.gates(gates, layout)?) {
                all.extend_from_slice(&numbers);
            }
        }
        for numbers in &mut joined {
            if form.gates == GateOrder::Haiku {
                // 1 - sigmoid(x) is sigmoid(-x).
                let update = ..numbers.len() / 3;
                numbers[update].iter_mut().for_each(|number| *number = -*number);
            }
            if form.gates != GateOrder::Pytorch {
                put_reset_first(numbers);
            }
        }
        Ok(ROLES.into_iter().zip(joined.map(Rc::from)).collect())
    }

    /// Two matrices with a row for each output, and two biases. What these lack is zeros.
    fn gates(&self, gates: Gates, layout: Option<MatrixLayout>) -> Result<[Vec<f32>; 4], Refusal> {
        let (_, rows) = columns_and_rows(gates.input, layout).expect("the layer fits its step");
        let matrix = |tensor| {
            self.floats(tensor).map(|numbers| match layout {
                Some(MatrixLayout::InOut) => transposed(&numbers, rows),
                Some(MatrixLayout::OutIn) | None => numbers.to_vec(),
            })
        };
        let bias = |tensor: Option<_>| {
            let stored = tensor.map(|tensor| self.floats(tensor)).transpose()?.unwrap_or_default();
            Ok([&vec![0.0; rows.saturating_sub(stored.len())], &*stored].concat())
        };
        let mut input_bias = bias(gates.input_bias)?;
        let has_both = input_bias.len() > rows;
        let hidden_bias =
            if has_both { input_bias.split_off(rows) } else { bias(gates.hidden_bias)? };
        Ok([matrix(gates.input)?, matrix(gates.hidden)?, input_bias, hidden_bias])
    }

    /// Scales each slice along one axis of a weight, or the whole of it, to the lengths in `gain`,
    /// whose shape tells which.
    fn weight_norm(
        &self,
        matrix: &StoredTensor,
        stored: &[f32],
        gain: &StoredTensor,
    ) -> Result<Vec<f32>, Refusal> {
        let shape = &matrix.shape;
        let is_along = |&axis: &usize| {
            let kept = (0..shape.len()).map(|other| if other == axis { shape[axis] } else { 1 });
            kept.eq(gain.shape.iter().copied())
        };
        let (count, stride) = match (shape.len(), (0..shape.len()).find(is_along)) {
            (2.., Some(axis)) => (shape[axis], shape[axis + 1..].iter().product()),
            (2.., None) if gain.shape.is_empty() => (1, 1),
            _ => {
                let (gain, matrix) = (described(gain), described(matrix));
                let cause = format!("{gain} in {} is no weight norm of {matrix}", self.path);
                return Err(Refusal::new(cause, "remove the weight norm before saving"));
            }
        };
        let lengths = self.floats(gain)?;
        let group = |index: usize| index / stride % count;
        let mut squares = vec![0.0; lengths.len()];
        let (sums, mut index) = (squares.as_mut_slice(), 0);
        while index < stored.len() {
            sums[group(index)] += stored[index] as f64 * stored[index] as f64;
            index += 1;
        }
        if let Some(zero) = squares.iter().position(|&sum| sum == 0.0) {
            let help =
                "weight norm divides by zero there, in the trainer too; save another checkpoint";
            return Err(self.wrong_number(gain, zero, "a direction of length zero", help));
        }
        let factors: Vec<_> =
            lengths.iter().zip(squares).map(|(&g, sum)| f64::from(g) / sum.sqrt()).collect();
        let mut weights = stored.to_vec();
        let (scaled, factors, mut index) = (weights.as_mut_slice(), factors.as_slice(), 0);
        while index < stored.len() {
            scaled[index] = (stored[index] as f64 * factors[group(index)]) as f32;
            index += 1;
        }
        Ok(weights)
    }

    /// `weight / sqrt(variance + epsilon)`.
    fn batch_scale(
        &self,
        weight: Option<&[f32]>,
        variance: &StoredTensor,
        epsilon: f32,
    ) -> Result<Rc<[f32]>, Refusal> {
        let scale = |(index, &value): (usize, &f32)| {
            let weight = weight.map_or(1.0, |weight| f64::from(weight[index]));
            let scale = (weight / (f64::from(value) + f64::from(epsilon)).sqrt()) as f32;
            let (found, help) = match value {
                ..0.0 => ("a negative variance", "check that this tensor is the running variance"),
                _ if scale.is_finite() => return Ok(scale),
                _ => ("a variance too small to divide by", "write the trainer's epsilon"),
            };
            Err(self.wrong_number(variance, index, found, help))
        };
        self.floats(variance)?.iter().enumerate().map(scale).collect()
    }

    /// The tensor's numbers, unless they are not floats or not all finite.
    pub fn floats(&self, tensor: &StoredTensor) -> Result<Rc<[f32]>, Refusal> {
        let other = match &tensor.data {
            StoredData::Float(numbers) => {
                let Some(index) = first_non_finite(numbers) else { return Ok(Rc::clone(numbers)) };
                let found = if numbers[index].is_nan() { "NaN" } else { "an infinity" };
                let help = "training probably diverged; save a checkpoint from before it did";
                return Err(self.wrong_number(tensor, index, found, help));
            }
            StoredData::Integer(_) => "an integer type",
            StoredData::Other(name) => &format!("the type {name}"),
        };
        let cause = format!("{} in {} has {other}", quoted(&tensor.name), self.path);
        Err(Refusal::new(cause, "save it as f16, bf16, f32 or f64, dequantized if it is quantized"))
    }

    pub fn wrong_number(
        &self,
        tensor: &StoredTensor,
        index: usize,
        found: &str,
        help: &str,
    ) -> Refusal {
        let (name, position) = (quoted(&tensor.name), tensors::indices(&tensor.shape, index));
        Refusal::new(format!("{name} in {} has {found} at index {position:?}", self.path), help)
    }
}

fn first_non_finite(numbers: &[f32]) -> Option<usize> {
    let (count, mut index) = (numbers.len(), 0);
    while index < count && numbers[index] >= f32::MIN && numbers[index] <= f32::MAX {
        index += 1;
    }
    (index < count).then_some(index)
}

fn transposed(matrix: &[f32], columns: usize) -> Vec<f32> {
    let rows = matrix.len() / columns;
    let mut transposed = vec![0.0; matrix.len()];
    let target = transposed.as_mut_slice();
    for column in 0..columns {
        let mut row = 0;
        while row < rows {
            target[column * rows + row] = matrix[row * columns + column];
            row += 1;
        }
    }
    transposed
}
