//! The methods of a network with memory.

use dnn_compiler::model::{Stream, Weights};
use proc_macro2::TokenStream;
use quote::quote;

use super::companions::Companion;
use super::context::Context;
use super::literals::{float, option};
use super::methods::{Impl, constants};

pub fn methods(cx: &Context, stream: &Stream) -> TokenStream {
    let Context { rt, runtime, name, .. } = cx;
    let (state, constants, [inputs, outputs]) =
        (cx.companion(Companion::State), constants(cx), cx.ends());
    let inherent = stream_methods(cx, stream, Impl::Inherent);
    let generic = stream_methods(cx, stream, Impl::Trait);
    let in_place = run_in_place(cx);
    quote! {
        const _: () = ::core::assert!(
            #rt::OnStack::fits(__COST.slots + __COST.row_slots),
            "one step of this network needs more than 1 MiB of working memory, which is too much for the stack\n\
             help: make its widest layers narrower",
        );

        impl #name {
            #constants
            #inherent
            #in_place

            #[doc(hidden)]
            pub fn forward(&self, __input: impl #rt::HasNoMemory) -> [#rt::f32; #outputs] {
                #rt::HasNoMemory::never(__input)
            }

            #[doc(hidden)]
            pub fn forward_batch(&self, __inputs: impl #rt::HasNoMemory, _: impl ::core::marker::Sized) {
                #rt::HasNoMemory::never(__inputs)
            }
        }

        impl #runtime::Stream<#inputs, #outputs> for #name {
            type State = #state;

            #generic
        }
    }
}

/// Audio hosts lend one buffer for both the input and the output.
fn run_in_place(cx: &Context) -> Option<TokenStream> {
    let (rt, state, network) = (&cx.rt, cx.companion(Companion::State), &cx.model.network);
    let is_mono = [network.inputs(), network.outputs()] == [1, 1];
    is_mono.then(|| {
        quote! {
            /// As `run`, replacing each sample by its output.
            #[inline]
            pub fn run_in_place(&self, __state: &mut #state, __samples: &mut [#rt::f32]) {
                #rt::run_in_place(#rt::Best, self, __state, __samples);
            }
        }
    })
}

fn stream_methods(cx: &Context, stream: &Stream, within: Impl) -> TokenStream {
    let (visibility, must_use) = (within.visibility(), within.must_use());
    let (rt, state, [inputs, outputs]) = (&cx.rt, cx.companion(Companion::State), cx.ends());
    let rows = quote!(__inputs: &[[#rt::f32; #inputs]], __outputs: &mut [[#rt::f32; #outputs]]);
    let unequal = " # Panics\n\n Before changing anything, if the slices differ in length.";
    let [sample_rate, loudness] = match cx.model.weights {
        Weights::Loaded { .. } => [quote!(self.sample_rate), quote!(self.loudness)],
        Weights::Values | Weights::Embedded(_) => {
            [stream.sample_rate, stream.loudness].map(|number| option(number.map(float)))
        }
    };
    let rest = quote!(<Self as #rt::StreamProgram<#inputs, #outputs>>::rest);
    quote! {
        /// The resting state, from which a sequence starts.
        #[inline]
        #must_use
        #visibility fn state(&self) -> #state {
            let mut __state = <#state as #rt::Blank>::BLANK;
            #rest(self, &mut __state.__floats);
            __state
        }

        #rt::if_alloc! {
            /// The resting state on the heap, without passing through the stack.
            #[inline]
            #must_use
            #visibility fn boxed_state(&self) -> #rt::Box<#state> {
                let mut __state = #rt::boxed::<#state>();
                #rest(self, &mut __state.__floats);
                __state
            }
        }

        /// Puts a state back to rest, without passing it through the stack.
        #[inline]
        #visibility fn reset(&self, __state: &mut #state) {
            #rt::reset(self, __state);
        }

        /// Runs one time step.
        #[inline]
        #visibility fn step(&self, __state: &mut #state, __input: &[#rt::f32; #inputs]) -> [#rt::f32; #outputs] {
            #rt::step(#rt::Best, self, __state, __input)
        }

        /// Runs consecutive time steps, one in each row.
        ///
        #[doc = #unequal]
        #[inline]
        #[track_caller]
        #visibility fn run(&self, __state: &mut #state, #rows) {
            #rt::run(#rt::Best, self, __state, __inputs, __outputs);
        }

        /// Runs one time step of independent streams, one in each row.
        ///
        #[doc = #unequal]
        #[inline]
        #[track_caller]
        #visibility fn step_batch(&self, __states: &mut [#state], #rows) {
            #rt::step_batch(#rt::Best, self, __states, __inputs, __outputs);
        }

        /// The steps in a second of the audio that it was trained on, if its file says.
        #[inline]
        #must_use
        #visibility fn sample_rate(&self) -> ::core::option::Option<#rt::f32> {
            #sample_rate
        }

        /// A capture's loudness in decibels, if its file says.
        #[inline]
        #must_use
        #visibility fn loudness(&self) -> ::core::option::Option<#rt::f32> {
            #loudness
        }
    }
}
