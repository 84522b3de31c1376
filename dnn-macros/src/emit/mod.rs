//! Generates the Rust of a checked model.

use proc_macro2::TokenStream;

use crate::error::Error;
use crate::model::{Form, Model};

pub fn network(_runtime: &TokenStream, _form: &Form, _model: &Model) -> TokenStream {
    TokenStream::new()
}

pub fn refusal(_form: &Form, error: Error) -> TokenStream {
    error.into_compile_error()
}
