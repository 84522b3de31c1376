//! `trace`, and the struct that it returns.

use dnn_compiler::trace::Trace;
use proc_macro2::TokenStream;
use quote::{format_ident, quote};

use super::companions::{ArrayField, Companion, record};
use super::context::Context;
use super::cost;
use super::methods::stack_bound;
use super::program::Blocks;

fn fields(trace: &Trace) -> impl Iterator<Item = ArrayField> {
    trace.layers.iter().zip(1_usize..).flat_map(|(&len, number)| {
        [("z", "before"), ("a", "after")].map(|(letter, when)| ArrayField {
            documentation: format!(" Layer {number} {when} its activation."),
            name: format_ident!("{letter}{number}"),
            len,
        })
    })
}

pub fn definition(cx: &Context) -> Option<TokenStream> {
    let documentation = format!(" What each layer of `{}` made of one input.", cx.name);
    let record = record(cx, Companion::Trace, &documentation, fields(cx.model.trace.as_ref()?));
    // A vector that is stored across two pages takes longer than a small network.
    Some(quote!(#[repr(align(64))] #record))
}

pub fn method(cx: &Context, blocks: &mut Blocks) -> Option<TokenStream> {
    let (Context { rt, name, .. }, trace) = (cx, cx.model.trace.as_ref()?);
    let (record, [inputs, _]) = (cx.companion(Companion::Trace), cx.ends());
    let id = blocks.routine(&trace.routine, &quote!(__TRACE_COST));
    let cost = cost::model(cx, &trace.routine, &quote!(0));
    let bound = stack_bound(cx, &trace.routine, &quote!(__TRACE_COST));
    let (names, lens): (Vec<_>, Vec<_>) =
        fields(trace).map(|field| (field.name, cx.len(field.len))).unzip();
    Some(quote! {
        const __TRACE_COST: #rt::CostModel = #cost;

        impl #name {
            /// Runs one example, and keeps each dense layer and convolution before and after its activation.
            #[inline]
            #[must_use]
            pub fn trace(&self, __input: &[#rt::f32; #inputs]) -> #record #bound {
                let mut __trace = const { #record { #(#names: [0.0; #lens]),* } };
                #rt::trace::<#id, _, _>(#rt::Best, self, __input, [#(&mut __trace.#names),*]);
                __trace
            }
        }
    })
}
