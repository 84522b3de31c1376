//! `vjp` and `jacobian`. All that they run is generic, so it is compiled only where they are called.

use dnn_compiler::derivative::{Derivatives, Obstacle};
use dnn_compiler::limits;
use dnn_compiler::schedule::Routine;
use proc_macro2::TokenStream;
use quote::{format_ident, quote};

use super::context::Context;
use super::cost;
use super::literals::integer;
use super::program::{Blocks, widest_slot};

/// `blocks` are the network's, all of whose other items have been taken.
pub fn methods<'a>(cx: &'a Context, blocks: Blocks<'a, '_>) -> Option<TokenStream> {
    let items = match cx.model.derivatives.as_ref()? {
        Ok(derivatives) => available(cx, derivatives, blocks),
        Err(obstacle) => refused(cx, obstacle),
    };
    Some(quote!(const _: () = { #items };))
}

fn available<'a>(
    cx: &'a Context,
    derivatives: &Derivatives,
    mut blocks: Blocks<'a, '_>,
) -> TokenStream {
    let (Context { rt, name, .. }, [inputs, outputs]) = (cx, cx.ends());
    let Derivatives { primal, saved, pullback, pushforward } = derivatives;
    let id = blocks.routine(primal, &quote!(__PRIMAL));
    let cost = cost::model(cx, primal, &quote!(0));
    let Blocks { homes, items, .. } = blocks;

    let fields = Vec::from_iter((0..saved.len()).map(|position| format_ident!("saved{position}")));
    let lens = Vec::from_iter(saved.iter().map(|&(_, len)| cx.len(len)));
    homes.serve_derivative(
        saved.iter().zip(&fields).map(|(&(id, _), field)| (id, quote!(&self.__saved.#field.0))),
    );
    let mut linear = |is_forward: bool, routine: &Routine, ends, cost| {
        let mut blocks = Blocks::new(cx, homes, quote!(__Linear<'_, #is_forward>));
        blocks.program(routine, ends, &cost);
        blocks.items
    };
    let (forward_ends, reverse_ends) = (cx.ends(), [outputs.clone(), inputs.clone()]);
    let pullback = linear(false, pullback, &reverse_ends, quote!(__PULLBACK));
    let pushforward = pushforward
        .as_ref()
        .map(|routine| linear(true, routine, &forward_ends, quote!(__PUSHFORWARD)));

    let [forward, reverse] = [true, false]
        .map(|is_forward| quote!(&__Linear::<#is_forward> { __network: self, __saved }));
    let by_rows = quote!(#rt::jacobian_by_rows(__on, #reverse, &mut __result.1));
    let by_columns = quote!(#rt::jacobian_by_columns(__on, #forward, &mut __result.1));
    let jacobian = match pushforward {
        Some(_) if cx.has_constant_widths() => {
            quote!(if const { (#inputs) <= (#outputs) } { #by_columns } else { #by_rows })
        }
        Some(_) => by_columns,
        None => by_rows,
    };
    let save = quote! {
        let __saved = &mut const { __Saved { #(#fields: #rt::Aligned::ZEROS),* } };
        #rt::trace::<#id, _, _>(__on, self, __input, [&mut __result.0, #(&mut __saved.#fields.0),*]);
    };
    let fits = |floats: TokenStream| {
        let costs =
            quote!(__PRIMAL.slots, __PRIMAL.row_slots, __PULLBACK.slots, __PULLBACK.row_slots);
        quote!(#rt::OnStack<{ #rt::OnStack::fits(#rt::sum(&[#costs, #(#lens,)* #floats])) }>: #rt::DerivativeFitsTheStack)
    };
    let differentiable = quote!(<Self as #rt::Differentiable<#inputs, #outputs>>);
    let inherent = inherent(
        cx,
        &Method {
            bound: fits(quote!(0)),
            body: quote!(#differentiable::vjp(self, #rt::Best, __input, __weights)),
        },
        &Method {
            bound: fits(quote!(#rt::usize::saturating_mul(#inputs, #outputs))),
            body: quote!(#differentiable::jacobian(self, #rt::Best, __input)),
        },
    );
    // A row that is spread over split sums may be longer than any value.
    let slot = widest_slot(cx, Some(quote!(#rt::SPLIT_COLUMNS)));
    let [x, y] = [&inputs, &outputs].map(|len| quote!([#rt::f32; #len]));
    quote! {
        #slot
        const __PRIMAL: #rt::CostModel = #cost;
        #items

        struct __Saved { #(#fields: #rt::Aligned<[#rt::f32; #lens]>),* }

        struct __Linear<'__a, const __IS_FORWARD: #rt::bool> { __network: &'__a #name, __saved: &'__a __Saved }

        impl<const __IS_FORWARD: #rt::bool> ::core::ops::Deref for __Linear<'_, __IS_FORWARD> {
            type Target = #name;

            #[inline(always)]
            fn deref(&self) -> &#name { self.__network }
        }

        #pullback
        #pushforward

        impl #rt::Differentiable<#inputs, #outputs> for #name {
            #[inline(always)]
            fn vjp(&self, __on: impl #rt::Dispatch, __input: &#x, __weights: &#y) -> (#y, #x) {
                let mut __result = ([0.0; #outputs],);
                #save
                (__result.0, #rt::forward(__on, #reverse, __weights))
            }

            #[inline(always)]
            fn jacobian(&self, __on: impl #rt::Dispatch, __input: &#x) -> (#y, [#x; #outputs]) {
                let mut __result = ([0.0; #outputs], [[0.0; #inputs]; #outputs]);
                #save
                #jacobian;
                __result
            }
        }

        #inherent
    }
}

struct Method {
    /// If it does not hold, the error goes to the method's callers alone.
    bound: TokenStream,
    body: TokenStream,
}

fn inherent(cx: &Context, vjp: &Method, jacobian: &Method) -> TokenStream {
    let Method { bound: vjp_bound, body: vjp } = vjp;
    let Method { bound: jacobian_bound, body: jacobian } = jacobian;
    let (Context { rt, name, .. }, [inputs, outputs]) = (cx, cx.ends());
    let [x, y] = [&inputs, &outputs].map(|len| quote!([#rt::f32; #len]));
    quote! {
        impl #name {
            /// The outputs, and the gradient of their weighted sum by the input.
            #[inline]
            #[must_use]
            pub fn vjp(&self, __input: &#x, __weights: &#y) -> (#y, #x) where for<'__a> #vjp_bound {
                #vjp
            }

            /// The outputs, and for each a row of its derivatives by the input.
            #[inline]
            #[must_use]
            pub fn jacobian(&self, __input: &#x) -> (#y, [#x; #outputs]) where for<'__a> #jacobian_bound {
                #jacobian
            }
        }
    }
}

/// The messages are the runtime's, since a module without the prelude cannot name `diagnostic`.
fn refused(cx: &Context, obstacle: &Obstacle) -> TokenStream {
    let (rt, mut items) = (&cx.rt, TokenStream::new());
    let unmet = match obstacle {
        Obstacle::TooManyOperations => {
            let limit = integer(limits::DIFFERENTIATED_NODES);
            quote!(HasFewOperations<#limit>)
        }
        Obstacle::TooMuchMemory => quote!(HasSmallDerivatives),
        Obstacle::Quantized => quote!(IsNotQuantized),
        Obstacle::Int16 => quote!(IsNotInt16),
        Obstacle::Constant => quote!(DependsOnInputs),
        Obstacle::Operation(printed) => {
            // A message can show only the name of a type.
            let word = printed.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').next();
            let name = format_ident!("r#{}", word.unwrap_or(printed));
            items = quote!(#[doc(hidden)] #[derive(::core::fmt::Debug)] pub enum #name {});
            quote!(PassesThrough<#name>)
        }
    };
    let method = Method {
        bound: quote!(&'__a Self: #rt::#unmet),
        body: quote!(<&Self as #rt::#unmet>::never(self)),
    };
    items.extend(inherent(cx, &method, &method));
    items
}
