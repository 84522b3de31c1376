//! What the methods of all kinds of network have in common.

use dnn_compiler::schedule::Routine;
use proc_macro2::TokenStream;
use quote::quote;

use super::context::Context;

/// Where a method is defined. Most are inherent, so that callers need no import, and in a trait too.
#[derive(Clone, Copy, PartialEq)]
pub enum Impl {
    Inherent,
    Trait,
}

impl Impl {
    pub fn visibility(self) -> Option<TokenStream> {
        (self == Self::Inherent).then(|| quote!(pub))
    }

    pub fn must_use(self) -> Option<TokenStream> {
        (self == Self::Inherent).then(|| quote!(#[must_use]))
    }
}

/// Floats that leave room on the stack for the rows that loops take at once.
const SURELY_FITS: usize = 1 << 17;

/// A `where` clause that holds only if the memory of the routine with this `cost` fits the stack.
///
/// It is an error to call such a method, not to declare it. The binder keeps rustc from testing the
/// clause where it is written.
pub fn stack_bound(cx: &Context, routine: &Routine, cost: &TokenStream) -> Option<TokenStream> {
    let rt = &cx.rt;
    let surely_fits = !cx.has_constant_widths() && routine.most_memory() <= SURELY_FITS;
    (!surely_fits).then(|| {
        quote!(where for<'__a> #rt::OnStack<{ #rt::OnStack::fits(#cost.slots + #cost.row_slots) }>: #rt::FitsTheStack)
    })
}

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

pub fn boxed_clone(cx: &Context, within: Impl) -> TokenStream {
    let (rt, visibility, must_use) = (&cx.rt, within.visibility(), within.must_use());
    quote! {
        #rt::if_alloc! {
            /// A copy on the heap, without passing through the stack.
            #[inline]
            #must_use
            #visibility fn boxed_clone(&self) -> #rt::Box<Self> {
                #rt::boxed_clone(self)
            }
        }
    }
}
