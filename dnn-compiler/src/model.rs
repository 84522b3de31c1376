//! A network that has passed every check. Code generation takes one and cannot fail.

use crate::chain::Field;
use crate::constants::UserConstants;
use crate::derivative::{Derivatives, Obstacle};
use crate::files::{FilePath, SourceFile};
use crate::graph::Network;
use crate::integer_ends::IntegerEnds;
use crate::load::{Architecture, Home};
use crate::schedule::Routine;
use crate::table::{LayerRow, Summary, TableRow};
use crate::trace::Trace;

pub struct Model {
    pub network: Network,
    /// One example or, for a stream, one time step.
    pub forward: Routine,
    /// Absent for a stream, and if it would be too large to return.
    pub trace: Option<Trace>,
    /// Absent for a stream. The error is for those who call them.
    pub derivatives: Option<Result<Derivatives, Obstacle>>,
    /// Present if the file takes or gives integers.
    pub integer_ends: Option<IntegerEnds>,
    pub weights: Weights,
    /// Present if the file brings its own graph.
    pub summary: Option<Summary>,
    /// Advice for the docs of a model whose inputs and outputs look like state.
    pub state_hint: Option<String>,
    /// The layers whose weights are values. Empty if the weights come from a file.
    pub fields: Vec<Field>,
    pub table: Vec<TableRow>,
    pub constants: UserConstants,
    /// Present if the network takes one time step at a time.
    pub stream: Option<Stream>,
}

impl Model {
    pub fn origin(&self) -> Option<&Origin> {
        match &self.weights {
            Weights::Values => None,
            Weights::Embedded(origin) | Weights::Loaded { example: origin, .. } => Some(origin),
        }
    }

    /// If there are any, [`Self::table`] is empty.
    pub fn layers(&self) -> &[LayerRow] {
        self.summary.as_ref().map_or(&[], |summary| &summary.layers)
    }
}

/// What a file says about a stream, beside what it computes.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Stream {
    /// In hertz.
    pub sample_rate: Option<f32>,
    /// In decibels.
    pub loudness: Option<f32>,
}

pub enum Weights {
    /// They are in [`Model::fields`].
    Values,
    Embedded(Origin),
    /// They come from a file like the example when the program runs, and have a field for each home.
    Loaded {
        example: Origin,
        architecture: Architecture,
        homes: Vec<Home>,
    },
}

/// The files that a network was compiled from.
pub struct Origin {
    /// The model's file, and then its side files.
    pub sources: Vec<SourceFile>,
    /// The file of `check`.
    pub samples: Option<FilePath>,
}
