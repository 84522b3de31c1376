//! Why a value cannot be computed. A fault matters only once a chosen output depends on it.

use std::fmt::Display;
use std::rc::Rc;

use crate::error::Refusal;

/// The cause completes a sentence that names the operator or tensor, and starts with "it".
pub type Result<T> = std::result::Result<T, Refusal>;

/// A value, or the fault behind it.
pub type Outcome<T> = std::result::Result<T, Rc<Fault>>;

const EXPORT_AGAIN: &str = "export the model again, and test that its own framework runs it";
pub const LEAVE_OUT: &str = "export the model without this step, and do it in Rust";

#[derive(Debug, PartialEq)]
pub struct Fault {
    pub refusal: Refusal,
    pub severity: Severity,
}

/// Of several faults behind one output, the most severe is reported: the convolution, not the shape that
/// leads to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Severity {
    /// A supported operator is used in a way that cannot be compiled.
    Usage,
    UnknownOperator,
    /// The model is of a kind that cannot be compiled, such as a forest of trees.
    Architecture,
}

impl Fault {
    pub fn new(subject: &str, reason: Refusal, severity: Severity) -> Rc<Self> {
        let cause = format!("cannot compile {subject}: {}", reason.cause);
        Rc::new(Self { refusal: Refusal::new(cause, reason.help), severity })
    }

    /// The first of the most severe.
    pub fn worst<'a>(faults: impl IntoIterator<Item = &'a Rc<Self>>) -> Option<Rc<Self>> {
        faults.into_iter().reduce(|a, b| if b.severity > a.severity { b } else { a }).cloned()
    }
}

/// The file breaks the rules of its format.
pub fn invalid(cause: impl Display) -> Refusal {
    Refusal::new(cause.to_string(), EXPORT_AGAIN)
}

/// The standard allows this, but the compiler has nothing that computes it exactly.
pub fn unsupported(cause: impl Display) -> Refusal {
    Refusal::new(cause.to_string(), LEAVE_OUT)
}

pub fn too_large(cause: impl Display) -> Refusal {
    Refusal::new(cause.to_string(), "use a smaller model, or run this one in an interpreter")
}

pub fn needs_floats() -> Refusal {
    invalid("it is given integers where it needs floats")
}

pub fn needs_integers() -> Refusal {
    invalid("it is given floats where it needs integers")
}

pub fn mixes_rows() -> Refusal {
    Refusal::new(
        "it mixes the rows of a batch, or treats them differently",
        "an input's first axis is the batch: compute each row by itself; or if the trainer too \
         runs one example at a time, export with a fixed batch of one",
    )
}

pub fn inexact_integers() -> Refusal {
    Refusal::new(
        "it has integers that may pass 2^24, which f32 cannot hold exactly",
        "export the model with smaller integers, such as class numbers from 0",
    )
}

pub fn strings() -> Refusal {
    Refusal::new("it has strings, which f32 cannot hold", "train the model with integer labels")
}
