//! What the user wrote, with the spans that errors point at.

mod advice;
mod argument;
mod chain;
mod declaration;
mod options;
mod path;
mod spelling;
mod step;
#[cfg(test)]
mod tests;
mod tokens;

use std::rc::Rc;

use proc_macro2::{Span, TokenStream};

use crate::error::Error;
use crate::files::FilePath;
use crate::graph::Unary;
use crate::model::{Count, Form, Storage};

pub use advice::disputed_default;
pub use chain::width_range;
pub use declaration::parse;
pub use spelling::meant;

/// One network. The form survives a mistake in the definition, so that a stub can take its name.
pub struct Declaration {
    pub form: Form,
    pub definition: Result<Definition, Error>,
}

pub enum Definition {
    /// The weights are values, given when the program runs.
    Values(Chain),
    File(Option<Chain>, Box<File>),
}

#[derive(Clone, Debug)]
pub struct Spanned<T> {
    pub value: T,
    pub span: Span,
}

/// A known width is between 1 and the limit.
pub type Width = Spanned<Count>;

pub struct Chain {
    pub input: Width,
    /// Not empty.
    pub steps: Vec<Step>,
}

pub struct Step {
    pub kind: Kind,
    /// The step without its width: `relu`, `layer_norm(0.001)`, `residual`.
    pub text: String,
    /// The span of the step's name.
    pub span: Span,
}

pub enum Kind {
    Dense {
        activation: Activation,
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
        mean: Spanned<Vector>,
        std: Spanned<Vector>,
        divisor: Divisor,
    },
    Scale(Spanned<Vector>),
    /// Two literals are in order.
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

pub enum Vector {
    /// The name of a tensor in the weight file.
    Tensor(String),
    Constant(Constant),
    /// One finite number for all values.
    Uniform(f32),
}

pub struct Constant {
    /// A constant `[f32; N]` expression.
    pub array: TokenStream,
    /// Its numbers, if they are written out. A single one stands for all.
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

pub enum Number {
    /// Finite.
    Literal(f32),
    /// A constant `f32` expression, with its value if that is written out.
    Constant(TokenStream, Option<f32>),
}

pub struct File {
    pub path: Spanned<FilePath>,
    pub options: Options,
}

/// Each span is that of the option's name.
#[derive(Default)]
pub struct Options {
    pub layers: Option<Spanned<Vec<Listed>>>,
    pub ignore: Option<Spanned<Vec<Spanned<String>>>>,
    pub layout: Option<Spanned<Layout>>,
    pub outputs: Option<Spanned<Vec<Spanned<Output>>>>,
    pub check: Option<Spanned<Spanned<FilePath>>>,
    pub tolerance: Option<Spanned<f64>>,
    pub storage: Option<Spanned<Storage>>,
}

/// An entry of `layers`.
pub enum Listed {
    Module(Spanned<String>),
    /// Tensors by name, the weight first. `None` is a part that the module lacks.
    Tensors(Spanned<Vec<Option<Spanned<String>>>>),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Layout {
    OutIn,
    InOut,
}

/// An output of an ONNX model.
#[derive(Clone, Debug, PartialEq)]
pub enum Output {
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
            if let Kind::Residual(inner) = &step.kind {
                pending.extend(inner.iter().rev());
            }
        }
        steps
    }
}

impl Kind {
    /// The vectors that the step names or spells out, in the order that it applies them.
    pub fn vectors(&self) -> Vec<(Purpose, &Spanned<Vector>)> {
        match self {
            Self::Standardize { mean, std, divisor } => {
                vec![(Purpose::Mean, mean), (Purpose::Divisor(*divisor), std)]
            }
            Self::Scale(factor) => vec![(Purpose::Factor, factor)],
            _ => Vec::new(),
        }
    }
}

impl Number {
    pub fn value(&self) -> Option<f32> {
        match *self {
            Self::Literal(number) => Some(number),
            Self::Constant(_, number) => number,
        }
    }
}

/// Both values, or the errors of both.
pub fn both<A, B>(a: Result<A, Error>, b: Result<B, Error>) -> Result<(A, B), Error> {
    match (a, b) {
        (Err(mut first), Err(second)) => {
            first.combine(second);
            Err(first)
        }
        (a, b) => Ok((a?, b?)),
    }
}
