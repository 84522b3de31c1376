//! Gives each variable its numbers. Every stored tensor must be used, once.

mod by_path;
mod in_lists;

use std::collections::HashMap;

use super::layer::{Flawed, Layer, Variable};
use super::saved::{Weights, Writer};
use crate::builder::fault::{Result, invalid, unsupported};
use crate::builder::shape::Shape;
use crate::builder::tensor::{Data, Tensor, Type};
use crate::error::Refusal;
use crate::tensors::{StoredData, StoredTensor};
use crate::text::quoted;

pub fn fill(model: &mut Layer, weights: &Weights, writer: Writer) -> Flawed<()> {
    match weights {
        Weights::ByPath(file) => by_path::fill(model, file),
        Weights::InLists(file) => in_lists::fill(model, file, writer),
    }
}

impl Variable {
    fn assign(&mut self, StoredTensor { name, shape, data }: &StoredTensor) -> Result<()> {
        let numbers = match data {
            StoredData::Float(numbers) => numbers,
            StoredData::Integer(numbers) if self.role == "count" => numbers,
            _ => return Err(unsupported(format!("its {} does not hold floats", quoted(name)))),
        };
        self.tensor =
            Tensor::new(Type::Float, Shape::of(&shape[..]), Data::Floats(numbers.clone()));
        self.tensor.shape.checked_volume()?;
        self.tensor.finite(self.role).map(drop)
    }
}

/// The layers that have had their numbers, for those that occur again.
#[derive(Default)]
struct Filled(HashMap<Identity, Vec<Tensor>>);

#[derive(PartialEq, Eq, Hash)]
enum Identity {
    Shared(u64),
    /// Keras may fail to mark a shared layer where it first occurs.
    Unmarked {
        class: String,
        name: String,
    },
}

impl Identity {
    fn unmarked(layer: &Layer) -> Self {
        Self::Unmarked { class: layer.class.clone(), name: layer.name.clone() }
    }

    fn of(layer: &Layer) -> Self {
        layer.shared.map_or_else(|| Self::unmarked(layer), Self::Shared)
    }

    /// What an earlier occurrence of the layer may be known as.
    fn earlier(layer: &Layer) -> impl Iterator<Item = Self> {
        layer.shared.into_iter().flat_map(|id| [Self::Shared(id), Self::unmarked(layer)])
    }
}

impl Filled {
    fn note(&mut self, layer: &Layer) {
        self.0.entry(Identity::of(layer)).or_insert_with(|| layer.tensors());
    }

    /// Fills a layer that has occurred before, and says whether this is one.
    fn repeat(&self, layer: &mut Layer) -> Result<bool> {
        let Some(tensors) = Identity::earlier(layer).find_map(|it| self.0.get(&it)) else {
            return Ok(false);
        };
        if layer.is_stateful {
            return Err(unsupported("it is `stateful`, and is called more than once"));
        }
        let variables = layer.variables_mut();
        if variables.len() != tensors.len() {
            return Err(invalid("it is shared, but has other variables in each place"));
        }
        variables.into_iter().zip(tensors).for_each(|(it, tensor)| it.tensor = tensor.clone());
        Ok(true)
    }
}

impl Layer {
    /// In the order of [`Self::tensors`].
    fn variables_mut(&mut self) -> Vec<&mut Variable> {
        let parts = self.parts.iter_mut().flat_map(Self::variables_mut);
        self.variables.iter_mut().chain(parts).collect()
    }
}

fn left_over(name: &str) -> Refusal {
    Refusal::new(
        format!("it has the variable {}, which none of its layers' settings ask for", quoted(name)),
        "save the model again with `model.save(path)`, with only Keras's own layers in it",
    )
}
