//! Reads an ONNX model and lowers what it does to one example into a [`Network`].
//!
//! [`walk`] visits the nodes, [`ops`] spells each operator with the tensor operations of
//! [`TensorBuilder`], and those fold constants or add to the graph. Nothing here optimizes.

mod decode;
mod inputs;
mod interleaved;
mod node;
mod ops;
mod outputs;
mod proto;
mod store;
#[cfg(test)]
mod tests;
mod walk;

use std::rc::Rc;

use self::decode::decode;
use self::inputs::Inputs;
use self::store::Store;
use self::walk::Walker;
use crate::builder::TensorBuilder;
use crate::builder::fault::{Fault, Outcome, Result, Severity};
use crate::builder::tensor::Tensor;
use crate::declaration::{Located, OutputChoice};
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
}

/// Lowers the chosen `outputs`, or all of them, of the model in `bytes`, which came from `file`.
pub fn import(
    files: &mut Files,
    file: &FilePath,
    bytes: &[u8],
    outputs: Option<&[Located<OutputChoice>]>,
    path_site: Site,
) -> std::result::Result<Import, Error> {
    let path = file.shown();
    let refuse = |reason| {
        Fault::new(&printable(path), reason, Severity::Usage).refusal.clone().at(path_site)
    };
    let (model, graph) = decode(path, bytes).map_err(|refusal| refusal.at(path_site))?;
    let names: Vec<&str> = graph.outputs.iter().map(|output| output.name.as_str()).collect();
    let chosen = outputs::choose(&names, outputs, path, path_site)?;
    let inputs = Inputs::of(&graph, path).map_err(refuse)?;
    let mut importer =
        Importer { model: &model, graph: &graph, inputs, store: Store::new(files, file) };

    let wanted: Vec<&str> = chosen.iter().map(|&(position, _)| names[position]).collect();
    let (builder, results) = importer.lower(&wanted).map_err(refuse)?;
    let inputs: Vec<Outcome<Port>> = importer.inputs.ports().collect();
    let sites = chosen.iter().map(|&(_, site)| site);
    let mut faults: Vec<_> = results.iter().zip(sites).filter_map(failure).collect();
    if faults.iter().all(|(fault, _)| fault.severity < Severity::Architecture) {
        faults.extend(inputs.iter().map(|input| (input, path_site)).filter_map(failure));
    }
    if !faults.is_empty() {
        let usable =
            inputs.iter().all(Outcome::is_ok).then(|| importer.lower(&names).ok()).flatten();
        let line = usable.and_then(|(_, all)| outputs::line(&names, &chosen, &all));
        return Err(report(&faults, line.as_deref()));
    }

    let results: Vec<Tensor> = results.into_iter().flatten().collect();
    let port = |(name, x): (&&str, &Tensor)| Port { name: name.to_string(), width: x.shape.len() };
    let outputs = wanted.iter().zip(&results).map(port).collect();
    let largest = builder.largest();
    let network =
        builder.join(&results).and_then(|output| builder.finish(&output)).map_err(refuse)?;
    Ok(Import { network, inputs: inputs.into_iter().flatten().collect(), outputs, largest })
}

struct Importer<'m, 'f> {
    model: &'m proto::Model,
    graph: &'m proto::Graph,
    inputs: Inputs<'m>,
    store: Store<'f>,
}

impl<'m> Importer<'m, '_> {
    /// A new graph with just what the `wanted` outputs need, and each of them or its fault.
    fn lower(&mut self, wanted: &[&'m str]) -> Result<(TensorBuilder, Vec<Outcome<Tensor>>)> {
        let (builder, values) = self.inputs.start()?;
        let mut walker = Walker::new(self.model, &builder, &mut self.store);
        let items = walker.run(self.graph, &self.model.opsets, values, wanted);
        let accept = |(item, name): (Outcome<_>, &&str)| {
            outputs::accept(&builder, item?, name, self.store.path.shown())
        };
        let results = items.into_iter().zip(wanted).map(accept).collect();
        Ok((builder, results))
    }
}

fn failure<T>((outcome, site): (&Outcome<T>, Site)) -> Option<(Rc<Fault>, Site)> {
    Some((outcome.as_ref().err()?.clone(), site))
}

/// One error for each distinct fault, of which there is at least one.
fn report(faults: &[(Rc<Fault>, Site)], outputs_line: Option<&str>) -> Error {
    /// More would only flood the terminal.
    const MOST: usize = 8;
    let (mut errors, mut reported) = (Errors::default(), Vec::new());
    for (fault, site) in faults {
        if reported.len() < MOST && !reported.contains(&fault) {
            reported.push(fault);
            let Refusal { cause, help } = &fault.refusal;
            let help = match outputs_line {
                Some(line) => format!("{help}; or compile the other outputs with `{line}`"),
                None => help.clone(),
            };
            errors.push(Refusal::new(cause, help).at(*site));
        }
    }
    errors.finish().expect_err("there is a fault")
}
