//! `forward_named`, and its structs with a field for each input and output of a model.

use std::collections::HashSet;

use dnn_compiler::table::{Port, Summary};
use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};

use super::companions::{ArrayField, Companion, record};
use super::context::Context;
use super::describe::markdown;
use super::methods::stack_bound;

pub fn definitions(cx: &Context) -> Option<TokenStream> {
    let Summary { inputs, outputs, .. } = with_several_ports(cx)?;
    let definition = |companion, side, ports: &[Port]| {
        let fields = ports.iter().zip(field_names(side, ports)).map(|(port, name)| ArrayField {
            documentation: format!(" The model's {side} “{}”.", markdown(&port.name)),
            name,
            len: port.width,
        });
        record(cx, companion, &format!(" The {side}s of `{}`, by name.", cx.name), fields)
    };
    let inputs = definition(Companion::Inputs, "input", inputs);
    let outputs = definition(Companion::Outputs, "output", outputs);
    Some(quote!(#inputs #outputs))
}

/// `forward_named` or, for a stream, `step_named`.
pub fn method(cx: &Context) -> Option<TokenStream> {
    let Context { rt, name, model, .. } = cx;
    let ([width, _], bound) = (cx.ends(), stack_bound(cx, &model.forward, &quote!(__COST)));
    let Summary { inputs, outputs, .. } = with_several_ports(cx)?;
    let input_type = cx.companion(Companion::Inputs);
    let output_type = cx.companion(Companion::Outputs);
    let input_fields = field_names("input", inputs);
    let output_fields = field_names("output", outputs);
    let (input_starts, output_starts) = (starts(inputs), starts(outputs));
    let state = cx.companion(Companion::State);
    let (signature, call) = match model.stream {
        None => (
            quote! {
                /// As `forward`, with a field for each input and each output.
                #[inline]
                #[must_use]
                pub fn forward_named(&self, __inputs: &#input_type) -> #output_type #bound
            },
            quote!(Self::forward(self, &__x)),
        ),
        Some(_) => (
            quote! {
                /// As `step`, with a field for each input and each output.
                #[inline]
                pub fn step_named(&self, __state: &mut #state, __inputs: &#input_type) -> #output_type
            },
            quote!(Self::step(self, __state, &__x)),
        ),
    };
    Some(quote! {
        impl #name {
            #signature {
                let mut __x: [#rt::f32; #width] = [0.0; #width];
                #(#rt::write_port(&mut __x, #input_starts, &__inputs.#input_fields);)*
                let __y = #call;
                #output_type { #(#output_fields: #rt::read_port(&__y, #output_starts)),* }
            }
        }
    })
}

fn with_several_ports<'a>(cx: &'a Context) -> Option<&'a Summary> {
    cx.model.summary.as_ref().filter(|all| all.inputs.len() > 1 || all.outputs.len() > 1)
}

fn starts(ports: &[Port]) -> impl Iterator<Item = usize> {
    ports.iter().scan(0, |end, port| Some(std::mem::replace(end, *end + port.width)))
}

/// Distinct identifiers, as near to the ports' names as Rust allows.
fn field_names(side: &str, ports: &[Port]) -> Vec<Ident> {
    let mut taken = HashSet::new();
    let name = |port: &Port| {
        let mut name = snake_case(&port.name);
        if name.is_empty() {
            name = side.to_owned();
        } else if name.starts_with(|c: char| c.is_ascii_digit()) {
            name = format!("{side}_{name}");
        } else if name == "gen" || syn::parse_str::<Ident>(&name).is_err() {
            name.push('_');
        }
        let (stem, mut copy) = (name.trim_end_matches('_').to_owned(), 1);
        while !taken.insert(name.clone()) {
            copy += 1;
            name = format!("{stem}_{copy}");
        }
        format_ident!("{name}")
    };
    ports.iter().map(name).collect()
}

fn snake_case(name: &str) -> String {
    let mut words = String::new();
    let mut previous = ' ';
    for character in name.chars() {
        if character.is_ascii_alphanumeric() {
            let hump = previous.is_ascii_lowercase() && character.is_ascii_uppercase();
            if !words.is_empty() && (hump || !previous.is_ascii_alphanumeric()) {
                words.push('_');
            }
            words.push(character.to_ascii_lowercase());
        }
        previous = character;
    }
    words
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_names_become_distinct_identifiers() {
        let names =
            ["obs", "logProb", "/fc/Gemm:0", "12", "type", "self", "é", "Obs", "obs_2", "gen"];
        let ports = names.map(|name| Port::new(name, &[1]));
        let fields: Vec<_> = field_names("output", &ports).iter().map(Ident::to_string).collect();
        let expected = "obs log_prob fc_gemm_0 output_12 type_ self_ output obs_2 obs_2_2 gen_";
        assert_eq!(fields.join(" "), expected);
    }
}
