//! What a chain's numbers must satisfy. Those that are Rust constants become assertions.

use crate::constants::{Array, Assertion, Condition, Count, Number};
use crate::declaration::{ConstantArray, Purpose, Step, Width, advice};
use crate::error::{Error, Refusal, Site};
use crate::limits;

pub fn too_many_params() -> Refusal {
    Refusal::new(
        format!("the network has more than the limit of {} parameters", limits::PARAMS),
        "make its layers narrower, or split it into several networks",
    )
}

pub fn too_much_memory() -> Refusal {
    Refusal::new(
        format!("the stream remembers more than the limit of {} values", limits::STATE),
        "compare each dilation with the trainer's: a convolution remembers (taps - 1) * dilation \
         steps of its input",
    )
}

/// Whether those of the layers' memories that are known fit in one state.
pub fn has_room(memory: &[Count]) -> bool {
    known_sum(memory) <= limits::STATE
}

fn known_sum(counts: &[Count]) -> usize {
    counts.iter().filter_map(Count::known).fold(0, usize::saturating_add)
}

/// A convolution is a dense layer on all its taps, so together they must be a width.
pub fn window_fits(inputs: &Count, taps: usize, step: &Step) -> Result<Option<Assertion>, Error> {
    let (text, shown, limit) = (&step.text, inputs.quoted(), limits::WIDTH);
    let refusal = Refusal::new(
        format!("`{text}` reads {taps} steps of {shown} values, past the limit of {limit} in all"),
        "use fewer taps, or make the step before it narrower",
    );
    // A width that is itself out of range has its own error.
    let too_wide = Condition::Between(inputs.clone(), limit / taps + 1, limit);
    let condition = Condition::Not(Box::new(too_wide));
    match inputs.known() {
        Some(inputs) if inputs > limit / taps => Err(refusal.at(step.site)),
        None if taps > 1 => Ok(Some(Assertion { condition, refusal, site: step.site })),
        _ => Ok(None),
    }
}

/// Checks a network whose weights are values against the limits on widths, parameters and memory.
pub fn within_limits(
    widths: &[&Width],
    params: Vec<Count>,
    memory: Vec<Count>,
    site: Site,
) -> Result<Vec<Assertion>, Error> {
    if known_sum(&params) > limits::PARAMS {
        return Err(too_many_params().at(site));
    }
    let mut assertions: Vec<Assertion> = Vec::new();
    for Width { value, site } in widths.iter().filter(|width| width.value.known().is_none()) {
        let condition = Condition::Between(value.clone(), 1, limits::WIDTH);
        if assertions.iter().all(|earlier| earlier.condition != condition) {
            let cause = format!("the width `{value}` is zero or past the limit");
            let refusal = Refusal::new(cause, advice::width_range());
            assertions.push(Assertion { condition, refusal, site: *site });
        }
    }
    if !assertions.is_empty() {
        // A width that is out of range has its own error, and could overflow the sum.
        let in_range =
            Condition::All(assertions.iter().map(|range| range.condition.clone()).collect());
        let mut at_most = |counts, limit, refusal| {
            let both = [in_range.clone(), Condition::SumAtMost(counts, limit)];
            let condition = Condition::Implies(Box::new(both));
            assertions.push(Assertion { condition, refusal, site });
        };
        at_most(params, limits::PARAMS, too_many_params());
        if !memory.is_empty() {
            at_most(memory, limits::STATE, too_much_memory());
        }
    }
    Ok(assertions)
}

pub fn bounds_in_order(low: &Number, high: &Number, site: Site) -> Assertion {
    let cause = "the bounds of `clip` are out of order, or one is NaN";
    let refusal = Refusal::new(cause, "write the lower bound first");
    Assertion { condition: Condition::Ordered(low.clone(), high.clone()), refusal, site }
}

/// Requires more than one value, since the softmax of one is a constant.
pub fn several_values(width: &Count, step: &str, site: Site) -> Result<Option<Assertion>, Error> {
    let refusal = Refusal::new(
        format!("`{step}` of one value is the same for every input"),
        "compare it with the trainer's: one output is a probability after `sigmoid`, and a logit \
         after `linear`",
    );
    let condition = Condition::Not(Box::new(Condition::Equal(width.clone(), 1.into())));
    match width.known() {
        Some(1) => Err(refusal.at(site)),
        Some(_) => Ok(None),
        None => Ok(Some(Assertion { condition, refusal, site })),
    }
}

/// Requires every element of an array to be finite, and a divisor's not to be zero.
pub fn usable(
    constant: &ConstantArray,
    array: &Array,
    purpose: Purpose,
    site: Site,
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
    if let Some(numbers) = &constant.numbers {
        let is_usable = |&number: &f32| number.is_finite() && !(divides && number == 0.0);
        return if numbers.iter().all(is_usable) { Ok(None) } else { Err(refusal.at(site)) };
    }
    let mut conditions = vec![Condition::Finite(array.clone())];
    conditions.extend(divides.then(|| Condition::NonZero(array.clone())));
    Ok(Some(Assertion { condition: Condition::All(conditions), refusal, site }))
}
