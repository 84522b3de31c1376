//! Remembers which nodes are one layer to a model's author, for the table of steps.

use std::rc::Rc;

use super::nodes::TensorBuilder;
use super::tensor::{Data, Tensor};
use crate::graph::Value;

/// A layer that lowers to many nodes.
#[derive(Clone)]
pub struct Module {
    pub name: String,
    pub input: Value,
    /// What else it reads, such as its first states.
    pub other_inputs: Vec<Value>,
    /// The first is its output. There is at least one.
    pub results: Vec<Value>,
    /// Modules that are tied have the same allocations.
    pub weights: Vec<Rc<[f32]>>,
}

impl TensorBuilder {
    /// Notes that the layer `name` has made `results` of `inputs`.
    pub fn module(
        &self,
        name: String,
        inputs: &[&Tensor],
        weights: &[&Tensor],
        results: &[&Tensor],
    ) {
        let value =
            |x: &&Tensor| if let Data::Computed(value) = x.data { Some(value) } else { None };
        let numbers =
            |x: &&Tensor| if let Data::Floats(all) = &x.data { Some(all.clone()) } else { None };
        let inputs: Vec<Value> = inputs.iter().filter_map(value).collect();
        let Some((&input, others)) = inputs.split_first() else { return };
        let results: Vec<Value> = results.iter().filter_map(value).collect();
        if results.iter().min().is_some_and(|&first| first > input) {
            let computed_weights = weights.iter().filter_map(value);
            let other_inputs = others.iter().copied().chain(computed_weights).collect();
            let weights = weights.iter().filter_map(numbers).collect();
            self.modules.borrow_mut().push(Module { name, input, other_inputs, results, weights });
        }
    }

    pub fn modules(&self) -> Vec<Module> {
        self.modules.take()
    }
}
