//! Which outputs the user wants, and whether a network can give them.

use std::rc::Rc;

use super::inputs::Feedback;
use super::roles::{not_floats, other_shape};
use crate::builder::TensorBuilder;
use crate::builder::fault::{
    Fault, Outcome, Result, Severity, inexact_integers, mixes_rows, unsupported,
};
use crate::builder::tensor::{Data, Tensor};
use crate::declaration::{Located, OutputChoice};
use crate::error::{Error, Errors, Refusal, Site};
use crate::text::{listed, printable, quoted};

/// The position of each chosen output among `names`, and where errors about it point. By default
/// they are all but those that are `fed_back`.
pub fn choose(
    names: &[&str],
    outputs: Option<&[Located<OutputChoice>]>,
    fed_back: &[usize],
    path: &str,
    path_site: Site,
) -> std::result::Result<Vec<(usize, Site)>, Error> {
    let Some(outputs) = outputs else {
        let left = (0..names.len()).filter(|position| !fed_back.contains(position));
        let chosen: Vec<_> = left.map(|position| (position, path_site)).collect();
        if chosen.is_empty() && !fed_back.is_empty() {
            let cause = format!("every output of {} is state", printable(path));
            let help = format!("choose what a step gives from `{}`", spell(names, 0..names.len()));
            return Err(Refusal::new(cause, help).at(path_site));
        }
        return Ok(chosen);
    };
    let choose_from = || format!("choose from `{}`", spell(names, 0..names.len()));
    if outputs.is_empty() {
        return Err(Refusal::new("`outputs` is empty", choose_from()).at(path_site));
    }
    let (mut chosen, mut errors) = (Vec::new(), Errors::default());
    for Located { value: output, site } in outputs {
        let (position, shown) = match output {
            OutputChoice::Name(name) => (names.iter().position(|own| own == name), quoted(name)),
            OutputChoice::Position(at) => ((*at < names.len()).then_some(*at), at.to_string()),
        };
        match position {
            None => {
                let cause = format!("{} has no output {shown}", printable(path));
                let help = format!("{}, by name or by position from 0", choose_from());
                errors.push(Refusal::new(cause, help).at(*site));
            }
            Some(position) if chosen.iter().any(|&(earlier, _)| earlier == position) => {
                let cause = format!("the output {} is chosen twice", quoted(names[position]));
                errors.push(Refusal::new(cause, "remove this entry").at(*site));
            }
            Some(position) => chosen.push((position, *site)),
        }
    }
    errors.finish().map(|()| chosen)
}

/// The `outputs` option to suggest: those that compile, if any of them depends on the input.
pub fn line(
    names: &[&str],
    chosen: &[(usize, Site)],
    fed_back: &[usize],
    all: &[Outcome<Tensor>],
) -> Option<String> {
    let chosen: Vec<usize> = chosen.iter().map(|&(position, _)| position).collect();
    let others = (0..names.len()).filter(|position| !fed_back.contains(position));
    [chosen, others.collect()].into_iter().find_map(|mut positions| {
        positions.retain(|&position| all[position].is_ok());
        let computed = |&position: &usize| all[position].as_ref().is_ok_and(|x| !x.is_constant());
        positions.iter().any(computed).then(|| spell(names, positions))
    })
}

fn spell(names: &[&str], positions: impl IntoIterator<Item = usize>) -> String {
    let entry = |position: usize| match names[position] {
        name if printable(name) == name => format!("{name:?}"),
        _ => position.to_string(),
    };
    format!("outputs = [{}]", listed(positions.into_iter().map(entry)))
}

/// Hands each state its value for the `next` step.
pub fn feed_back(
    b: &TensorBuilder,
    feedback: &[Feedback],
    next: &[Tensor],
    names: &[&str],
) -> std::result::Result<(), Error> {
    let mut errors = Errors::default();
    for (Feedback { input, output, site, state }, next) in feedback.iter().zip(next) {
        let (own, found) = (&state.value.shape.dims, &next.shape.dims);
        let is_long = |size: &&usize| **size > 1;
        let updated = if next.kind.is_whole() {
            Err(not_floats("output", names[*output]))
        } else if !own.iter().filter(is_long).eq(found.iter().filter(is_long)) {
            Err(other_shape((input, own), (names[*output], found)))
        } else {
            b.update(state, next)
        };
        errors.keep(updated.map_err(|refusal| refusal.at(*site)));
    }
    errors.finish()
}

/// One example's part of an output, if `f32` values can stand for it.
pub fn accept(b: &TensorBuilder, x: &Tensor, name: &str, path: &str) -> Outcome<Tensor> {
    let refuse = |reason| unusable(b, name, path, reason);
    match b.fault(x) {
        Some(fault) => Err(fault),
        None => example(b, b.present(x, refuse)?).map_err(refuse),
    }
}

/// The fault of the output `name` itself.
pub fn unusable(b: &TensorBuilder, name: &str, path: &str, reason: Refusal) -> Rc<Fault> {
    let subject = format!("output {} of {}", quoted(name), printable(path));
    Fault::new(&subject, b.reworded(reason), Severity::Usage)
}

fn example(b: &TensorBuilder, x: Tensor) -> Result<Tensor> {
    x.kind.computable()?;
    if x.shape.len() == 0 {
        return Err(unsupported("it is empty"));
    }
    if !b.is_exact(&x) {
        return Err(inexact_integers());
    }
    if let Data::Integers(_) = x.data {
        x.ints()?;
    }
    match x.shape.batch {
        // Unless the batch comes first, the examples' numbers are interleaved.
        Some(axis) if x.shape.around(axis).0 > 1 => Err(mixes_rows()),
        None if x.shape.rank() > 1 => Ok(b.one_of_equal_rows(&x, 0, 1).unwrap_or(x)),
        _ => Ok(x),
    }
}
