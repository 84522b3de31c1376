//! What the options `state`, `shapes` and `constants` say about each input, by name.

use super::axes::{Declared, show};
use crate::builder::tensor::Type;
use crate::declaration::{ForInput, Located, Options};
use crate::error::{Error, Errors, Refusal, Site};
use crate::text::{listed, printable, quoted};

/// Where an input's numbers come from.
#[derive(Clone, Copy, Default)]
pub enum Role<'a> {
    /// The caller passes them.
    #[default]
    Given,
    /// The output at this position, one step earlier.
    State(usize, Site),
    Constant(&'a Located<Vec<f64>>),
}

/// The role of each input. The sizes that `shapes` gives are noted in `inputs`.
pub fn assign<'a>(
    inputs: &mut [Declared],
    outputs: &[Declared],
    options: &'a Options,
    path: &str,
) -> Result<Vec<Role<'a>>, Error> {
    let (path, mut errors) = (printable(path), Errors::default());
    let names: Vec<&str> = inputs.iter().map(|input| input.name).collect();
    let output_names: Vec<&str> = outputs.iter().map(|output| output.name).collect();
    let mut roles = vec![Role::Given; inputs.len()];

    for (at, sizes) in resolve(&options.shapes, "shapes", &names, &path, &mut errors) {
        errors.keep(inputs[at].fix(&sizes.value).map_err(|refusal| refusal.at(sizes.site)));
    }
    for (at, output) in resolve(&options.state, "state", &names, &path, &mut errors) {
        let Some(position) = errors.keep(find("output", output, &output_names, &path)) else {
            continue;
        };
        if roles.iter().any(|role| matches!(role, Role::State(own, _) if *own == position)) {
            errors.push(twice("state", output));
        }
        if inputs[at].kind.as_ref().is_ok_and(|kind| Type::is_whole(*kind)) {
            errors.push(not_floats("input", names[at]).at(output.site));
        }
        if let Some(refusal) = crossed([&inputs[at], &outputs[position]], inputs, outputs) {
            errors.push(refusal.at(output.site));
        }
        roles[at] = Role::State(position, output.site);
    }
    for (at, numbers) in resolve(&options.constants, "constants", &names, &path, &mut errors) {
        if let Role::State(..) = std::mem::replace(&mut roles[at], Role::Constant(numbers)) {
            let cause = format!("{} is in both `state` and `constants`", quoted(names[at]));
            errors.push(Refusal::new(cause, "keep one").at(numbers.site));
        }
    }
    errors.finish().map(|()| roles)
}

/// The entries of an option, each with the position of its input.
fn resolve<'a, T>(
    entries: &'a Option<Located<Vec<ForInput<T>>>>,
    option: &str,
    names: &[&str],
    path: &str,
    errors: &mut Errors,
) -> Vec<(usize, &'a Located<T>)> {
    let mut found: Vec<(usize, _)> = Vec::new();
    for ForInput { name, given } in entries.iter().flat_map(|entries| &entries.value) {
        match errors.keep(find("input", name, names, path)) {
            Some(at) if found.iter().any(|&(own, _)| own == at) => errors.push(twice(option, name)),
            at => found.extend(at.map(|at| (at, given))),
        }
    }
    found
}

fn find(what: &str, name: &Located<String>, names: &[&str], path: &str) -> Result<usize, Error> {
    names.iter().position(|own| *own == name.value).ok_or_else(|| {
        let cause = format!("{path} has no {what} {}", quoted(&name.value));
        let all = listed(names.iter().map(|name| quoted(name)));
        Refusal::new(cause, format!("its {what}s are {all}")).at(name.site)
    })
}

/// Refuses an output that is another input's recurrent state, if its own input's is there too.
/// An LSTM's two states have one shape, so nothing else would notice.
fn crossed(
    [input, paired]: [&Declared; 2],
    inputs: &[Declared],
    outputs: &[Declared],
) -> Option<Refusal> {
    let (own, other) = (&input.states, &paired.states);
    // One state may pass through two layers in turn. Then no input leads to the second.
    let is_anothers = !other.is_empty() && inputs.iter().any(|input| input.states == *other);
    if own.is_empty() || !is_anothers || !own.is_disjoint(other) {
        return None;
    }
    let straight = outputs.iter().find(|output| output.states == *own)?;
    let [input, paired, straight] = [input, paired, straight].map(|port| quoted(port.name));
    Some(Refusal::new(
        format!("the input {input} and the output {paired} are different recurrent states"),
        format!("the state that enters as {input} leaves as {straight}: pair those"),
    ))
}

fn twice(option: &str, name: &Located<String>) -> Error {
    let cause = format!("`{option}` names {} twice", quoted(&name.value));
    Refusal::new(cause, "keep one entry").at(name.site)
}

pub fn not_floats(what: &str, name: &str) -> Refusal {
    Refusal::new(
        format!("the {what} {} has integers or booleans, and state is floats", quoted(name)),
        "export it as floats; or leave it out of `state`, and pass it on in Rust",
    )
}

pub fn other_shape(input: (&str, &[usize]), output: (&str, &[usize])) -> Refusal {
    let [input, output] = [input, output].map(|(name, dims)| {
        format!("{} of {}", quoted(name), show(dims.iter().copied().map(Some)))
    });
    Refusal::new(
        format!("the output {output} cannot be the input {input} at the next step"),
        "pair each input with an output of its shape",
    )
}
