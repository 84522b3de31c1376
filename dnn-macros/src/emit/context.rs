//! What every part of one expansion needs.

use dnn_compiler::constants::Count;
use dnn_compiler::declaration::Definition;
use dnn_compiler::model::Model;
use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};
use syn::Visibility;

use super::attributes::Attributes;
use super::companions::Companion;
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

    pub fn companion(&self, companion: Companion) -> Ident {
        companion.of(&self.name)
    }
}
