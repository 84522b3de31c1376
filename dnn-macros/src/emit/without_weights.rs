//! What stands for a network whose weights are values, before it has any.

use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote};
use syn::ext::IdentExt;

use super::context::Context;
use super::values::{allow_arguments, arguments, layer_parameters};

/// A value with the type's name, so that `Name.forward(..)` is told what is missing.
///
/// It comes through a glob, which any value of the user's hides. In lower case it would turn a
/// variable of that name into a pattern.
pub fn placeholder(cx: &Context) -> Option<TokenStream> {
    let Context { rt, name, visibility, attributes, .. } = cx;
    let (shared, name) = (attributes.shared(), name.unraw());
    let module = format_ident!("__without_weights_{name}", span = Span::call_site());
    let constant = format_ident!("{name}", span = Span::call_site());
    let is_capital = name.to_string().starts_with(char::is_uppercase);
    is_capital.then(|| {
        quote! {
            #shared
            mod #module {
                #[doc(hidden)]
                pub const #constant: #rt::TypeWithoutWeights = #rt::TypeWithoutWeights;
            }
            #shared
            #visibility use #module::*;
        }
    })
}

/// The value of the expression form: a shape that waits for its weights.
pub fn blueprint(cx: &Context) -> TokenStream {
    let Context { rt, runtime, name, model, .. } = cx;
    let (fields, [_, outputs]) = (&model.fields, cx.ends());
    let (arguments, layers) = (arguments(fields), layer_parameters(cx, fields));
    let many = allow_arguments(fields.len() + 1);
    quote! {
        #[derive(::core::clone::Clone, ::core::marker::Copy, ::core::fmt::Debug)]
        struct NetworkWithoutWeights;

        const _: () = {
            impl NetworkWithoutWeights {
                #[inline]
                #[track_caller]
                const fn with_params(self, __layout: #runtime::Layout, __params: &[#rt::f32; #name::PARAMS]) -> #name {
                    #name::from_params(__layout, __params)
                }

                #[inline]
                #[track_caller]
                #many
                const fn with_layers(self, #layers) -> #name {
                    #name::from_layers(#(#arguments),*)
                }

                fn forward(&self, __input: impl #rt::HasWeights) -> [#rt::f32; #outputs] {
                    #rt::HasWeights::never(__input)
                }
            }
        };
        NetworkWithoutWeights
    }
}
