//! What every part of one expansion needs.

use dnn_compiler::constants::Count;
use dnn_compiler::declaration::Definition;
use dnn_compiler::model::Model;
use proc_macro2::{Ident, Span, TokenStream};
use quote::{format_ident, quote};
use syn::Visibility;

use super::attributes::Attributes;
use super::constants;
use crate::origins::Origins;

pub struct Context<'a> {
    /// The path to the runtime's `__private`.
    pub rt: TokenStream,
    /// The path to the runtime.
    pub runtime: &'a TokenStream,
    pub is_optimized: bool,
    pub origins: &'a Origins,
    pub definition: &'a Definition,
    pub model: &'a Model,
    pub name: Ident,
    pub visibility: Visibility,
    pub attributes: Attributes,
}

impl Context<'_> {
    /// A length in the graph, as a const generic argument or the length of an array.
    pub fn len(&self, len: usize) -> TokenStream {
        self.count(&self.model.constants.stand_ins.count(len))
    }

    pub fn count(&self, count: &Count) -> TokenStream {
        constants::argument(self, count)
    }

    /// Whether some widths are Rust constants, whose values only rustc knows.
    pub fn has_constant_widths(&self) -> bool {
        !self.model.constants.stand_ins.is_empty()
    }

    /// The path to an item in the runtime's `__private`.
    pub fn private(&self, name: &str) -> TokenStream {
        let (rt, name) = (&self.rt, format_ident!("{name}"));
        quote!(#rt::#name)
    }

    /// The widths of the input and of the output.
    pub fn ends(&self) -> [TokenStream; 2] {
        [self.model.network.inputs(), self.model.network.outputs()].map(|len| self.len(len))
    }

    /// A type named after the network, such as `PolicyInputs`.
    pub fn companion(&self, suffix: &str) -> Ident {
        companion(&self.name, suffix)
    }

    /// A public struct of `[f32; N]` fields, each given by its documentation, name and length.
    pub fn record(
        &self,
        suffix: &str,
        documentation: &str,
        fields: impl Iterator<Item = (String, Ident, usize)>,
    ) -> TokenStream {
        let Self { rt, visibility, attributes, .. } = self;
        let (shared, name) = (attributes.shared(), self.companion(suffix));
        let fields = fields.map(|(doc, name, len)| {
            let len = self.len(len);
            quote!(#[doc = #doc] pub #name: [#rt::f32; #len])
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
}

pub fn companion(network: &Ident, suffix: &str) -> Ident {
    format_ident!("{network}{suffix}", span = Span::call_site())
}
