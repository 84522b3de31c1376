//! Compile errors. Each says what is wrong and, on a `help:` line, what to do about it.

use std::fmt::{self, Display};

use proc_macro2::Span;

/// A reason to refuse, from code that does not know which token is to blame.
#[derive(Clone, Debug, PartialEq)]
pub struct Refusal {
    pub cause: String,
    pub help: String,
}

impl Refusal {
    pub fn new(cause: impl Into<String>, help: impl Into<String>) -> Self {
        Self { cause: cause.into(), help: help.into() }
    }

    /// Blames the token that the user must change.
    pub fn at(self, span: Span) -> Error {
        syn::Error::new(span, self)
    }
}

impl Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}\nhelp: {}", self.cause, self.help)
    }
}

/// One or more refusals with their tokens. Make one with [`Refusal::at`], so that it has a help line.
pub type Error = syn::Error;

/// Collects independent mistakes, so that one build reports them all.
#[derive(Default)]
pub struct Errors(Option<Error>);

impl Errors {
    pub fn push(&mut self, error: Error) {
        match &mut self.0 {
            Some(earlier) => earlier.combine(error),
            None => self.0 = Some(error),
        }
    }

    /// The value, or `None` once its error is noted.
    pub fn keep<T>(&mut self, result: Result<T, Error>) -> Option<T> {
        result.map_err(|error| self.push(error)).ok()
    }

    pub fn finish(self) -> Result<(), Error> {
        self.0.map_or(Ok(()), Err)
    }
}
