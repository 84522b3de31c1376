//! `forward_quantized` or `step_quantized`, and the constants that say what their integers mean.

use dnn_compiler::integer_ends::IntegerEnds;
use dnn_compiler::table::Encoding;
use proc_macro2::{Literal, TokenStream};
use quote::{ToTokens, format_ident, quote};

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

    let [x, y] = encodings.each_ref().map(|side| element_type(cx, side));
    let [takes_floats, gives_floats] = encodings.each_ref().map(Vec::is_empty);
    let input = if takes_floats { quote!(__input) } else { quote!(&#rt::codes_to_cells(__input)) };
    let (state, bound) = (cx.companion(Companion::State), stack_bound(cx, routine, &cost));
    let (drivers, signature, call) = match model.stream {
        Some(_) => (
            Some(state::drivers(cx, homes, routine, &owner, &cells)),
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
    let result = if gives_floats { call } else { quote!(#rt::codes_from_cells(&#call)) };
    let constants = [constants(cx, "input", &encodings[0]), constants(cx, "output", &encodings[1])];
    Some(quote! {
        struct #owner;

        #program
        #drivers

        impl #name {
            #(#constants)*

            #[inline]
            #signature { #result }
        }
    })
}

fn element_type(Context { rt, .. }: &Context, encodings: &[Encoding]) -> TokenStream {
    match encodings.first() {
        Some(Encoding { is_signed: true, .. }) => quote!(#rt::i8),
        Some(Encoding { is_signed: false, .. }) => quote!(#rt::u8),
        None => quote!(#rt::f32),
    }
}

/// The scale and the zero point of one side. With several ports, it has an array of each.
fn constants(cx: &Context, side: &str, encodings: &[Encoding]) -> TokenStream {
    let (rt, count) = (&cx.rt, encodings.len());
    let constant = |meaning: &str, kind: TokenStream, value: fn(Encoding) -> TokenStream| {
        let name = format!("{side}_{meaning}").to_uppercase().replace(' ', "_");
        let (name, kind, value) = match *encodings {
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
    let zero_point = constant("zero point", element_type(cx, encodings), |one| {
        Literal::i32_unsuffixed(one.zero_point()).into_token_stream()
    });
    quote!(#scale #zero_point)
}
