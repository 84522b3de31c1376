//! The constants and the forward methods of a network without memory.

use proc_macro2::TokenStream;
use quote::quote;

use super::context::Context;
use dnn_compiler::schedule::Routine;

/// Floats that leave room on the stack for the rows that loops take at once.
const SMALL: usize = 1 << 17;

/// A `where` clause that holds only if the memory of the routine with this `cost` fits the stack.
///
/// It is an error to call such a method, not to declare it. The binder keeps rustc from testing the
/// clause where it is written.
pub fn stack_bound(cx: &Context, routine: &Routine, cost: &TokenStream) -> Option<TokenStream> {
    let rt = &cx.rt;
    let surely_fits = !cx.has_constant_widths() && routine.most_memory() <= SMALL;
    (!surely_fits).then(|| {
        quote!(where for<'__a> #rt::OnStack<{ #rt::OnStack::fits(#cost.slots + #cost.row_slots) }>: #rt::FitsTheStack)
    })
}

/// Those that streams have too.
pub fn constants(cx: &Context) -> TokenStream {
    let (rt, [inputs, outputs]) = (&cx.rt, cx.ends());
    let of_layers = cx.model.layers().iter().map(|row| cx.count(&row.params.into()));
    let params = cx.model.table.iter().map(|row| cx.count(&row.params)).chain(of_layers);
    quote! {
        /// The numbers in one input.
        pub const INPUTS: #rt::usize = #inputs;
        /// The numbers in one output.
        pub const OUTPUTS: #rt::usize = #outputs;
        /// The weights and biases in all steps.
        pub const PARAMS: #rt::usize = #rt::sum(&[#(#params),*]);
    }
}

pub fn methods(cx: &Context) -> TokenStream {
    let Context { rt, runtime, name, model, .. } = cx;
    let ([inputs, outputs], bound) = (cx.ends(), stack_bound(cx, &model.forward, &quote!(__COST)));
    let constants = constants(cx);
    let rows =
        quote!(&self, __inputs: &[[#rt::f32; #inputs]], __outputs: &mut [[#rt::f32; #outputs]]);
    let unequal = " # Panics\n\n Before writing anything, if the slices differ in length.";

    // These are inherent, so that callers need no import, and in the trait too.
    let forward_methods = |visibility: TokenStream,
                           must_use: TokenStream,
                           bound: &Option<TokenStream>| {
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
    };
    let inherent = forward_methods(quote!(pub), quote!(#[must_use]), &bound);
    let generic = forward_methods(quote!(), quote!(), &None);

    quote! {
        impl #name {
            #constants
            /// The floats of working memory for one example.
            pub const SCRATCH: #rt::usize = #rt::scratch_len(__COST.slots + __COST.row_slots);

            #inherent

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
