//! What the front ends of whole models share: inputs, outputs, their options, and errors.
//!
//! A front end reads its file, states the model's [`Signature`], and hands [`import`] a function
//! that spells the layers with the operations of [`TensorBuilder`], each inside [`operator`].
//! Nothing here optimizes.

mod axes;
mod inputs;
mod operator;
pub mod outputs;
mod roles;
pub mod state_hint;

use std::rc::Rc;

pub use self::axes::Declared;
use self::inputs::Inputs;
pub use self::operator::operator;
use crate::builder::fault::{Fault, Outcome, Severity, invalid};
use crate::builder::tensor::Tensor;
use crate::builder::{Module, TensorBuilder};
use crate::declaration::Options;
use crate::error::{Error, Errors, Refusal, Site};
use crate::files::FilePath;
use crate::graph::Network;
use crate::table::Port;
use crate::text::printable;

/// A model's file, and what the declaration says about it.
pub struct Source<'a> {
    pub path: &'a FilePath,
    /// Where the declaration has the path.
    pub site: Site,
    pub bytes: &'a [u8],
    pub options: &'a Options,
}

impl Source<'_> {
    /// An error about the whole model, for a reason that starts with "it".
    pub fn refuse(&self, reason: Refusal) -> Error {
        let fault = Fault::new(&printable(self.path.shown()), reason, Severity::Usage);
        fault.refusal.clone().at(self.site)
    }
}

/// A model's inputs and outputs, in the file's order.
pub struct Signature<'m> {
    pub inputs: Vec<Declared<'m>>,
    pub outputs: Vec<Declared<'m>>,
}

pub struct Import {
    /// Not optimized: it may have nodes that its output does not need.
    pub network: Network,
    pub inputs: Vec<Port>,
    pub outputs: Vec<Port>,
    /// The shape of its largest computed tensor, for one example.
    pub largest: Vec<usize>,
    pub modules: Vec<Module>,
    /// What to add to the declaration, if some inputs and outputs look like state.
    pub state_hint: Option<String>,
}

/// Lowers what a model does to one example.
///
/// `lower` is given a new builder, each input in it, and the positions of the outputs that are
/// wanted. It gives each of those, or the fault behind it. If there is a fault it is called once
/// more, for all outputs, to learn which of them compile.
pub fn import(
    source: &Source,
    signature: Signature,
    mut lower: impl FnMut(&TensorBuilder, Vec<Outcome<Tensor>>, &[usize]) -> Vec<Outcome<Tensor>>,
) -> Result<Import, Error> {
    let (path, path_site, options) = (source.path.shown(), source.site, source.options);
    let refuse = |reason| source.refuse(reason);
    inputs::confirm_names(&signature.inputs).map_err(refuse)?;
    let names: Vec<&str> = signature.outputs.iter().map(|output| output.name).collect();
    if names.is_empty() {
        return Err(refuse(invalid("it has no outputs")));
    }
    let state_hint = state_hint::hint(&signature.inputs, &signature.outputs);
    let state_hint = state_hint.filter(|_| options.state.is_none() && options.time.is_none());
    let inputs = Inputs::of(signature.inputs, &signature.outputs, options, path)?;
    let fed_back = inputs.fed_back();
    let choices = options.outputs.as_ref().map(|outputs| &outputs.value[..]);
    let chosen = outputs::choose(&names, choices, &fed_back, path, path_site)?;

    let mut lower = |wanted: &[usize]| {
        let (builder, values, feedback) = inputs.start(options.mode)?;
        let accept =
            |(x, &at): (Outcome<_>, &usize)| outputs::accept(&builder, &x?, names[at], path);
        let results = lower(&builder, values, wanted).into_iter().zip(wanted).map(accept);
        let results: Vec<_> = results.collect();
        Ok((builder, results, feedback))
    };
    let wanted = chosen.iter().copied().chain(fed_back.iter().map(|&output| (output, path_site)));
    let (wanted, sites): (Vec<usize>, Vec<Site>) = wanted.unzip();
    let (builder, results, feedback) = lower(&wanted).map_err(refuse)?;
    let mut faults: Vec<_> = results.iter().zip(sites).filter_map(failure).collect();
    if faults.iter().all(|(fault, _)| fault.severity < Severity::Architecture) {
        faults.extend(inputs.faults().map(|fault| (fault.clone(), path_site)));
    }
    if !faults.is_empty() {
        let may_choose =
            inputs.faults().next().is_none() && results[chosen.len()..].iter().all(Outcome::is_ok);
        let usable = may_choose.then(|| lower(&Vec::from_iter(0..names.len())).ok()).flatten();
        let line = usable.and_then(|(_, all, _)| outputs::line(&names, &chosen, &fed_back, &all));
        let other_outputs = line.map(|line| format!("compile the other outputs with `{line}`"));
        return Err(report(&faults, &Vec::from_iter(state_hint.into_iter().chain(other_outputs))));
    }

    let mut results: Vec<Tensor> = results.into_iter().flatten().collect();
    let modules = builder.modules(&results);
    outputs::feed_back(&builder, &feedback, &results.split_off(chosen.len()), &names)?;
    builder.confirm_feedback().map_err(|fault| fault.refusal.clone().at(path_site))?;
    let port = |(&at, x): (&usize, &Tensor)| Port {
        encoding: signature.outputs[at].encoding,
        ..Port::new(names[at], &x.shape.dims)
    };
    let outputs = wanted.iter().zip(&results).map(port).collect();
    let largest = builder.largest();
    let network =
        builder.join(&results).and_then(|output| builder.finish(&output)).map_err(refuse)?;
    Ok(Import { network, inputs: inputs.ports().collect(), outputs, largest, modules, state_hint })
}

fn failure<T>((outcome, site): (&Outcome<T>, Site)) -> Option<(Rc<Fault>, Site)> {
    Some((outcome.as_ref().err()?.clone(), site))
}

/// One error for each distinct fault, of which there is at least one.
fn report(faults: &[(Rc<Fault>, Site)], alternatives: &[String]) -> Error {
    /// More would only flood the terminal.
    const MOST: usize = 8;
    let (mut errors, mut reported) = (Errors::default(), Vec::new());
    for (fault, site) in faults {
        if reported.len() < MOST && !reported.contains(&fault) {
            reported.push(fault);
            let Refusal { cause, help } = &fault.refusal;
            let help = [std::slice::from_ref(help), alternatives].concat().join("; or ");
            errors.push(Refusal::new(cause, help).at(*site));
        }
    }
    errors.finish().expect_err("there is a fault")
}
