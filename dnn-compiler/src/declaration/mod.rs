//! What the user wrote, with the places that errors point at.

pub mod advice;
pub mod spelling;

use std::fmt::{self, Display};
use std::rc::Rc;

pub use crate::builder::recurrent::CellKind;
use crate::constants::{Array, Count, Expression, Number};
use crate::error::Site;
use crate::files::FilePath;
use crate::graph::{RowFunction, Storage, Taps, Unary};
use crate::storage::Precision;

pub enum Definition {
    /// The weights are values, given when the program runs.
    Values(Chain),
    File(Option<Chain>, Box<File>),
}

#[derive(Clone, Debug)]
pub struct Located<T> {
    pub value: T,
    pub site: Site,
}

/// If it is a literal, it is between 1 and the limit.
pub type Width = Located<Count>;

pub struct Chain {
    pub input: Width,
    /// Not empty.
    pub steps: Vec<Step>,
}

pub struct Step {
    pub kind: StepKind,
    /// The step without its width: `relu`, `layer_norm(0.001)`, `residual`.
    pub text: String,
    /// The site of the step's name.
    pub site: Site,
}

pub enum StepKind {
    Dense {
        activation: Activation,
        width: Width,
    },
    Recurrent {
        cell: CellKind,
        /// What the cell applies wherever it has tanh by default.
        function: Unary,
        width: Width,
    },
    CausalConv {
        taps: Taps,
        width: Width,
    },
    /// Never [`Activation::Linear`].
    Activation(Activation),
    LayerNorm {
        epsilon: f32,
    },
    RmsNorm {
        epsilon: f32,
    },
    BatchNorm {
        epsilon: f32,
    },
    Standardize {
        mean: Located<Vector>,
        std: Located<Vector>,
        divisor: Divisor,
    },
    Scale(Located<Vector>),
    /// If both bounds are literals, the parser has checked their order.
    Clip {
        low: Number,
        high: Number,
    },
    /// Not empty.
    Residual(Vec<Step>),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Activation {
    Linear,
    Unary(Unary),
    Softmax,
    LogSoftmax,
}

/// The argument of `standardize` or `scale`: one number for each value.
pub enum Vector {
    /// The name of a tensor in the weight file.
    Tensor(String),
    Constant(ConstantArray),
    /// One finite number for all values.
    Uniform(f32),
}

pub struct ConstantArray {
    /// A constant `[f32; N]` expression. In `scale` it may also be an `f32`.
    pub expression: Expression,
    /// Its numbers, if they are literals. `[0.5; N]` has one, which stands for all.
    pub numbers: Option<Rc<[f32]>>,
}

/// What a step does with a vector.
#[derive(Clone, Copy)]
pub enum Purpose {
    Mean,
    Divisor(Divisor),
    Factor,
}

/// How `standardize` makes its divisor of a tensor. The default is the tensor as it is.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Divisor {
    /// Present if the tensor is a variance: what is added to it before the root is taken.
    pub inside_root: Option<f32>,
    /// What is added last.
    pub added: f32,
}

pub struct File {
    pub path: Located<FilePath>,
    pub options: Options,
}

/// Each site is that of the option's name.
#[derive(Default)]
pub struct Options {
    pub mode: Mode,
    pub layers: Option<Located<Vec<Listed>>>,
    pub ignore: Option<Located<Vec<Located<String>>>>,
    pub layout: Option<Located<MatrixLayout>>,
    pub outputs: Option<Located<Vec<Located<OutputChoice>>>>,
    /// For each input, the output that it is at the next step.
    pub state: Option<Located<Vec<ForInput<String>>>>,
    pub time: Option<Located<usize>>,
    pub shapes: Option<Located<Vec<ForInput<Vec<usize>>>>>,
    /// One number stands for all of an input's.
    pub constants: Option<Located<Vec<ForInput<Vec<f64>>>>>,
    pub submodel: Option<Located<usize>>,
    pub check: Option<Located<Located<FilePath>>>,
    pub tolerance: Option<Located<f64>>,
    pub storage: Option<Located<Storage>>,
    pub precision: Option<Located<Precision>>,
}

