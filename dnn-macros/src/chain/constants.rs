//! Arithmetic and checks on the user's constants, which only the compiler can evaluate.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote};

use crate::error::{Error, Refusal};
use crate::limits;
use crate::model::{Assertion, Count};
use crate::syntax::{Number, Width, width_range};

/// A count as an operand. Bare braces at the start of a block would be a statement.
fn operand(count: &Count) -> TokenStream {
    match count {
        Count::Known(_) => quote!(#count),
        Count::Expression(_) => quote!((#count)),
    }
}

pub fn dense_params(inputs: &Count, outputs: &Count) -> Count {
    if let (Count::Known(inputs), Count::Known(outputs)) = (inputs, outputs) {
        return Count::Known((inputs + 1) * outputs);
    }
    let (inputs, outputs) = (operand(inputs), operand(outputs));
    Count::Expression(quote!((#inputs + 1) * #outputs))
}

pub fn layer_norm_params(width: &Count) -> Count {
    dense_params(&Count::Known(1), width)
}

fn assertion(condition: TokenStream, refusal: Refusal, span: Span) -> Assertion {
    Assertion { condition, message: refusal.to_string(), span }
}

/// Requires two widths to be equal: now if both are known, and otherwise by an assertion.
pub fn same_width(
    a: &Count,
    b: &Count,
    refusal: Refusal,
    span: Span,
) -> Result<Option<Assertion>, Error> {
    let (left, right) = (operand(a), operand(b));
    match (a, b) {
        _ if left.to_string() == right.to_string() => Ok(None),
        (Count::Known(_), Count::Known(_)) => Err(refusal.at(span)),
        _ => Ok(Some(assertion(quote!(#left == #right), refusal, span))),
    }
}

fn in_range(width: &Count) -> TokenStream {
    let (width, limit) = (operand(width), Count::Known(limits::WIDTH));
    quote!(::core::matches!(#width, 1..=#limit))
}

pub fn too_many_params() -> Refusal {
    Refusal::new(
        format!("the network has more than the limit of {} parameters", limits::PARAMS),
        "make its layers narrower, or split it into several networks",
    )
}

/// Holds a network whose weights are values to the limits on widths and parameters.
pub fn within_limits(
    widths: &[&Width],
    params: &[&Count],
    span: Span,
) -> Result<Vec<Assertion>, Error> {
    let known = params.iter().fold(0_usize, |sum, count| match count {
        Count::Known(count) => sum.saturating_add(*count),
        Count::Expression(_) => sum,
    });
    if known > limits::PARAMS {
        return Err(too_many_params().at(span));
    }

    let mut assertions: Vec<Assertion> = Vec::new();
    for Width { value, span } in widths {
        let Count::Expression(written) = value else { continue };
        let cause = format!("the width `{written}` is zero or past the limit");
        let range = assertion(in_range(value), Refusal::new(cause, width_range()), *span);
        if assertions.iter().all(|earlier| earlier.message != range.message) {
            assertions.push(range);
        }
    }
    if !assertions.is_empty() {
        // A width that is out of range has its own error, and could overflow the sum.
        let ranges = assertions.iter().map(|range| &range.condition);
        let params = params.iter().map(|count| operand(count));
        let limit = Count::Known(limits::PARAMS);
        let condition = quote!(#(!#ranges ||)* #(#params)+* <= #limit);
        assertions.push(assertion(condition, too_many_params(), span));
    }
    Ok(assertions)
}

impl ToTokens for Number {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        tokens.extend(match self {
            Self::Literal(number) => quote!(#number),
            Self::Constant(expression) => quote!((#expression)),
        });
    }
}

pub fn bounds_in_order(low: &Number, high: &Number, span: Span) -> Assertion {
    let cause = "the bounds of `clip` are out of order, or one is NaN";
    assertion(quote!(#low <= #high), Refusal::new(cause, "write the lower bound first"), span)
}

/// Requires every element of an array to be finite, and a divisor's not to be zero.
pub fn usable_statistics(array: &TokenStream, is_divisor: bool, span: Span) -> Assertion {
    let (or_zero, refusal) = if is_divisor {
        let cause = "a standard deviation is zero, NaN or infinite";
        (quote!(|| *first == 0.0), Refusal::new(cause, "give a feature that never varies a 1"))
    } else {
        (quote!(), Refusal::new("a mean is NaN or infinite", "give every feature a finite mean"))
    };
    let condition = quote!({
        let mut unchecked: &[::core::primitive::f32] = &(#array);
        while let [first, rest @ ..] = unchecked {
            if !first.is_finite() #or_zero {
                break;
            }
            unchecked = rest;
        }
        unchecked.is_empty()
    });
    assertion(condition, refusal, span)
}
