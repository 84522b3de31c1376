//! Reads an ONNX model and lowers what it does to one example into a [`Network`].
//!
//! [`walk`] visits the nodes, [`ops`] spells each operator with the tensor operations of
//! [`TensorBuilder`], and those fold constants or add to the graph. Nothing here optimizes.

mod axes;
mod decode;
mod inputs;
mod interleaved;
mod node;
mod ops;
mod outputs;
mod proto;
mod roles;
mod state_hint;
mod store;
#[cfg(test)]
mod tests;
mod walk;

use std::rc::Rc;

use self::decode::decode;
use self::inputs::{Feedback, Inputs};
use self::store::Store;
use self::walk::Walker;
use crate::builder::fault::{Fault, Outcome, Result, Severity};
use crate::builder::tensor::Tensor;
use crate::builder::{Module, TensorBuilder};
use crate::declaration::Options;
use crate::error::{Error, Errors, Refusal, Site};
use crate::files::{FilePath, Files};
use crate::graph::Network;
use crate::table::Port;
use crate::text::printable;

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

/// Lowers the model in `bytes`, which came from `file`.
pub fn import(
    files: &mut Files,
    file: &FilePath,
    bytes: &[u8],
    options: &Options,
    path_site: Site,
) -> std::result::Result<Import, Error> {
    let path = file.shown();
    let refuse = |reason| {
        Fault::new(&printable(path), reason, Severity::Usage).refusal.clone().at(path_site)
    };
    let (model, graph) = decode(path, bytes).map_err(|refusal| refusal.at(path_site))?;
    let names: Vec<&str> = graph.outputs.iter().map(|output| output.name.as_str()).collect();
    let declared = inputs::declared(&graph).map_err(refuse)?;
    let is_stream = options.state.is_some() || options.time.is_some();
    let state_hint = if is_stream { None } else { state_hint::hint(&graph, &declared) };
    let inputs = Inputs::of(declared, &names, options, path)?;
    let fed_back = inputs.fed_back();
    let choices = options.outputs.as_ref().map(|outputs| &outputs.value[..]);
    let chosen = outputs::choose(&names, choices, &fed_back, path, path_site)?;
    let mut importer =
        Importer { model: &model, graph: &graph, inputs, store: Store::new(files, file) };

    let wanted = chosen.iter().copied().chain(fed_back.iter().map(|&output| (output, path_site)));
    let (wanted, sites): (Vec<&str>, Vec<Site>) =
        wanted.map(|(at, site)| (names[at], site)).unzip();
    let (builder, results, feedback) = importer.lower(&wanted).map_err(refuse)?;
    let mut faults: Vec<_> = results.iter().zip(sites).filter_map(failure).collect();
    if faults.iter().all(|(fault, _)| fault.severity < Severity::Architecture) {
        faults.extend(importer.inputs.faults().map(|fault| (fault.clone(), path_site)));
    }
    if !faults.is_empty() {
        let may_choose = importer.inputs.faults().next().is_none()
            && results[chosen.len()..].iter().all(Outcome::is_ok);
        let usable = may_choose.then(|| importer.lower(&names).ok()).flatten();
        let line = usable.and_then(|(_, all, _)| outputs::line(&names, &chosen, &fed_back, &all));
        let other_outputs = line.map(|line| format!("compile the other outputs with `{line}`"));
        return Err(report(&faults, &Vec::from_iter(state_hint.into_iter().chain(other_outputs))));
    }

    let mut results: Vec<Tensor> = results.into_iter().flatten().collect();
    outputs::feed_back(&builder, &feedback, &results.split_off(chosen.len()), &names)?;
    builder.confirm_feedback().map_err(|fault| fault.refusal.clone().at(path_site))?;
    let port = |(name, x): (&&str, &Tensor)| Port { name: name.to_string(), width: x.shape.len() };
    let outputs = wanted.iter().zip(&results).map(port).collect();
    let (largest, modules) = (builder.largest(), builder.modules());
    let network =
        builder.join(&results).and_then(|output| builder.finish(&output)).map_err(refuse)?;
    let inputs = importer.inputs.ports().collect();
    Ok(Import { network, inputs, outputs, largest, modules, state_hint })
}

struct Importer<'m, 'f> {
    model: &'m proto::Model,
    graph: &'m proto::Graph,
    inputs: Inputs<'m>,
    store: Store<'f>,
}

impl<'m> Importer<'m, '_> {
    /// A new graph with just what the `wanted` outputs need, each of them or its fault, and the
    /// states that await their updates.
    fn lower(
        &mut self,
        wanted: &[&'m str],
    ) -> Result<(TensorBuilder, Vec<Outcome<Tensor>>, Vec<Feedback<'m>>)> {
        let (builder, values, feedback) = self.inputs.start()?;
        let mut walker = Walker::new(self.model, &builder, &mut self.store);
        let items = walker.run(self.graph, &self.model.opsets, values, wanted);
        let accept = |(item, name): (Outcome<_>, &&str)| {
            outputs::accept(&builder, item?, name, self.store.path.shown())
        };
        let results = items.into_iter().zip(wanted).map(accept).collect();
        Ok((builder, results, feedback))
    }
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
