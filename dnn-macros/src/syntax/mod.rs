//! Parses tokens into the compiler's declarations.

mod argument;
mod chain;
mod declaration;
mod inputs;
mod options;
mod path;
mod step;
mod temporal;
mod tokens;

pub use declaration::{Declaration, Form, parse};
