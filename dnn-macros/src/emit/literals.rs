//! Plain values as tokens.

use proc_macro2::{Literal, TokenStream};
use quote::{ToTokens, quote};

pub fn integer(number: usize) -> TokenStream {
    Literal::usize_unsuffixed(number).into_token_stream()
}

/// Not a literal, which the user's clippy would reject if it is near π or another constant.
pub fn float(number: f32) -> TokenStream {
    let bits = number.to_bits();
    quote!(::core::primitive::f32::from_bits(#bits))
}

pub fn option(value: Option<TokenStream>) -> TokenStream {
    let option = quote!(::core::option::Option);
    value.map_or(quote!(#option::None), |value| quote!(#option::Some(#value)))
}

pub fn array(items: impl IntoIterator<Item: ToTokens>) -> TokenStream {
    let items = items.into_iter();
    quote!([#(#items),*])
}

/// An array expression. One byte string compiles many times faster than a literal for each number.
pub fn cast(rt: &TokenStream, bytes: &[u8]) -> TokenStream {
    let bytes = Literal::byte_string(bytes);
    quote!(#rt::must_cast(*#bytes))
}
