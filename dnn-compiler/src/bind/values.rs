//! Gathers the numbers of all layers and statistics, once each step has its tensors.

use std::collections::HashSet;

use super::module::{self, Module};
use super::reader::Reader;
use super::request::Request;
use super::statistics::Statistic;
use super::temporal;
use crate::chain::{self, Binding, BoundLayer};
use crate::error::{Error, Errors, Refusal};
use crate::limits;

pub fn extract(
    request: &Request,
    modules: &[Module],
    statistics: &[Statistic],
) -> Result<Binding, Error> {
    let inputs = input_width(request, modules)?;
    within_limits(request, modules)?;
    let reader = Reader { path: &request.path };
    let mut binding = Binding { inputs, layers: Vec::new(), vectors: Vec::new() };
    let mut errors = Errors::default();

    let mut seen = HashSet::new();
    for (slot, module) in request.slots.iter().zip(modules) {
        let tensors: Vec<_> = module.tensors().map(|tensor| tensor.name.clone()).collect();
        let is_repeat = !seen.insert(tensors.clone());
        let Some(form) = errors.keep(temporal::form(request, slot, module)) else { continue };
        let numbers = if is_repeat && module.class.is_layer() {
            let earlier = binding.layers.iter().find(|earlier| earlier.tensors == tensors);
            earlier.map(|earlier| earlier.numbers.clone())
        } else {
            let numbers = match module.cell.zip(form) {
                Some((cell, form)) => reader.cell(&cell, module.layout, form),
                None => reader.module(slot, module),
            };
            errors.keep(numbers.map_err(|refusal| refusal.at(request.site)))
        };
        let params = if is_repeat { 0 } else { params(module) };
        let outputs = slot.width.and(module.outputs());
        binding.layers.extend(numbers.map(|numbers| BoundLayer {
            tensors,
            params,
            outputs,
            cell: form.map(|form| form.kind),
            numbers,
        }));
    }
    let layers: Vec<_> = modules.iter().filter(|module| module.class.is_layer()).collect();
    for statistic in statistics {
        let vector = statistic.read(&reader, inputs, &layers);
        let vector = vector.map_err(|refusal| refusal.at(statistic.tensor.site));
        binding.vectors.extend(errors.keep(vector));
    }
    errors.finish().map(|()| binding)
}

fn input_width(request: &Request, modules: &[Module]) -> Result<usize, Error> {
    module::input_width(modules).or(request.wanted_shapes().inputs).ok_or_else(|| {
        let cause = format!("no dense layer or norm in {} gives the input width", request.path);
        Refusal::new(cause, "write the width as a number").at(request.chain.input.site)
    })
}

fn params(module: &Module) -> usize {
    let learnt = Module { mean: None, variance: None, ..*module }.tensors();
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
