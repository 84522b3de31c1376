//! `forward_quantized` or `step_quantized`, and the constants that say what their integers mean.

use dnn_compiler::integer_ends::IntegerEnds;
use dnn_compiler::table::Encoding;
use proc_macro2::TokenStream;
use quote::{format_ident, quote};

use super::companions::Companion;
use super::context::Context;
use super::literals::{array, float, integer};
use super::methods::stack_bound;
use super::parameters::Homes;
use super::program::Blocks;
use super::state;

pub fn methods<'a>(cx: &'a Context, homes: &mut Homes<'a>) -> Option<TokenStream> {
    let (Context { rt, name, model, .. }, [inputs, outputs]) = (cx, cx.ends());
    let IntegerEnds { encodings, cells, routine } = model.integer_ends.as_ref()?;
    let (owner, cost, cells) = (quote!(__Quantized), quote!(__QUANTIZED_COST), cells.map(integer));
    let mut blocks = Blocks::new(cx, homes, owner.clone());
    blocks.program(routine, &cells, &cost);
    let program = blocks.items;

    let [x, y] = encodings.each_ref().map(|side| match side.first() {
        Some(Encoding { is_signed: true, .. }) => quote!(#rt::i8),
        Some(Encoding { is_signed: false, .. }) => quote!(#rt::u8),
        None => quote!(#rt::f32),
    });
    let input = if encodings[0].is_empty() {
        quote!(__input)
    } else {
        quote!(&#rt::codes_to_cells(__input))
    };
    let (state, bound) = (cx.companion(Companion::State), stack_bound(cx, routine, &cost));
    let (stream, head, call) = match model.stream {
        Some(_) => (
            Some(state::drivers(cx, homes, routine, (&owner, &cells))),
            quote! {
                /// As `step`, with the file's own integers.
                pub fn step_quantized(&self, __state: &mut #state, __input: &[#x; #inputs]) -> [#y; #outputs]
            },
            quote!(#rt::step(#rt::Best, &#owner, __state, #input)),
        ),
        None => (
            None,
            quote! {
                /// As `forward`, with the file's own integers.
                #[must_use]
                pub fn forward_quantized(&self, __input: &[#x; #inputs]) -> [#y; #outputs] #bound
            },
            quote!(#rt::forward(#rt::Best, &#owner, #input)),
        ),
    };
    let result = if encodings[1].is_empty() { call } else { quote!(#rt::codes_from_cells(&#call)) };
    let constants = [("input", &encodings[0], &x), ("output", &encodings[1], &y)]
        .map(|side| constants(cx, side));
    Some(quote! {
        struct #owner;

        #program
        #stream

        impl #name {
            #(#constants)*

            #[inline]
            #head { #result }
        }
    })
}

/// A side with several ports has an array of each.
fn constants(
    cx: &Context,
    (side, encodings, kind): (&str, &Vec<Encoding>, &TokenStream),
) -> TokenStream {
    let (rt, count) = (&cx.rt, encodings.len());
    let constant = |meaning: &str, kind: TokenStream, value: fn(Encoding) -> TokenStream| {
        let name = format!("{side}_{meaning}").to_uppercase().replace(' ', "_");
        let (name, kind, value) = match encodings[..] {
            [] => return quote!(),
            [only] => (format_ident!("{name}"), kind, value(only)),
            _ => (
                format_ident!("{name}S"),
                quote!([#kind; #count]),
                array(encodings.iter().copied().map(value)),
            ),
        };
        let doc = format!(
            " The {meaning} of each {side}. An integer stands for `scale * (integer - zero_point)`."
        );
        quote!(#[doc = #doc] pub const #name: #kind = #value;)
    };
    let scale = constant("scale", quote!(#rt::f32), |one| float(one.quantization.scale));
    let zero_point = constant("zero point", kind.clone(), |one| {
        let number = proc_macro2::Literal::i32_unsuffixed(one.zero_point());
        quote!(#number)
    });
    quote!(#scale #zero_point)
}
