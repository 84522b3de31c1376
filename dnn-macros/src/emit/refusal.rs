//! What a refused declaration expands to.

use proc_macro2::TokenStream;
use quote::quote;

use super::{companion, conditions};
use crate::error::Error;
use crate::model::Form;

/// The errors, with one of them standing where the network would.
///
/// rustc reports nothing about a value whose type is itself an error, so one mistake stays one
/// error however the network is used.
pub fn refusal(form: &Form, error: Error) -> TokenStream {
    let mut errors = error.into_iter().map(Error::into_compile_error);
    let first = errors.next();
    let Form::Struct { attributes, visibility, name } = form else {
        return quote!({ let network = #first; #(#errors)* network });
    };
    let conditions = conditions(attributes);
    let companions = ["Trace", "Inputs", "Outputs"].map(|suffix| companion(name, suffix));
    quote! {
        #conditions #visibility type #name = #first;
        #conditions #visibility const #name: #name = { #(#errors)* loop {} };
        #(#conditions #visibility type #companions = #name;)*
    }
}
