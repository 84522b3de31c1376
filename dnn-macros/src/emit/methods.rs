//! The constants and forward methods that every network has.

use proc_macro2::TokenStream;
use quote::quote;

use super::Context;

pub fn methods(cx: &Context) -> TokenStream {
    let Context { rt, runtime, name, inputs, outputs, model, .. } = cx;
    let params = model.table.iter().map(|row| &row.params);
    let rows =
        quote!(&self, __inputs: &[[#rt::f32; #inputs]], __outputs: &mut [[#rt::f32; #outputs]]);
    let unequal = " # Panics\n\n Before writing anything, if the slices differ in length.";

    // These are inherent, so that callers need no import, and in the trait too.
    let forward_methods = |visibility: TokenStream, must_use: TokenStream| {
        quote! {
            /// Runs one example.
            #[inline]
            #must_use
            #visibility fn forward(&self, __input: &[#rt::f32; #inputs]) -> [#rt::f32; #outputs] {
                #rt::forward(#rt::Best, self, __input)
            }

            /// Runs a batch that has one example in each row.
            ///
            #[doc = #unequal]
            #[inline]
            #[track_caller]
            #visibility fn forward_batch(#rows) {
                #rt::forward_batch(#rt::Best, self, __inputs, __outputs);
            }

            /// Runs a batch that has one slice for each feature, and one example at each position.
            ///
            #[doc = #unequal]
            #[inline]
            #[track_caller]
            #visibility fn forward_columns(
                &self,
                __inputs: [&[#rt::f32]; #inputs],
                mut __outputs: [&mut [#rt::f32]; #outputs],
            ) {
                #rt::forward_columns(#rt::Best, self, &__inputs, &mut __outputs);
            }

            #rt::if_rayon! {
                /// As `forward_batch`, on rayon's pool if the batch is large enough to gain from it.
                ///
                #[doc = #unequal]
                #[inline]
                #[track_caller]
                #visibility fn par_forward_batch(#rows) {
                    #rt::par_forward_batch(self, __inputs, __outputs);
                }
            }
        }
    };
    let inherent = forward_methods(quote!(pub), quote!(#[must_use]));
    let generic = forward_methods(quote!(), quote!());

    quote! {
        impl #name {
            /// The numbers in one input.
            pub const INPUTS: #rt::usize = #inputs;
            /// The numbers in one output.
            pub const OUTPUTS: #rt::usize = #outputs;
            /// The weights and biases in all steps.
            pub const PARAMS: #rt::usize = #rt::sum(&[#(#params),*]);

            #inherent
        }

        impl #runtime::Network<#inputs, #outputs> for #name {
            #generic
        }
    }
}
