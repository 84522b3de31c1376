//! Reads an ONNX model and lowers what it does to one example into a [`Graph`].
//!
//! [`walk`] visits the nodes, [`ops`] spells each operator with the tensor operations of
//! [`builder`], and those fold constants or add to the graph. Nothing here optimizes.

mod builder;
mod decode;
mod fault;
mod inputs;
mod integer;
mod node;
mod ops;
mod outputs;
mod proto;
mod shape;
mod store;
mod tensor;
#[cfg(test)]
mod tests;
mod walk;

use std::rc::Rc;

use proc_macro2::Span;

use self::builder::Builder;
use self::decode::decode;
use self::fault::{Fault, Gravity, Outcome, Result};
use self::inputs::Inputs;
use self::store::Store;
use self::tensor::Tensor;
use self::walk::Walker;
use crate::error::{Error, Errors, Refusal};
use crate::files::{FilePath, Files};
use crate::graph::Graph;
use crate::model::Port;
use crate::syntax::{Output, Spanned};
use crate::text::printable;

pub struct Import {
    /// Not optimized: it may have nodes that its output does not need.
    pub graph: Graph,
    pub inputs: Vec<Port>,
    pub outputs: Vec<Port>,
}

/// Lowers the chosen `outputs`, or all of them, of the model in `bytes`, which came from `file`.
pub fn import(
    files: &mut Files,
    file: &FilePath,
    bytes: &[u8],
    outputs: Option<&[Spanned<Output>]>,
    path_span: Span,
) -> syn::Result<Import> {
    let path = file.shown();
    let refuse = |reason| Fault::new(&printable(path), reason, Gravity::Usage).at(path_span);
    let (model, graph) = decode(path, bytes).map_err(|refusal| refusal.at(path_span))?;
    let names: Vec<&str> = graph.outputs.iter().map(|output| output.name.as_str()).collect();
    let chosen = outputs::choose(&names, outputs, path, path_span)?;
    let inputs = Inputs::of(&graph, path).map_err(refuse)?;
    let mut importer =
        Importer { model: &model, graph: &graph, inputs, store: Store::new(files, file) };

    let wanted: Vec<&str> = chosen.iter().map(|&(position, _)| names[position]).collect();
    let (builder, results) = importer.lower(&wanted).map_err(refuse)?;
    let inputs: Vec<Outcome<Port>> = importer.inputs.ports().collect();
    let spans = chosen.iter().map(|&(_, span)| span);
    let mut faults: Vec<_> = results.iter().zip(spans).filter_map(failure).collect();
    if faults.iter().all(|(fault, _)| fault.gravity < Gravity::Architecture) {
        faults.extend(inputs.iter().map(|input| (input, path_span)).filter_map(failure));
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
    let graph =
        builder.join(&results).and_then(|output| builder.finish(&output)).map_err(refuse)?;
    Ok(Import { graph, inputs: inputs.into_iter().flatten().collect(), outputs })
}

struct Importer<'m, 'f> {
    model: &'m proto::Model,
    graph: &'m proto::Graph,
    inputs: Inputs<'m>,
    store: Store<'f>,
}

impl<'m> Importer<'m, '_> {
    /// A new graph with just what the `wanted` outputs need, and each of them or its fault.
    fn lower(&mut self, wanted: &[&'m str]) -> Result<(Builder, Vec<Outcome<Tensor>>)> {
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

fn failure<T>((outcome, span): (&Outcome<T>, Span)) -> Option<(Rc<Fault>, Span)> {
    Some((outcome.as_ref().err()?.clone(), span))
}

/// One error for each distinct fault, of which there is at least one.
fn report(faults: &[(Rc<Fault>, Span)], outputs_line: Option<&str>) -> Error {
    /// More would only flood the terminal.
    const MOST: usize = 8;
    let (mut errors, mut reported) = (Errors::default(), Vec::new());
    for (fault, span) in faults {
        if reported.len() < MOST && !reported.contains(&fault) {
            reported.push(fault);
            let Refusal { cause, help } = &fault.refusal;
            let help = match outputs_line {
                Some(line) => format!("{help}; or compile the other outputs with `{line}`"),
                None => help.clone(),
            };
            errors.push(Refusal::new(cause, help).at(*span));
        }
    }
    errors.finish().expect_err("there is a fault")
}
