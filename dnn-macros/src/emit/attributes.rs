//! What the user's attributes mean for the items that the expansion adds.

use proc_macro2::{Span, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::parse::{Parse, ParseStream};
use syn::punctuated::Punctuated;
use syn::{Attribute, Ident, Meta, Path, Token};

/// Each attribute, with the conditions of the `cfg_attr`s around it.
pub struct Attributes(Vec<(Vec<TokenStream>, Meta)>);

impl Attributes {
    pub fn new(attributes: &[Attribute]) -> Self {
        let mut pending: Vec<_> = attributes.iter().map(|a| (Vec::new(), a.meta.clone())).collect();
        let mut flat = Vec::new();
        while let Some((mut conditions, meta)) = pending.pop() {
            // rustc itself reports a malformed `cfg_attr`.
            let list = meta.require_list().and_then(|list| list.parse_args_with(conditional));
            match list {
                Ok((condition, inner)) if meta.path().is_ident("cfg_attr") => {
                    conditions.push(condition);
                    pending.extend(inner.into_iter().map(|meta| (conditions.clone(), meta)));
                }
                _ => flat.push((conditions, meta)),
            }
        }
        Self(flat)
    }

    fn named(&self, name: &str) -> impl Iterator<Item = &(Vec<TokenStream>, Meta)> {
        self.0.iter().filter(move |(_, meta)| meta.path().is_ident(name))
    }

    /// The attributes that every item of the expansion shares with the network.
    pub fn shared(&self) -> TokenStream {
        let copy = |(conditions, meta): &(Vec<_>, Meta)| {
            let wrap = |inner, condition| quote!(cfg_attr(#condition, #inner));
            let attribute = conditions.iter().fold(meta.to_token_stream(), wrap);
            quote!(#[#attribute])
        };
        let deprecated = self.named("deprecated").next().map(|_| quote!(#[allow(deprecated)]));
        self.named("cfg").chain(self.named("allow")).map(copy).chain(deprecated).collect()
    }

    /// Derives a trait of `core`, except where the user does.
    pub fn derive(&self, module: &str, name: &str) -> TokenStream {
        let derives_it = |(_, meta): &&(_, Meta)| {
            let paths = meta.require_list().and_then(|list| list.parse_args_with(list_of::<Path>));
            paths
                .iter()
                .flatten()
                .flat_map(|path| path.segments.last())
                .any(|last| last.ident == name)
        };
        let [module, ident] = [module, name].map(|word| Ident::new(word, Span::call_site()));
        let unless = |inner, (conditions, _): &(Vec<_>, _)| quote!(cfg_attr(not(all(#(#conditions),*)), #inner));
        let attribute = self
            .named("derive")
            .filter(derives_it)
            .fold(quote!(derive(::core::#module::#ident)), unless);
        quote!(#[#attribute])
    }
}

fn list_of<T: Parse>(input: ParseStream) -> syn::Result<Punctuated<T, Token![,]>> {
    Punctuated::parse_terminated(input)
}

/// The arguments of `cfg_attr`.
fn conditional(input: ParseStream) -> syn::Result<(TokenStream, Punctuated<Meta, Token![,]>)> {
    let mut condition = TokenStream::new();
    while input.parse::<Option<Token![,]>>()?.is_none() {
        input.parse::<TokenTree>()?.to_tokens(&mut condition);
    }
    Ok((condition, list_of(input)?))
}
