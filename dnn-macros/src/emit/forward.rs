//! The methods of a network without memory.

use proc_macro2::TokenStream;
use quote::quote;

use super::context::Context;
use super::methods::{Impl, constants, stack_bound};

pub fn methods(cx: &Context) -> TokenStream {
    let Context { rt, runtime, name, model, .. } = cx;
    let ([inputs, outputs], bound) = (cx.ends(), stack_bound(cx, &model.forward, &quote!(__COST)));
    let constants = constants(cx);
    let inherent = forward_methods(cx, Impl::Inherent, bound.as_ref());
    let generic = forward_methods(cx, Impl::Trait, None);
    let unpaired = model.state_hint.as_deref().map(|hint| unpaired_state(cx, hint));

    quote! {
        impl #name {
            #constants
            /// The floats of working memory for one example.
            pub const SCRATCH: #rt::usize = #rt::scratch_len(__COST.slots + __COST.row_slots);

            #inherent
            #unpaired

            /// As `forward_batch`, for rows that follow each other in one slice.
            ///
            /// # Errors
            ///
            /// Before writing anything, unless both slices are the same number of whole rows.
            #[inline]
            pub fn forward_flat(
                &self,
                __inputs: &[#rt::f32],
                __outputs: &mut [#rt::f32],
            ) -> ::core::result::Result<(), #runtime::ShapeError> #bound {
                <Self as #runtime::Network<#inputs, #outputs>>::forward_flat(self, __inputs, __outputs)
            }

            /// Runs one example in the caller's working memory, whatever that holds.
            #[inline]
            pub fn forward_with_scratch(
                &self,
                __input: &[#rt::f32; #inputs],
                __output: &mut [#rt::f32; #outputs],
                __scratch: &mut [#rt::f32; #name::SCRATCH],
            ) {
                #rt::forward_with_scratch(#rt::Best, self, __input, __output, __scratch);
            }
        }

        impl #runtime::Network<#inputs, #outputs> for #name #bound {
            #generic
        }
    }
}

/// Explains a call of `state` on a model that looks like a stream, but was not declared as one.
///
/// An error's message cannot hold the model's own names, so a deprecation shows them beside it.
fn unpaired_state(Context { rt, .. }: &Context, hint: &str) -> TokenStream {
    let method = |name| {
        quote! {
            #[doc(hidden)]
            #[deprecated = #hint]
            pub fn #name(&self) where for<'__a> &'__a Self: #rt::HasMemory {}
        }
    };
    [quote!(state), quote!(boxed_state)].map(method).into_iter().collect()
}

fn forward_methods(cx: &Context, within: Impl, bound: Option<&TokenStream>) -> TokenStream {
    let (rt, [inputs, outputs]) = (&cx.rt, cx.ends());
    let (visibility, must_use) = (within.visibility(), within.must_use());
    let rows =
        quote!(&self, __inputs: &[[#rt::f32; #inputs]], __outputs: &mut [[#rt::f32; #outputs]]);
    let unequal = " # Panics\n\n Before writing anything, if the slices differ in length.";
    quote! {
        /// Runs one example.
        #[inline]
        #must_use
        #visibility fn forward(&self, __input: &[#rt::f32; #inputs]) -> [#rt::f32; #outputs] #bound {
            #rt::forward(#rt::Best, self, __input)
        }

        /// Runs a batch that has one example in each row.
        ///
        #[doc = #unequal]
        #[inline]
        #[track_caller]
        #visibility fn forward_batch(#rows) #bound {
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
        ) #bound {
            #rt::forward_columns(#rt::Best, self, &__inputs, &mut __outputs);
        }

        #rt::if_rayon! {
            /// As `forward_batch`, on rayon's pool if the batch is large enough to gain from it.
            ///
            #[doc = #unequal]
            #[inline]
            #[track_caller]
            #visibility fn par_forward_batch(#rows) #bound {
                #rt::par_forward_batch(self, __inputs, __outputs);
            }
        }
    }
}
