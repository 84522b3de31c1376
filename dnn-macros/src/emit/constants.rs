//! Arithmetic and checks on the user's constants, as expressions for rustc to evaluate.

use dnn_compiler::constants::{Array, Assertion, Condition, Count, Number};
use proc_macro2::{Literal, Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;

use crate::origins::Origins;

pub fn integer(number: usize) -> TokenStream {
    Literal::usize_unsuffixed(number).into_token_stream()
}

/// Not a literal, which the user's clippy would reject if it is near π or another constant.
pub fn float(number: f32) -> TokenStream {
    let bits = number.to_bits();
    quote!(::core::primitive::f32::from_bits(#bits))
}

/// A count as a const generic argument, the length of an array or an item of a list.
pub fn argument(rt: &TokenStream, origins: &Origins, count: &Count) -> TokenStream {
    let terms = |terms: &[Count; 2]| terms.each_ref().map(|term| operand(rt, origins, term));
    let expression = match count {
        Count::Known(count) => return integer(*count),
        Count::Constant(expression) => origins.tokens(expression),
        Count::Sum(both) => {
            let [a, b] = terms(both);
            quote!(#a + #b)
        }
        Count::Product(both) => {
            let [a, b] = terms(both);
            quote!(#a * #b)
        }
        Count::GateSums(gates, cells) => {
            let cells = argument(rt, origins, cells);
            quote!(#rt::GateLayout::sums(#rt::GateLayout { gates: #gates, cells: #cells }))
        }
    };
    quote!({ #expression })
}

/// Bare braces at the start of a block would be a statement.
fn operand(rt: &TokenStream, origins: &Origins, count: &Count) -> TokenStream {
    let tokens = argument(rt, origins, count);
    if count.known().is_some() { tokens } else { quote!((#tokens)) }
}

fn number(origins: &Origins, number: &Number) -> TokenStream {
    match number {
        Number::Literal(number) => float(*number),
        Number::Constant(expression, _) => {
            let tokens = origins.tokens(expression);
            quote!((#tokens))
        }
    }
}

pub fn array(rt: &TokenStream, origins: &Origins, array: &Array) -> TokenStream {
    match array {
        Array::Constant(expression) => origins.tokens(expression),
        Array::Factors(expression, len) => {
            let (factor, len) = (origins.tokens(expression), argument(rt, origins, len));
            // A constant of the wrong type is reported at the function's name, so that name is
            // an alias with the constant's span.
            let span = Span::call_site().located_at(factor.span());
            quote_spanned!(span=> { use #rt::factors as __factors; __factors::<#len, _>(#factor) })
        }
        Array::Repeated(each, len) => {
            let (each, len) = (number(origins, each), argument(rt, origins, len));
            quote!([#each; #len])
        }
    }
}

pub fn assertion(rt: &TokenStream, origins: &Origins, assertion: &Assertion) -> TokenStream {
    let (holds, message) =
        (condition(rt, origins, &assertion.condition), assertion.refusal.to_string());
    let span = Span::call_site().located_at(origins.span(assertion.site));
    quote_spanned!(span=> const _: () = ::core::assert!(#holds, "{}", #message);)
}

fn condition(rt: &TokenStream, origins: &Origins, holds: &Condition) -> TokenStream {
    let inner = |holds| condition(rt, origins, holds);
    let of_array = |test, numbers, rest| {
        let numbers = array(rt, origins, numbers);
        quote!(#rt::#test(&(#numbers) #rest))
    };
    match holds {
        Condition::Equal(a, b) => {
            let [a, b] = [a, b].map(|count| operand(rt, origins, count));
            quote!(#a == #b)
        }
        Condition::Between(count, least, most) => {
            let count = operand(rt, origins, count);
            quote!(::core::matches!(#count, #least..=#most))
        }
        Condition::Ordered(low, high) => {
            let [low, high] = [low, high].map(|bound| number(origins, bound));
            quote!(#low <= #high)
        }
        Condition::Is(written, found) => {
            let (written, found) = (number(origins, written), float(*found));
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
            let counts = counts.iter().map(|count| argument(rt, origins, count));
            quote!(#rt::sum(&[#(#counts),*]) <= #limit)
        }
        Condition::Implies(both) => {
            let [premise, conclusion] = both.each_ref().map(inner);
            quote!(!(#premise) || #conclusion)
        }
    }
}
