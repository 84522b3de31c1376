//! The public types that are named after a network, such as `PolicyInputs`.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{format_ident, quote};
use syn::ext::IdentExt;

use super::context::Context;

#[derive(Clone, Copy)]
pub enum Companion {
    Trace,
    Inputs,
    Outputs,
    State,
}

impl Companion {
    pub const ALL: [Self; 4] = [Self::Trace, Self::Inputs, Self::Outputs, Self::State];

    pub fn of(self, network: &Ident) -> Ident {
        let suffix = match self {
            Self::Trace => "Trace",
            Self::Inputs => "Inputs",
            Self::Outputs => "Outputs",
            Self::State => "State",
        };
        format_ident!("{}{suffix}", network.unraw(), span = Span::call_site())
    }
}

/// A field of type `[f32; len]`.
pub struct ArrayField {
    pub documentation: String,
    pub name: Ident,
    pub len: usize,
}

/// A struct whose fields are all public.
pub fn record(
    cx: &Context,
    companion: Companion,
    documentation: &str,
    fields: impl Iterator<Item = ArrayField>,
) -> TokenStream {
    let Context { rt, visibility, attributes, .. } = cx;
    let (shared, name) = (attributes.shared(), cx.companion(companion));
    let fields = fields.map(|ArrayField { documentation, name, len }| {
        let len = cx.len(len);
        quote!(#[doc = #documentation] pub #name: [#rt::f32; #len])
    });
    quote! {
        #shared
        #[doc = #documentation]
        #[derive(::core::clone::Clone, ::core::marker::Copy, ::core::fmt::Debug, ::core::cmp::PartialEq)]
        #visibility struct #name { #(#fields),* }

        // The user did not ask for the struct, and is not to be told that it is unused.
        #shared
        const _: ::core::option::Option<&#name> = ::core::option::Option::None;
    }
}
