//! A network that has passed every check. Code generation takes one and cannot fail.

use proc_macro2::{Literal, Span, TokenStream};
use quote::{ToTokens, quote};
use syn::{Attribute, Ident, Visibility};

use crate::files::{FilePath, Source};
use crate::graph::{Graph, Value};

/// How a declaration appears in the user's code.
pub enum Form {
    Expression,
    Struct { attributes: Vec<Attribute>, visibility: Visibility, name: Ident },
}

pub struct Model {
    pub graph: Graph<Count>,
    /// What each dense layer gives, before its activation.
    pub layer_results: Vec<Value>,
    pub weights: Weights,
    /// What the macro understood, for rustdoc and `Display`. The parameters add up to `PARAMS`.
    pub table: Vec<Row>,
    /// Present if an ONNX model has several inputs or several outputs.
    pub ports: Option<Ports>,
    pub assertions: Vec<Assertion>,
}

pub enum Weights {
    /// The network's fields, in flat order.
    Values(Vec<Field>),
    Embedded {
        storage: Storage,
        /// The model's file, and then its side files.
        sources: Vec<Source>,
        /// The file of `check`.
        samples: Option<FilePath>,
    },
}

pub enum Field {
    Dense { inputs: Count, outputs: Count },
    LayerNorm { width: Count },
    RmsNorm { width: Count },
}

/// How the matrices of embedded dense layers are kept. Biases and norms are always `f32`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Storage {
    #[default]
    F32,
    /// The graph's weights are already rounded, so each converts exactly.
    F16,
}

pub struct Row {
    /// The step as a chain would spell it, without its width: `relu`, `layer_norm(0.001)`.
    pub step: String,
    pub inputs: Count,
    pub outputs: Count,
    /// Names from the file, not yet escaped.
    pub tensors: Vec<String>,
    pub params: Count,
}

/// The consecutive parts of the flat input and of the flat output.
pub struct Ports {
    pub inputs: Vec<Port>,
    pub outputs: Vec<Port>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Port {
    /// The name in the file, which need not be an identifier.
    pub name: String,
    pub width: usize,
}

/// A check on the user's constants, which only the compiler can evaluate.
pub struct Assertion {
    /// A constant `bool` expression.
    pub condition: TokenStream,
    /// Plain text, with its `help:` line.
    pub message: String,
    pub span: Span,
}

/// A width, or a number of parameters.
#[derive(Clone, Debug)]
pub enum Count {
    Known(usize),
    /// A constant `usize` expression.
    Expression(TokenStream),
}

impl Count {
    /// # Panics
    /// On an expression, which no graph that comes from a file has.
    pub fn known(&self) -> usize {
        match self {
            Self::Known(count) => *count,
            Self::Expression(_) => unreachable!("only chains have constants for widths"),
        }
    }
}

impl From<usize> for Count {
    fn from(count: usize) -> Self {
        Self::Known(count)
    }
}

/// The tokens serve as a const generic argument, an array length or an operand.
impl ToTokens for Count {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        match self {
            Self::Known(count) => Literal::usize_unsuffixed(*count).to_tokens(tokens),
            Self::Expression(expression) => tokens.extend(quote!({ #expression })),
        }
    }
}
