//! Turns one parsed definition into a checked model.

use crate::bind::{self, Bound};
use crate::chain::{self, Lowered};
use crate::error::{Error, Errors, Refusal};
use crate::files::Files;
use crate::graph::{Graph, Op};
use crate::model::{Assertion, Count, Model, Ports, Row, Storage, Weights};
use crate::optimize::optimize;
use crate::syntax::{Chain, Definition, File, Options, Spanned, both};
use crate::text::printable;
use crate::{check, storage, tensors};

const DEFAULT_TOLERANCE: f64 = 1e-4;

/// A file's network, optimized.
struct Imported {
    graph: Graph,
    table: Vec<Row>,
    ports: Option<Ports>,
    assertions: Vec<Assertion>,
    /// What only `check` can confirm.
    doubt: Option<Error>,
}

pub fn compile(definition: Definition) -> Result<Model, Error> {
    match definition {
        Definition::Values(chain) => {
            let Lowered { graph, fields, table, assertions } = chain::lower(&chain, None)?;
            let dense = graph.iter().filter(|(_, node)| matches!(node.op, Op::FieldDense(..)));
            let layer_results = dense.map(|(value, _)| value).collect();
            Ok(Model {
                graph,
                layer_results,
                weights: Weights::Values(fields),
                table,
                ports: None,
                assertions,
            })
        }
        Definition::File(chain, file) => embed(chain.as_ref(), &file),
    }
}

fn embed(chain: Option<&Chain>, file: &File) -> Result<Model, Error> {
    let File { path, options } = file;
    let mut files = Files::beside_manifest();
    let bytes = files.read(&path.value).map_err(|refusal| refusal.at(path.span))?;
    let is_onnx = tensors::is_onnx(path.value.expanded(), &bytes);
    let imported = match is_onnx {
        true => from_onnx(chain, file, &bytes, &mut files),
        false => from_tensors(chain, file, bytes),
    };
    let (Imported { graph, table, ports, assertions, doubt }, ()) =
        both(imported, options_apply(file, is_onnx))?;
    let sources = files.sources().to_vec();

    let (storage, span) =
        (storage_of(file), options.storage.as_ref().map_or(path.span, |s| s.span));
    let unrounded = (storage == Storage::F16 && options.check.is_some()).then(|| graph.clone());
    let (graph, layer_results) =
        storage::prepare(graph, storage).map_err(|refusal| refusal.at(span))?;
    if let Some(Spanned { value: samples, .. }) = &options.check {
        let tolerance = options.tolerance.as_ref().map_or(DEFAULT_TOLERANCE, |given| given.value);
        let suspects = check::Suspects { unrounded: unrounded.as_ref(), doubt: doubt.as_ref() };
        check::samples(&mut files, &samples.value, &graph, suspects, tolerance)
            .map_err(|refusal| refusal.at(samples.span))?;
    }

    let samples = options.check.as_ref().map(|check| check.value.value.clone());
    let weights = Weights::Embedded { storage, sources, samples };
    Ok(Model {
        graph: graph.map_widths(Count::from),
        layer_results,
        weights,
        table,
        ports,
        assertions,
    })
}

fn storage_of(file: &File) -> Storage {
    file.options.storage.as_ref().map(|given| given.value).unwrap_or_default()
}

/// Takes the bytes, so that they are freed before the tensors are copied.
fn from_tensors(chain: Option<&Chain>, file: &File, bytes: Vec<u8>) -> Result<Imported, Error> {
    let path = &file.path;
    let tensors =
        tensors::read(path.value.shown(), &bytes).map_err(|refusal| refusal.at(path.span))?;
    let writer = tensors::writer(path.value.shown(), &bytes);
    drop(bytes);
    let chain = chain.ok_or_else(|| bind::chain_needed(file, &tensors, writer))?;
    let Bound { binding, assertions: widths, doubt } = bind::bind(chain, file, &tensors, writer)?;
    let Lowered { graph, table, mut assertions, .. } = chain::lower(chain, Some(binding))?;
    assertions.extend(widths);
    let graph = optimize(graph.map_widths(|width| width.known()), storage_of(file));
    Ok(Imported { graph, table, ports: None, assertions, doubt })
}

#[cfg(feature = "onnx")]
fn from_onnx(
    chain: Option<&Chain>,
    file: &File,
    bytes: &[u8],
    files: &mut Files,
) -> Result<Imported, Error> {
    use crate::{describe, onnx};

    let path = &file.path;
    let chosen = file.options.outputs.as_ref().map(|outputs| &outputs.value[..]);
    let onnx::Import { graph, inputs, outputs } =
        onnx::import(files, &path.value, bytes, chosen, path.span)?;
    let graph = optimize(graph, storage_of(file));
    let assertions = match chain {
        Some(chain) => describe::verify(chain, &graph, path.value.shown())?,
        None => Vec::new(),
    };
    let ports = (inputs.len() > 1 || outputs.len() > 1).then_some(Ports { inputs, outputs });
    Ok(Imported { table: describe::table(&graph), graph, ports, assertions, doubt: None })
}

#[cfg(not(feature = "onnx"))]
fn from_onnx(_: Option<&Chain>, file: &File, _: &[u8], _: &mut Files) -> Result<Imported, Error> {
    let path = printable(file.path.value.shown());
    let cause = format!("{path} is an ONNX model, and the `onnx` feature is off");
    let help = "add `onnx` to the features of dnn-runtime in Cargo.toml";
    Err(Refusal::new(cause, help).at(file.path.span))
}

/// An option that did nothing would leave the user believing that it did.
fn options_apply(file: &File, is_onnx: bool) -> Result<(), Error> {
    let Options { layers, ignore, layout, outputs, .. } = &file.options;
    let (kind, misplaced) = if is_onnx {
        let options = vec![
            ("layers", layers.as_ref().map(|option| option.span)),
            ("ignore", ignore.as_ref().map(|option| option.span)),
            ("layout", layout.as_ref().map(|option| option.span)),
        ];
        ("an ONNX model, whose graph says how each tensor is used", options)
    } else {
        ("not an ONNX model", vec![("outputs", outputs.as_ref().map(|option| option.span))])
    };
    let mut errors = Errors::default();
    for (name, span) in misplaced {
        if let Some(span) = span {
            let path = printable(file.path.value.shown());
            let cause = format!("`{name}` does not apply: {path} is {kind}");
            errors.push(Refusal::new(cause, format!("remove `{name}`")).at(span));
        }
    }
    errors.finish()
}
