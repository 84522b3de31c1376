//! Tells cargo what files a network was made from.

use std::path::Path;

use dnn_compiler::files::FilePath;
use dnn_compiler::model::Origin;
use proc_macro2::TokenStream;
use quote::quote;

/// Makes cargo rebuild when a file is written, or a variable in its path changes. Nothing of an
/// unnamed constant reaches the program.
///
/// Cargo takes a file that is older than the last build for unchanged. Only its folder's time
/// would tell that it was replaced, and rustc lets a macro depend on no folder.
pub fn files(Origin { sources, samples, .. }: &Origin) -> TokenStream {
    let paths = sources.iter().map(|source| &source.path).chain(samples);
    let variables = paths.clone().flat_map(FilePath::variables);
    let locations = paths.map(FilePath::expanded).map(|path| match Path::new(path).is_absolute() {
        true => quote!(#path),
        false => quote!(::core::concat!(::core::env!("CARGO_MANIFEST_DIR"), "/", #path)),
    });
    quote! {
        #(const _: &::core::primitive::str = ::core::env!(#variables);)*
        #(const _: &[::core::primitive::u8] = ::core::include_bytes!(#locations);)*
        const _: () = ::core::assert!(
            ::core::cfg!(target_endian = "little"),
            "weights from a file need a little-endian target\nhelp: give the weights as values",
        );
    }
}
