//! Which outputs the user wants, and whether a network can give them.

use super::node::Item;
use crate::builder::TensorBuilder;
use crate::builder::fault::{
    Fault, Outcome, Result, Severity, inexact_integers, mixes_rows, unsupported,
};
use crate::builder::tensor::{Data, Tensor};
use crate::declaration::{Located, OutputChoice};
use crate::error::{Error, Errors, Refusal, Site};
use crate::text::{printable, quoted};

/// The position of each chosen output among `names`, and where errors about it point.
pub fn choose(
    names: &[&str],
    outputs: Option<&[Located<OutputChoice>]>,
    path: &str,
    path_site: Site,
) -> std::result::Result<Vec<(usize, Site)>, Error> {
    let Some(outputs) = outputs else {
        return Ok((0..names.len()).map(|position| (position, path_site)).collect());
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
pub fn line(names: &[&str], chosen: &[(usize, Site)], all: &[Outcome<Tensor>]) -> Option<String> {
    let chosen: Vec<usize> = chosen.iter().map(|&(position, _)| position).collect();
    [chosen, (0..names.len()).collect()].into_iter().find_map(|mut positions| {
        positions.retain(|&position| all[position].is_ok());
        let computed = |&position: &usize| all[position].as_ref().is_ok_and(|x| !x.is_constant());
        positions.iter().any(computed).then(|| spell(names, positions))
    })
}

fn spell(names: &[&str], positions: impl IntoIterator<Item = usize>) -> String {
    /// More would only flood the terminal.
    const MOST: usize = 64;
    let entry = |position: usize| match names[position] {
        name if printable(name) == name => format!("{name:?}"),
        _ => position.to_string(),
    };
    let mut entries: Vec<String> = positions.into_iter().take(MOST + 1).map(entry).collect();
    if let Some(last) = entries.get_mut(MOST) {
        *last = "…".to_owned();
    }
    format!("outputs = [{}]", entries.join(", "))
}

/// One example's part of an output, if `f32` values can stand for it.
pub fn accept(b: &TensorBuilder, item: Item, name: &str, path: &str) -> Outcome<Tensor> {
    let subject = format!("output {} of {}", quoted(name), printable(path));
    let refuse = |reason| Fault::new(&subject, reason, Severity::Usage);
    match item {
        Item::Tensor(x) => b.fault(&x).map_or_else(|| example(b, x).map_err(refuse), Err),
        Item::Interleaved(_) => Err(refuse(mixes_rows())),
        Item::Sequence(_) | Item::Absent => Err(refuse(unsupported("it is not a tensor"))),
    }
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
