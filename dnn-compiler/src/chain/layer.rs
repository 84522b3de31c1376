//! The kinds of layers that have tensors: which tensors each has, and what it remembers.

use crate::constants::Count;
use crate::declaration::{CellKind, StepKind};
use crate::graph::{Taps, Unary};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum LayerKind {
    Dense,
    Recurrent { cell: CellKind, function: Unary },
    CausalConv(Taps),
    LayerNorm { epsilon: f32 },
    RmsNorm { epsilon: f32 },
    BatchNorm,
}

/// What a layer does with a tensor.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    /// A row for each output. A recurrent layer has one for each cell of each gate, in PyTorch's
    /// order. In the graph a convolution's row is `[taps, inputs]`.
    Matrix,
    /// What a recurrent layer multiplies its state by.
    HiddenMatrix,
    Mean,
    Scale,
    Bias,
    HiddenBias,
}

impl LayerKind {
    pub fn of(step: &StepKind) -> Option<Self> {
        match *step {
            StepKind::Dense { .. } => Some(Self::Dense),
            StepKind::Recurrent { cell, function, .. } => Some(Self::Recurrent { cell, function }),
            StepKind::CausalConv { taps, .. } => Some(Self::CausalConv(taps)),
            StepKind::LayerNorm { epsilon } => Some(Self::LayerNorm { epsilon }),
            StepKind::RmsNorm { epsilon } => Some(Self::RmsNorm { epsilon }),
            StepKind::BatchNorm { .. } => Some(Self::BatchNorm),
            StepKind::Activation(_)
            | StepKind::Standardize { .. }
            | StepKind::Scale(_)
            | StepKind::Clip { .. }
            | StepKind::Residual(_) => None,
        }
    }

    /// The runtime's type for a layer whose weights are values, and that type's tensors in flat
    /// order. A batch norm has none, since its statistics come only from a file.
    pub fn as_field(self) -> Option<(&'static str, &'static [Role])> {
        match self {
            Self::Dense => Some(("Dense", &[Role::Matrix, Role::Bias])),
            Self::Recurrent { .. } => Some((
                "Recurrent",
                &[Role::Matrix, Role::HiddenMatrix, Role::Bias, Role::HiddenBias],
            )),
            Self::CausalConv(_) => Some(("CausalConv", &[Role::Matrix, Role::Bias])),
            Self::LayerNorm { .. } => Some(("LayerNorm", &[Role::Scale, Role::Bias])),
            Self::RmsNorm { .. } => Some(("RmsNorm", &[Role::Scale])),
            Self::BatchNorm => None,
        }
    }

    /// The shape that PyTorch gives a tensor in a layer of these widths, from the last axis.
    pub fn axes(self, role: Role, inputs: &Count, outputs: &Count) -> Vec<Count> {
        let gates = if let Self::Recurrent { cell, .. } = self { cell.gates() } else { 1 };
        let rows = outputs.clone().repeated(gates);
        match (role, self) {
            (Role::Matrix, Self::CausalConv(taps)) => vec![taps.count.into(), inputs.clone(), rows],
            (Role::Matrix, _) => vec![inputs.clone(), rows],
            (Role::HiddenMatrix, _) => vec![outputs.clone(), rows],
            (Role::Mean | Role::Scale | Role::Bias | Role::HiddenBias, _) => vec![rows],
        }
    }

    /// How many values a layer of these widths keeps from one time step to the next.
    pub(super) fn memory(self, inputs: &Count, outputs: &Count) -> Option<Count> {
        match self {
            Self::Recurrent { cell, .. } => Some(outputs.clone().repeated(cell.states())),
            Self::CausalConv(taps) => Some(inputs.clone().repeated(taps.reach())),
            Self::Dense | Self::LayerNorm { .. } | Self::RmsNorm { .. } | Self::BatchNorm => None,
        }
    }
}
