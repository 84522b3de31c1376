//! Arithmetic and checks on the user's constants, which only the compiler can evaluate.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote};

use crate::error::{Error, Refusal};
use crate::limits;
use crate::model::{Assertion, Count};
use crate::syntax::{Number, Purpose, Width, width_range};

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
            Self::Constant(expression, _) => quote!((#expression)),
        });
    }
}

pub fn bounds_in_order(low: &Number, high: &Number, span: Span) -> Assertion {
    let cause = "the bounds of `clip` are out of order, or one is NaN";
    assertion(quote!(#low <= #high), Refusal::new(cause, "write the lower bound first"), span)
}

/// A softmax of one value is a constant, whatever the network has learnt.
pub fn several_values(width: &Count, step: &str, span: Span) -> Result<Option<Assertion>, Error> {
    let refusal = Refusal::new(
        format!("`{step}` of one value is the same for every input"),
        "compare it with the trainer's: one output is a probability after `sigmoid`, and a logit \
         after `linear`",
    );
    match width {
        Count::Known(1) => Err(refusal.at(span)),
        Count::Known(_) => Ok(None),
        Count::Expression(_) => Ok(Some(assertion(quote!((#width) != 1), refusal, span))),
    }
}

/// Requires every element of an array to be finite, and a divisor's not to be zero: now if its
/// `numbers` are written out, and otherwise by an assertion.
pub fn usable(
    array: &TokenStream,
    numbers: Option<&[f32]>,
    purpose: Purpose,
    span: Span,
) -> Result<Option<Assertion>, Error> {
    let refusal = match purpose {
        Purpose::Mean => {
            Refusal::new("a mean is NaN or infinite", "give every feature a finite mean")
        }
        Purpose::Divisor(_) => Refusal::new(
            "a standard deviation is zero, NaN or infinite",
            "write what the trainer divides by, with any epsilon that it adds",
        ),
        Purpose::Factor => Refusal::new("a factor is NaN or infinite", "write finite factors"),
    };
    let divides = matches!(purpose, Purpose::Divisor(_));
    if let Some(numbers) = numbers {
        let is_usable = |&number: &f32| number.is_finite() && !(divides && number == 0.0);
        return if numbers.iter().all(is_usable) { Ok(None) } else { Err(refusal.at(span)) };
    }
    let or_zero = divides.then(|| quote!(|| *__first == 0.0));
    let condition = quote!({
        let mut __unchecked: &[::core::primitive::f32] = &(#array);
        while let [__first, __rest @ ..] = __unchecked {
            if !::core::primitive::f32::is_finite(*__first) #or_zero {
                break;
            }
            __unchecked = __rest;
        }
        ::core::matches!(__unchecked, [])
    });
    Ok(Some(assertion(condition, refusal, span)))
}
