//! The macro behind `dnn_runtime::network!`. Depend on `dnn-runtime`, not on this crate.
//!
//! It parses tokens, calls `dnn-compiler`, and emits tokens.

mod emit;
mod origins;
mod profile;
mod syntax;
#[cfg(test)]
mod tests;

use std::rc::Rc;

use proc_macro2::TokenStream;

use emit::Target;
use origins::Origins;
use syntax::Declaration;

/// Compiles the declarations that follow the first token, which is the path to the runtime.
#[doc(hidden)]
#[proc_macro]
pub fn network(input: proc_macro::TokenStream) -> proc_macro::TokenStream {
    let mut input = TokenStream::from(input).into_iter();
    let runtime = input.next().into_iter().collect();
    expand(&Target { runtime, is_optimized: profile::is_optimized() }, input.collect()).into()
}

fn expand(target: &Target, declarations: TokenStream) -> TokenStream {
    let origins = Rc::new(Origins::default());
    let expand_one = |declaration| match declaration {
        Ok(Declaration { form, definition }) => definition
            .and_then(|definition| {
                let model = dnn_compiler::compile(&definition)?;
                Ok(emit::network(target, &origins, &form, &definition, &model))
            })
            .unwrap_or_else(|error| emit::refusal(&form, origins.compile_errors(&error))),
        Err(error) => origins.compile_errors(&error).into_iter().collect(),
    };
    syntax::parse(declarations, &origins).into_iter().map(expand_one).collect()
}
