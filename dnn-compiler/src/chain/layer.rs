//! The kinds of layers that have tensors: which tensors each has, and what it computes.

use crate::builder::TensorBuilder;
use crate::builder::fault::Result;
use crate::builder::tensor::Tensor;
use crate::constants::Count;
use crate::declaration::StepKind;
use crate::graph::{Binary, Layer, ParameterId, RowFunction, Tuning};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum LayerKind {
    Dense,
    LayerNorm { epsilon: f32 },
    RmsNorm { epsilon: f32 },
    BatchNorm,
}

/// What a layer does with a tensor.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    /// `[outputs, inputs]`. Every other tensor has one number for each output.
    Matrix,
    Mean,
    Scale,
    Bias,
}

impl LayerKind {
    pub fn of(step: &StepKind) -> Option<Self> {
        match *step {
            StepKind::Dense { .. } => Some(Self::Dense),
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
            Self::LayerNorm { .. } => Some(("LayerNorm", &[Role::Scale, Role::Bias])),
            Self::RmsNorm { .. } => Some(("RmsNorm", &[Role::Scale])),
            Self::BatchNorm => None,
        }
    }

    /// Applies the layer to `x`. A missing bias, scale or mean is skipped.
    pub(super) fn lower(
        self,
        builder: &TensorBuilder,
        x: &Tensor,
        outputs: usize,
        tensors: &[(Role, ParameterId)],
    ) -> Result<Tensor> {
        let find = |role| tensors.iter().find(|tensor| tensor.0 == role).map(|tensor| tensor.1);
        let normalize = |epsilon, centered| {
            builder.along(x, &[0], RowFunction::Normalize { epsilon, centered })
        };
        let mut y = match self {
            Self::Dense => {
                let weights = find(Role::Matrix).expect("a dense layer has a matrix");
                let (inputs, bias) = (x.shape.len(), find(Role::Bias));
                return builder
                    .dense(x, Layer { inputs, outputs, weights, bias, tuning: Tuning::General });
            }
            Self::LayerNorm { epsilon } => normalize(epsilon, true)?,
            Self::RmsNorm { epsilon } => normalize(epsilon, false)?,
            Self::BatchNorm => x.clone(),
        };
        for (role, function) in
            [(Role::Mean, Binary::Sub), (Role::Scale, Binary::Mul), (Role::Bias, Binary::Add)]
        {
            if let Some(id) = find(role) {
                y = builder.binary(function, &y, &builder.vector(id, outputs)?)?;
            }
        }
        Ok(y)
    }
}

impl Role {
    /// How many numbers the tensor has in a layer of these widths.
    pub fn len(self, inputs: &Count, outputs: &Count) -> Count {
        match self {
            Self::Matrix => inputs.clone().times(outputs.clone()),
            Self::Mean | Self::Scale | Self::Bias => outputs.clone(),
        }
    }
}
