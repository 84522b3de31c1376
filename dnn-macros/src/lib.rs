//! The compiler behind `dnn_runtime::network!`. Depend on `dnn-runtime`, not on this crate.

// Only ONNX models use all of the graph's operations.
#![cfg_attr(not(feature = "onnx"), allow(dead_code))]

mod bind;
mod chain;
mod check;
mod compile;
#[cfg(feature = "onnx")]
mod describe;
mod emit;
mod error;
mod files;
mod graph;
mod limits;
mod model;
mod numbers;
#[cfg(feature = "onnx")]
mod onnx;
mod optimize;
mod storage;
mod syntax;
mod tensors;
mod text;

use proc_macro2::TokenStream;

use error::Error;
use syntax::Declaration;

/// Compiles the declarations that follow the first token, which is the path to the runtime.
#[doc(hidden)]
#[proc_macro]
pub fn network(input: proc_macro::TokenStream) -> proc_macro::TokenStream {
    let mut input = TokenStream::from(input).into_iter();
    let runtime = input.next().into_iter().collect();
    let expand = |Declaration { form, definition }| match definition.and_then(compile::compile) {
        Ok(model) => emit::network(&runtime, &form, &model),
        Err(error) => emit::refusal(&form, error),
    };
    syntax::parse(input.collect())
        .into_iter()
        .map(|declaration| declaration.map_or_else(Error::into_compile_error, expand))
        .collect::<TokenStream>()
        .into()
}
