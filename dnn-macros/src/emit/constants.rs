//! Arithmetic and checks on the user's constants, as expressions for rustc to evaluate.

use dnn_compiler::constants::{Array, Assertion, Condition, Count, Number};
use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;

use super::context::Context;
pub use super::literals::{float, integer};

/// A count as a const generic argument, the length of an array or an item of a list.
pub fn argument(cx: &Context, count: &Count) -> TokenStream {
    let rt = &cx.rt;
    let terms = |terms: &[Count; 2]| terms.each_ref().map(|term| operand(cx, term));
    let expression = match count {
        Count::Known(count) => return integer(*count),
        Count::Constant(expression) => cx.origins.tokens(expression),
        Count::Sum(both) => {
            let [a, b] = terms(both);
            quote!(#a + #b)
        }
        Count::Product(both) => {
            let [a, b] = terms(both);
            quote!(#a * #b)
        }
        Count::GateSums(gates, cells) => {
            let cells = argument(cx, cells);
            quote!(#rt::GateLayout::sums(#rt::GateLayout { gates: #gates, cells: #cells }))
        }
    };
    quote!({ #expression })
}

/// Bare braces at the start of a block would be a statement.
fn operand(cx: &Context, count: &Count) -> TokenStream {
    let tokens = argument(cx, count);
    if count.known().is_some() { tokens } else { quote!((#tokens)) }
}

fn number(cx: &Context, number: &Number) -> TokenStream {
    match number {
        Number::Literal(number) => float(*number),
        Number::Constant(expression, _) => {
            let tokens = cx.origins.tokens(expression);
            quote!((#tokens))
        }
    }
}

pub fn array(cx: &Context, array: &Array) -> TokenStream {
    let rt = &cx.rt;
    match array {
        Array::Constant(expression) => cx.origins.tokens(expression),
        Array::Factors(expression, len) => {
            let (factor, len) = (cx.origins.tokens(expression), argument(cx, len));
            // A constant of the wrong type is reported at the function's name, so that name is
            // an alias with the constant's span.
            let span = Span::call_site().located_at(factor.span());
            quote_spanned!(span=> { use #rt::factors as __factors; __factors::<#len, _>(#factor) })
        }
        Array::Repeated(each, len) => {
            let (each, len) = (number(cx, each), argument(cx, len));
            quote!([#each; #len])
        }
    }
}

pub fn assertion(cx: &Context, assertion: &Assertion) -> TokenStream {
    let holds = condition(cx, &assertion.condition);
    let message = assertion.refusal.to_string();
    let span = Span::call_site().located_at(cx.origins.span(assertion.site));
    quote_spanned!(span=> const _: () = ::core::assert!(#holds, "{}", #message);)
}

fn condition(cx: &Context, holds: &Condition) -> TokenStream {
    let rt = &cx.rt;
    let inner = |holds| condition(cx, holds);
    let of_array = |test, numbers, rest| {
        let numbers = array(cx, numbers);
        quote!(#rt::#test(&(#numbers) #rest))
    };
    match holds {
        Condition::Equal(a, b) => {
            let [a, b] = [a, b].map(|count| operand(cx, count));
            quote!(#a == #b)
        }
        Condition::Between(count, least, most) => {
            let count = operand(cx, count);
            quote!(::core::matches!(#count, #least..=#most))
        }
        Condition::Ordered(low, high) => {
            let [low, high] = [low, high].map(|bound| number(cx, bound));
            quote!(#low <= #high)
        }
        Condition::Is(written, found) => {
            let (written, found) = (number(cx, written), float(*found));
            quote!(#rt::all_within(&[#written], &[[#found, #found]]))
        }
        Condition::Finite(numbers) => of_array(quote!(all_finite), numbers, quote!()),
        Condition::NonZero(numbers) => of_array(quote!(none_zero), numbers, quote!()),
        Condition::Within(numbers, ranges) => {
            let ranges = ranges
                .iter()
                .map(|range| range.map(float))
                .map(|[low, high]| quote!([#low, #high]));
            of_array(quote!(all_within), numbers, quote!(, &[#(#ranges),*]))
        }
        Condition::Not(opposite) => {
            let opposite = inner(opposite);
            quote!(!(#opposite))
        }
        Condition::All(all) => {
            let all = all.iter().map(inner);
            quote!(#(#all)&&*)
        }
        Condition::SumAtMost(counts, limit) => {
            let counts = counts.iter().map(|count| argument(cx, count));
            quote!(#rt::sum(&[#(#counts),*]) <= #limit)
        }
        Condition::Implies(both) => {
            let [premise, conclusion] = both.each_ref().map(inner);
            quote!(!(#premise) || #conclusion)
        }
    }
}
