//! What a refused declaration expands to.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::ext::IdentExt;

use super::attributes::Attributes;
use super::companions::Companion;
use crate::syntax::Form;

/// The errors, standing where the network would, so that no use of it adds another.
///
/// rustc is silent about a value that an error produced, and about names imported from a module
/// that holds one.
pub fn refusal(form: &Form, errors: Vec<TokenStream>) -> TokenStream {
    let mut errors = errors.into_iter();
    let Form::Struct { attributes, visibility, name } = form else {
        let first = errors.next();
        return quote!({ let __network = #first; #(#errors)* __network });
    };
    let shared = Attributes::new(attributes).shared();
    let module = format_ident!("__refused_{}", name.unraw());
    let companions = Companion::ALL.map(|companion| companion.of(name));
    quote! {
        #shared
        mod #module { #(#errors)* }
        #shared
        #visibility use #module::{#name, #(#companions),*};
    }
}
