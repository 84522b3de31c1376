//! Takes the numbers out of the tensors that were bound, and checks each of them.
//!
//! Macros are built unoptimized, so the loops over matrices use plain indices.

use std::collections::HashSet;
use std::rc::Rc;

use super::class::Class;
use super::module::Module;
use super::statistics::Statistic;
use super::{Request, Slot, described};
use crate::chain::{self, Binding, Role};
use crate::declaration::{Kind, Layout};
use crate::error::{Error, Errors, Refusal};
use crate::limits;
use crate::tensors::{self, Data, Tensor};
use crate::text::quoted;

pub fn extract(
    request: &Request,
    modules: &[Module],
    statistics: &[Statistic],
) -> Result<Binding, Error> {
    let inputs = input_width(request, modules)?;
    within_limits(request, modules)?;
    let reader = Reader { path: &request.path };
    let mut binding = Binding { inputs, modules: Vec::new(), vectors: Vec::new() };
    let mut errors = Errors::default();

    let mut seen = HashSet::new();
    for (slot, module) in request.slots.iter().zip(modules) {
        let tensors: Vec<_> = module.tensors().map(|tensor| tensor.name.clone()).collect();
        let is_repeat = !seen.insert(tensors.clone());
        let numbers = if is_repeat && module.class == Class::Dense {
            let earlier = binding.modules.iter().find(|earlier| earlier.tensors == tensors);
            earlier.map(|earlier| earlier.numbers.clone())
        } else {
            errors.keep(reader.module(slot, module).map_err(|refusal| refusal.at(request.site)))
        };
        let params = if is_repeat { 0 } else { params(module) };
        let outputs = slot.width.and(module.widths()).map(|(_, outputs)| outputs);
        binding.modules.extend(numbers.map(|numbers| chain::Module {
            tensors,
            params,
            outputs,
            numbers,
        }));
    }
    let dense: Vec<_> = modules.iter().filter(|module| module.class == Class::Dense).collect();
    for statistic in statistics {
        let vector = statistic.read(&reader, inputs, &dense);
        binding
            .vectors
            .extend(errors.keep(vector.map_err(|refusal| refusal.at(statistic.tensor.site))));
    }
    errors.finish().map(|()| binding)
}

fn input_width(request: &Request, modules: &[Module]) -> Result<usize, Error> {
    let of_modules = modules.iter().find_map(Module::widths).map(|(inputs, _)| inputs);
    of_modules.or(request.pattern().inputs).ok_or_else(|| {
        let cause = format!("no dense layer or norm in {} gives the input width", request.path);
        Refusal::new(cause, "write the width as a number").at(request.chain.input.site)
    })
}

fn params(module: &Module) -> usize {
    let learnt = [module.weight, module.gain, module.bias].into_iter().flatten();
    learnt.map(|tensor| tensor.shape.iter().product::<usize>()).sum()
}

/// Widths that are constants take whatever the file has, so the parser has not checked them.
fn within_limits(request: &Request, modules: &[Module]) -> Result<(), Error> {
    let in_range = |width| (1..=limits::WIDTH).contains(&width);
    let is_outside = |module: &&Module| {
        module.widths().is_some_and(|(inputs, outputs)| !in_range(inputs) || !in_range(outputs))
    };
    if let Some(module) = modules.iter().find(is_outside) {
        let cause = format!("{} in {} is empty or too wide", module.described(), request.path);
        let help = format!("train layers with widths from 1 to {}", limits::WIDTH);
        return Err(request.refuse(cause, help));
    }
    if modules.iter().map(params).fold(0, usize::saturating_add) > limits::PARAMS {
        return Err(chain::too_many_params().at(request.site));
    }
    Ok(())
}

pub struct Reader<'a> {
    pub path: &'a str,
}

impl Reader<'_> {
    fn module(&self, slot: &Slot, module: &Module) -> Result<Vec<(Role, Rc<[f32]>)>, Refusal> {
        let read = |tensor: Option<&Tensor>| tensor.map(|tensor| self.floats(tensor)).transpose();
        let (weight, bias) = (read(module.weight)?, read(module.bias)?);
        let mut numbers = vec![(Role::Mean, read(module.mean)?), (Role::Bias, bias)];
        if let (Some(matrix), Some(stored), Some(_)) = (module.weight, &weight, slot.width) {
            let mut weights = match module.gain {
                Some(gain) => self.weight_norm(matrix, stored, gain)?.into(),
                None => Rc::clone(stored),
            };
            if let (Some(Layout::InOut), Some((inputs, outputs))) = (module.layout, module.widths())
            {
                weights = transposed(&weights, inputs, outputs).into();
            }
            numbers.push((Role::Matrix, Some(weights)));
        } else if let (Kind::BatchNorm { epsilon }, Some(variance)) =
            (&slot.step.kind, module.variance)
        {
            numbers.push((
                Role::Scale,
                Some(self.batch_scale(weight.as_deref(), variance, *epsilon)?),
            ));
        } else {
            numbers.push((Role::Scale, weight));
        }
        Ok(numbers.into_iter().filter_map(|(role, numbers)| Some((role, numbers?))).collect())
    }

    /// Scales the rows, the columns or the whole of a matrix to the lengths in `gain`, whose shape
    /// tells which.
    fn weight_norm(
        &self,
        matrix: &Tensor,
        stored: &[f32],
        gain: &Tensor,
    ) -> Result<Vec<f32>, Refusal> {
        let (columns, row_step, column_step) = match (&matrix.shape[..], &gain.shape[..]) {
            (&[rows, columns], &[lengths, 1]) if lengths == rows => (columns, 1, 0),
            (&[_, columns], &[1, lengths]) if lengths == columns => (columns, 0, 1),
            (&[_, columns], []) => (columns, 0, 0),
            _ => {
                let (gain, matrix) = (described(gain), described(matrix));
                let cause = format!("{gain} in {} is no weight norm of {matrix}", self.path);
                return Err(Refusal::new(cause, "remove the weight norm before saving"));
            }
        };
        let lengths = self.floats(gain)?;
        let group = |index: usize| index / columns * row_step + index % columns * column_step;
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
        variance: &Tensor,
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

    pub fn floats(&self, tensor: &Tensor) -> Result<Rc<[f32]>, Refusal> {
        let other = match &tensor.data {
            Data::Float(numbers) => {
                let Some(index) = first_non_finite(numbers) else { return Ok(Rc::clone(numbers)) };
                let found = if numbers[index].is_nan() { "NaN" } else { "an infinity" };
                let help = "training probably diverged; save a checkpoint from before it did";
                return Err(self.wrong_number(tensor, index, found, help));
            }
            Data::Integer(_) => "an integer type",
            Data::Other(name) => &format!("the type {name}"),
        };
        let cause = format!("{} in {} has {other}", quoted(&tensor.name), self.path);
        Err(Refusal::new(cause, "save it as f16, bf16, f32 or f64, dequantized if it is quantized"))
    }

    pub fn wrong_number(&self, tensor: &Tensor, index: usize, found: &str, help: &str) -> Refusal {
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

fn transposed(matrix: &[f32], rows: usize, columns: usize) -> Vec<f32> {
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