/// Why a file is read.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Mode {
    #[default]
    Embed,
    /// It follows `like`, and gives only an architecture.
    Example,
    /// The program runs, and wants its numbers.
    Load,
}

/// What an option says about one input of a model.
pub struct ForInput<T> {
    pub name: Located<String>,
    pub given: Located<T>,
}

/// An entry of `layers`.
pub enum Listed {
    Module(Located<String>),
    /// Tensors by name, the weight first. `None` is a part that the module lacks.
    Tensors(Located<Vec<Option<Located<String>>>>),
}

/// Whether a stored matrix is `[outputs, inputs]` or `[inputs, outputs]`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum MatrixLayout {
    OutIn,
    InOut,
}

/// An output of a model that brings its own graph.
#[derive(Clone, Debug, PartialEq)]
pub enum OutputChoice {
    Name(String),
    Position(usize),
}

impl Chain {
    /// Every step in the order that it is written: a `residual`, then the steps inside it.
    pub fn flattened(&self) -> Vec<&Step> {
        let mut steps = Vec::new();
        let mut pending: Vec<&Step> = self.steps.iter().rev().collect();
        while let Some(step) = pending.pop() {
            steps.push(step);
            if let StepKind::Residual(inner) = &step.kind {
                pending.extend(inner.iter().rev());
            }
        }
        steps
    }
}

impl StepKind {
    /// The width that the step gives, if it changes it.
    pub fn width(&self) -> Option<&Width> {
        match self {
            Self::Dense { width, .. }
            | Self::Recurrent { width, .. }
            | Self::CausalConv { width, .. } => Some(width),
            Self::Activation(_)
            | Self::LayerNorm { .. }
            | Self::RmsNorm { .. }
            | Self::BatchNorm { .. }
            | Self::Standardize { .. }
            | Self::Scale(_)
            | Self::Clip { .. }
            | Self::Residual(_) => None,
        }
    }

    /// Whether the step works along time, which makes its network a stream.
    pub fn is_temporal(&self) -> bool {
        matches!(self, Self::Recurrent { .. } | Self::CausalConv { .. })
    }

    /// The vectors that the step names or spells out, in the order that it applies them.
    pub fn vectors(&self) -> Vec<(Purpose, &Located<Vector>)> {
        match self {
            Self::Standardize { mean, std, divisor } => {
                vec![(Purpose::Mean, mean), (Purpose::Divisor(*divisor), std)]
            }
            Self::Scale(factor) => vec![(Purpose::Factor, factor)],
            Self::Dense { .. }
            | Self::Recurrent { .. }
            | Self::CausalConv { .. }
            | Self::Activation(_)
            | Self::LayerNorm { .. }
            | Self::RmsNorm { .. }
            | Self::BatchNorm { .. }
            | Self::Clip { .. }
            | Self::Residual(_) => Vec::new(),
        }
    }
}

impl Options {
    pub(crate) fn ignore_patterns(&self) -> &[Located<String>] {
        self.ignore.as_ref().map_or(&[], |list| &list.value)
    }

    /// Whether `ignore` has this very name, and not just a pattern that matches it.
    pub(crate) fn waives(&self, setting: &str) -> bool {
        self.ignore_patterns().iter().any(|pattern| pattern.value == setting)
    }
}

impl ConstantArray {
    /// The array that a step applies to `width` values.
    pub fn array(&self, purpose: Purpose, width: Count) -> Array {
        let expression = self.expression.clone();
        match purpose {
            Purpose::Factor if self.numbers.is_none() => Array::Factors(expression, width),
            Purpose::Factor | Purpose::Mean | Purpose::Divisor(_) => Array::Constant(expression),
        }
    }
}

/// As a chain spells it.
impl Display for Activation {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Linear => f.write_str("linear"),
            Self::Unary(function) => function.fmt(f),
            Self::Softmax => RowFunction::Softmax.fmt(f),
            Self::LogSoftmax => RowFunction::LogSoftmax.fmt(f),
        }
    }
}
