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

/// A layer as its author knows it.
#[derive(Clone, Copy, Default)]
#[allow(dead_code)]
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
#[allow(dead_code)]
pub struct LayerStart(usize);

#[allow(dead_code)]
impl TensorBuilder {
    pub fn begin_layer(&self) -> LayerStart {
        LayerStart(self.modules.borrow().len())
    }

    /// Makes one row in the table of all that was built since `start`.
    pub fn end_layer(&self, start: LayerStart, layer: Named) {
        let inner = self.modules.borrow_mut().split_off(start.0);
        let settings = inner.iter().find_map(|inner| Some(&inner.name[inner.name.find('(')?..]));
        let activation = layer.activation.map(|name| format!(" {name}")).unwrap_or_default();
        let label = format!("{}{}{activation}", layer.kind, settings.unwrap_or_default());
        let [inputs, weights, results] =
            [layer.inputs, layer.weights, layer.results].map(Vec::from_iter);
        self.module(label, &inputs, &weights, &results);
    }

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
