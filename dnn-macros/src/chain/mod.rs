//! Turns a chain into a graph, whether its weights are values or come from a file.

mod constants;
mod lower;

use std::rc::Rc;

use crate::graph::{Graph, Layer};
use crate::model::{Assertion, Count, Field, Row};

pub use constants::{same_width, too_many_params};
pub use lower::lower;

pub struct Lowered {
    pub graph: Graph<Count>,
    /// Empty if the weights come from a file.
    pub fields: Vec<Field>,
    pub table: Vec<Row>,
    pub assertions: Vec<Assertion>,
}

/// A weight file's numbers, checked against the chain's shapes. All are finite.
pub struct Binding {
    pub inputs: usize,
    /// For each dense layer and norm, in order.
    pub modules: Vec<Module>,
    /// For each tensor that `standardize` or `scale` names, in order: the numbers to apply.
    pub vectors: Vec<Rc<[f32]>>,
}

pub struct Module {
    pub tensors: Vec<String>,
    /// As PyTorch counts them: without running statistics.
    pub params: usize,
    pub numbers: Numbers,
}

#[derive(Clone)]
pub enum Numbers {
    Dense(Rc<Layer>),
    /// `(x - mean) * scale + bias`, without the parts that are absent. A batch norm is nothing
    /// more; the other norms have no mean, and apply this to their normalized input.
    Affine {
        mean: Option<Rc<[f32]>>,
        scale: Option<Rc<[f32]>>,
        bias: Option<Rc<[f32]>>,
    },
}
