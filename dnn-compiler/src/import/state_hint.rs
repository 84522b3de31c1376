//! Notices inputs and outputs that look like state, and spells the option that would pair them.

use std::collections::BTreeSet;

use super::axes::Declared;
use crate::text::{listed, literal, quoted};

/// A model with more inputs or outputs than this gets no hint, which takes a search for each.
pub const MOST_PORTS: usize = 64;

/// States of recurrent layers: the layer's position, and 0 for the hidden state or 1 for the cell.
pub type Slots = BTreeSet<(usize, usize)>;

/// A sentence with the `state` line, if any input looks like state.
pub fn hint(inputs: &[Declared], outputs: &[Declared]) -> Option<String> {
    if !(2..=MOST_PORTS).contains(&inputs.len()) || outputs.len() > MOST_PORTS {
        return None;
    }
    let mut candidates: Vec<(&str, Vec<&str>)> = Vec::new();
    for (position, input) in inputs.iter().enumerate() {
        let slots = &input.states;
        let alike = || outputs.iter().filter(|output| have_one_shape(input, output));
        let mut choices: Vec<&str> =
            alike().filter(|output| output.states == *slots).map(|output| output.name).collect();
        if choices.is_empty() && !slots.is_empty() {
            choices = alike().map(|output| output.name).collect();
        }
        // Unless it reaches a recurrent operator, the first input is the data, and a lone output
        // the result.
        if !choices.is_empty() && (!slots.is_empty() || position > 0 && outputs.len() > 1) {
            candidates.push((input.name, choices));
        }
    }

    let claims = |output| candidates.iter().filter(|(_, choices)| choices.contains(output)).count();
    let mut open = BTreeSet::new();
    let pairs = listed(candidates.iter().map(|(input, choices)| match &choices[..] {
        [only] if claims(only) == 1 => format!("({}, {})", literal(input), literal(only)),
        _ => {
            open.extend(choices);
            format!("({}, _)", literal(input))
        }
    }));
    let blanks = match listed(open.into_iter().map(|name: &&str| quoted(name))) {
        choices if choices.is_empty() => choices,
        choices => format!(", where each blank is one of {choices}"),
    };
    let hint = format!("if it carries state from step to step, add `state = [{pairs}]`{blanks}");
    (!candidates.is_empty()).then_some(hint)
}

/// Whether both are floats, and no size that they declare differs.
fn have_one_shape(input: &Declared, output: &Declared) -> bool {
    let (Some(own), Some(other)) = (&input.sizes, &output.sizes) else { return false };
    [input, output].iter().all(|port| port.kind.as_ref().is_ok_and(|kind| !kind.is_whole()))
        && own.len() == other.len()
        && own.iter().zip(other).all(|(a, b)| a.zip(*b).is_none_or(|(a, b)| a == b))
}
