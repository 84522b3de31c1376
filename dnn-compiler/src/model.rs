//! A network that has passed every check. Code generation takes one and cannot fail.

use crate::chain::ChainParts;
use crate::files::{FilePath, Source};
use crate::graph::Network;
use crate::schedule::Routine;
use crate::storage::Storage;
use crate::table::Ports;
use crate::trace::Trace;

pub struct Model {
    pub network: Network,
    pub forward: Routine,
    /// Absent if it would be too large to return.
    pub trace: Option<Trace>,
    /// Absent if the weights are values.
    pub embedding: Option<Embedding>,
    /// Present if an ONNX model has several inputs or several outputs.
    pub ports: Option<Ports>,
    pub parts: ChainParts,
}

/// Where embedded weights come from.
pub struct Embedding {
    /// The weights are already rounded to it, so each converts exactly.
    pub storage: Storage,
    /// The model's file, and then its side files.
    pub sources: Vec<Source>,
    /// The file of `check`.
    pub samples: Option<FilePath>,
}
