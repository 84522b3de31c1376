//! A weight file's numbers, checked against a chain's shapes. All are finite.

use std::rc::Rc;

use super::layer::Role;
use crate::declaration::CellKind;

pub struct Binding {
    pub inputs: usize,
    /// For each layer and norm, in order.
    pub layers: Vec<BoundLayer>,
    /// For each tensor that `standardize` or `scale` names, in order: the numbers to apply.
    pub vectors: Vec<Rc<[f32]>>,
}

/// What the file holds for one layer or norm.
pub struct BoundLayer {
    /// Names in the file.
    pub tensors: Vec<String>,
    /// The number of parameters, as PyTorch counts them: without running statistics, and with a
    /// tied layer counted only the first time.
    pub params: usize,
    /// Absent for a norm, which keeps the width.
    pub outputs: Option<usize>,
    /// The form of a recurrent layer, of which a GRU has two.
    pub cell: Option<CellKind>,
    /// A batch norm's variance is part of its scale. Tied layers share their numbers.
    pub numbers: LayerNumbers,
}

/// The numbers of each tensor that a layer has.
pub type LayerNumbers = Vec<(Role, Rc<[f32]>)>;
