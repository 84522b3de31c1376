//! The fields and the constructors of a network that is declared `like` an example.

use dnn_compiler::declaration::Definition;
use dnn_compiler::load::{Architecture, Home};
use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};

use super::context::Context;
use super::layers::layer_type;
use super::methods::{Impl, boxed_clone};
use super::spell::Spell;

/// The field of each home.
pub fn field_names(homes: &[Home]) -> impl Iterator<Item = Ident> {
    homes.iter().zip(1_usize..).map(|(home, number)| match home {
        Home::Layer(_) => format_ident!("layer{number}"),
        Home::Vector(..) => format_ident!("numbers{number}"),
    })
}

/// The fields for what a file says about a stream.
fn metadata(cx: &Context) -> Vec<Ident> {
    let names = cx.model.stream.iter().flat_map(|_| ["sample_rate", "loudness"]);
    names.map(|name| format_ident!("{name}")).collect()
}

/// The body of its struct.
pub fn fields(cx: &Context, homes: &[Home]) -> TokenStream {
    let (rt, names, metadata) = (&cx.rt, field_names(homes), metadata(cx));
    let types = homes.iter().map(|home| match home {
        Home::Layer(layer) => layer_type(cx, layer),
        Home::Vector(_, len) => quote!([#rt::f32; #len]),
    });
    quote!({ #(#names: #types,)* #(#metadata: ::core::option::Option<#rt::f32>,)* })
}

pub fn constructors(cx: &Context, architecture: &Architecture, homes: &[Home]) -> TokenStream {
    let (Context { rt, runtime, name, .. }, metadata) = (cx, metadata(cx));
    let (names, example) = (Vec::from_iter(field_names(homes)), example(cx, architecture));
    let boxed_clone = boxed_clone(cx, Impl::Inherent);
    let result = quote!(::core::result::Result<#rt::Box<#name>, #runtime::LoadError>);
    let errors =
        " # Errors\n\n If the file cannot be read, is damaged, or has another architecture.";
    quote! {
        #rt::needs_load! {
            impl #rt::Blank for #name {
                #rt::blank_fields!(#(#names)* #(#metadata)*);
            }

            fn __load(__source: #rt::compiler::load::Source<'_>) -> #result {
                let mut __network = #rt::boxed::<#name>();
                let __fields = &mut [#(#rt::Loadable::bytes(&mut __network.#names)),*];
                let __stream = #rt::load(#example, __source, __fields)?;
                #(__network.#metadata = __stream.#metadata;)*
                ::core::result::Result::Ok(__network)
            }

            impl #name {
                /// The network in a file that has the example's architecture.
                ///
                #[doc = #errors]
                pub fn from_file(__path: impl ::core::convert::AsRef<#rt::Path>) -> #result {
                    __load(#rt::compiler::load::Source::File(::core::convert::AsRef::as_ref(&__path)))
                }

                /// As `from_file`, for the content of a file that has no side files.
                ///
                #[doc = #errors]
                pub fn from_bytes(__bytes: &[::core::primitive::u8]) -> #result {
                    __load(#rt::compiler::load::Source::Bytes(__bytes))
                }

                #boxed_clone
            }
        }
    }
}

fn example(cx: &Context, architecture: &Architecture) -> TokenStream {
    let Definition::File(chain, file) = cx.definition else { unreachable!("an example is a file") };
    // Beside a whole model a chain is only a check, which the example has passed for all its kind.
    let chain = chain.as_ref().filter(|_| cx.model.summary.is_none());
    let (rt, [chain, file, architecture]) =
        (&cx.rt, [&chain as &dyn Spell, &**file, architecture].map(|part| part.spell(&cx.rt)));
    quote!(#rt::compiler::load::Example { chain: #chain, file: #file, architecture: #architecture })
}
