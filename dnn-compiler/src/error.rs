//! Compile errors. Each says what is wrong and, on a `help:` line, what to do about it.

use std::fmt::{self, Display};

use crate::text::printable;

/// A place in the user's code. The parser numbers the places, and alone knows where they are.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Site(pub usize);

/// An error's text, from code that does not know where the error should point.
#[derive(Clone, Debug, PartialEq)]
pub struct Refusal {
    pub cause: String,
    pub help: String,
}

impl Refusal {
    pub fn new(cause: impl Into<String>, help: impl Into<String>) -> Self {
        Self { cause: cause.into(), help: help.into() }
    }

    /// Starts the cause with the path of the file that it is about.
    pub fn about(self, path: &str) -> Self {
        Self { cause: format!("{} {}", printable(path), self.cause), ..self }
    }

    /// Makes an error that points at what the user must change.
    pub fn at(self, site: Site) -> Error {
        Error(vec![(site, self)])
    }
}

impl Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}\nhelp: {}", self.cause, self.help)
    }
}

/// One or more refusals with their places.
#[derive(Clone, Debug)]
pub struct Error(Vec<(Site, Refusal)>);

impl Error {
    pub fn refusals(&self) -> &[(Site, Refusal)] {
        &self.0
    }

    pub fn first(&self) -> &(Site, Refusal) {
        &self.0[0]
    }
}

/// All the refusals, one after another.
impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.iter().try_for_each(|(_, refusal)| writeln!(f, "{refusal}"))
    }
}

/// Collects independent mistakes, so that one build reports them all.
#[derive(Default)]
pub struct Errors(Vec<(Site, Refusal)>);

impl Errors {
    pub fn push(&mut self, error: Error) {
        self.0.extend(error.0);
    }

    /// The value, or `None` once its error is noted.
    pub fn keep<T>(&mut self, result: Result<T, Error>) -> Option<T> {
        result.map_err(|error| self.push(error)).ok()
    }

    pub fn finish(self) -> Result<(), Error> {
        if self.0.is_empty() { Ok(()) } else { Err(Error(self.0)) }
    }
}

/// Both values, or the errors of both.
pub fn both<A, B>(a: Result<A, Error>, b: Result<B, Error>) -> Result<(A, B), Error> {
    match (a, b) {
        (Err(first), Err(second)) => Err(Error([first.0, second.0].concat())),
        (a, b) => Ok((a?, b?)),
    }
}
