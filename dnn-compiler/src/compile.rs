//! Turns one parsed definition into a checked model.

use crate::bind::{self, Bound};
use crate::chain::{self, Lowered};
use crate::declaration::{Chain, Definition, File, Located, Options};
use crate::error::{Error, Errors, Refusal, both};
use crate::files::Files;
use crate::graph::Value;
use crate::model::{Embedding, Model};
use crate::optimize::optimize;
use crate::schedule::{Unit, distinct_kernels, schedule, schedule_step};
use crate::storage::{self, Storage};
use crate::table::Ports;
use crate::tensors::{self, TensorFile};
use crate::text::printable;
use crate::trace::Trace;
use crate::{check, limits};

const DEFAULT_TOLERANCE: f64 = 1e-4;

/// What a front end made of a declaration.
struct Imported {
    /// Its network is optimized.
    lowered: Lowered,
    ports: Option<Ports>,
    /// The shape of a model's largest tensor. No chain can pass the limits of a schedule.
    largest: Option<Vec<usize>>,
    /// What only `check` can confirm.
    doubt: Option<Error>,
    state_hint: Option<String>,
}

/// What a file holds, which decides the options that apply.
#[derive(Clone, Copy, PartialEq)]
#[cfg_attr(not(feature = "json"), allow(dead_code, reason = "only that reader finds audio models"))]
enum Content {
    Tensors,
    Onnx,
    Nam,
    Rtneural,
}

pub fn compile(definition: &Definition) -> Result<Model, Error> {
    match definition {
        Definition::Values(chain) => {
            let lowered = chain::lower(chain, None)?;
            let site = chain.input.site;
            let prepared = storage::prepare(optimize(lowered.network, Storage::F32), Storage::F32);
            let (network, layer_results) = prepared.map_err(|refusal| refusal.at(site))?;
            Ok(scheduled(Lowered { network, ..lowered }, &layer_results))
        }
        Definition::File(chain, file) => embed(chain.as_ref(), file),
    }
}

fn embed(chain: Option<&Chain>, file: &File) -> Result<Model, Error> {
    let File { path, options } = file;
    let mut files = Files::beside_manifest();
    let bytes = files.read(&path.value).map_err(|refusal| refusal.at(path.site))?;
    let (content, imported) = match path.value.expanded() {
        name if tensors::is_onnx(name, &bytes) => {
            (Content::Onnx, from_onnx(chain, file, &bytes, &mut files))
        }
        #[cfg(feature = "json")]
        name if tensors::is_json(name, &bytes) => from_json(chain, file, &bytes)?,
        _ => {
            let tensors = tensors::read(path.value.shown(), &bytes);
            // The bytes are freed before the tensors are copied.
            drop(bytes);
            let tensors = tensors.map_err(|refusal| refusal.at(path.site))?;
            (Content::Tensors, from_tensors(chain, file, tensors))
        }
    };
    let (Imported { lowered, ports, largest, doubt, state_hint }, ()) =
        both(imported, options_apply(file, content))?;
    let sources = files.sources().to_vec();

    let (storage, site) =
        (storage_of(file), options.storage.as_ref().map_or(path.site, |s| s.site));
    let unrounded =
        (storage == Storage::F16 && options.check.is_some()).then(|| lowered.network.clone());
    let (network, layer_results) =
        storage::prepare(lowered.network, storage).map_err(|refusal| refusal.at(site))?;
    let model = scheduled(Lowered { network, ..lowered }, &layer_results);
    if let Some(shape) = largest {
        within_limits(&model, &printable(path.value.shown()), &shape)
            .map_err(|refusal| refusal.at(path.site))?;
    }
    if let Some(Located { value: samples, .. }) = &options.check {
        let tolerance = options.tolerance.as_ref().map_or(DEFAULT_TOLERANCE, |given| given.value);
        let suspects = check::Suspects { unrounded: unrounded.as_ref(), doubt: doubt.as_ref() };
        check::samples(&mut files, &samples.value, &model, suspects, tolerance)
            .map_err(|refusal| refusal.at(samples.site))?;
    }
    let samples = options.check.as_ref().map(|check| check.value.value.clone());
    Ok(Model {
        embedding: Some(Embedding { storage, sources, samples }),
        ports,
        state_hint,
        ..model
    })
}

/// The limits that only a schedule can show. `largest` is the shape of the largest tensor.
fn within_limits(model: &Model, path: &str, largest: &[usize]) -> Result<(), Refusal> {
    if model.forward.most_memory() > limits::SCRATCH {
        let cause = format!(
            "{path} keeps more than the limit of {} values at once, in tensors as large as {largest:?}",
            limits::SCRATCH
        );
        return Err(Refusal::new(cause, "export a model with smaller tensors"));
    }
    let (remembered, limit) = (model.forward.remembered(), limits::STATE);
    if remembered > limit {
        let cause = format!("{path} remembers {remembered} values, past the limit of {limit}");
        return Err(Refusal::new(cause, "export a model with a shorter memory"));
    }
    let (kernels, limit) = (distinct_kernels(&model.forward), limits::KERNELS);
    if kernels > limit {
        let cause = format!(
            "{path} has {kernels} operations that differ in size or function, past the limit of {limit}"
        );
        return Err(Refusal::new(
            cause,
            "each takes time to compile: split the model into several",
        ));
    }
    Ok(())
}

/// The model of a network that is ready to run.
fn scheduled(lowered: Lowered, layer_results: &[Value]) -> Model {
    let Lowered { network, fields, table, constants, stream } = lowered;
    let unit = if constants.stand_ins.is_empty() { Unit::Cell } else { Unit::Widest };
    let (forward, trace) = match stream {
        Some(_) => (schedule_step(&network, unit), None),
        None => (
            schedule(&network, &network.graph.outputs, unit),
            Trace::of(&network, layer_results, unit),
        ),
    };
    Model {
        network,
        forward,
        trace,
        embedding: None,
        ports: None,
        state_hint: None,
        fields,
        table,
        constants,
        stream,
    }
}

fn storage_of(file: &File) -> Storage {
    file.options.storage.as_ref().map(|given| given.value).unwrap_or_default()
}

fn from_tensors(chain: Option<&Chain>, file: &File, stored: TensorFile) -> Result<Imported, Error> {
    let TensorFile { tensors, writer } = stored;
    let chain = chain.ok_or_else(|| bind::chain_needed(file, &tensors, writer))?;
    let Bound { binding, assertions: widths, doubt } = bind::bind(chain, file, &tensors, writer)?;
    let mut lowered = chain::lower(chain, Some(binding))?;
    lowered.constants.assertions.extend(widths);
    lowered.network = optimize(lowered.network, storage_of(file));
    Ok(Imported { lowered, ports: None, largest: None, doubt, state_hint: None })
}

/// The outer error is that of a file whose content cannot be told.
#[cfg(feature = "json")]
fn from_json(
    chain: Option<&Chain>,
    file: &File,
    bytes: &[u8],
) -> Result<(Content, Result<Imported, Error>), Error> {
    use crate::audio::{self, Format};
    use crate::json::Document;

    let in_file = |refusal: Refusal| refusal.about(file.path.value.shown()).at(file.path.site);
    let document = Document::parse(bytes).map_err(in_file)?;
    let root = document.root();
    let model = root.object().ok().and_then(|object| Some((Format::of(&object)?, object)));
    let Some((format, object)) = model else {
        let mut stored = tensors::json::read(&root).map_err(in_file)?;
        let skip = tensors::guitarml::confirm_skip(chain, file, &mut stored.tensors);
        let imported = both(from_tensors(chain, file, stored), skip);
        return Ok((Content::Tensors, imported.map(|(imported, ())| imported)));
    };
    let imported = audio::import(format, object, chain, file).map(|(mut lowered, largest)| {
        lowered.network = optimize(lowered.network, storage_of(file));
        Imported { lowered, ports: None, largest: Some(largest), doubt: None, state_hint: None }
    });
    Ok((if format == Format::Nam { Content::Nam } else { Content::Rtneural }, imported))
}

#[cfg(feature = "onnx")]
fn from_onnx(
    chain: Option<&Chain>,
    file: &File,
    bytes: &[u8],
    files: &mut Files,
) -> Result<Imported, Error> {
    use crate::constants::UserConstants;
    use crate::model::Stream;
    use crate::{describe, onnx};

    let path = &file.path;
    let Options { state, time, .. } = &file.options;
    let stream = (state.is_some() || time.is_some()).then(Stream::default);
    if let (Some(chain), Some(_)) = (chain, stream) {
        let cause = "a chain cannot be compared with a model that `state` or `time` makes a stream";
        let help = r#"remove the chain, and compare the results with `check = "samples.npz"`"#;
        return Err(Refusal::new(cause, help).at(chain.input.site));
    }
    let onnx::Import { network, inputs, outputs, largest, modules, state_hint } =
        onnx::import(files, &path.value, bytes, &file.options, path.site)?;
    let with_modules = (!modules.is_empty()).then(|| describe::table_with(&network, &modules));
    let network = optimize(network, storage_of(file));
    let assertions = match chain {
        Some(chain) => describe::verify(chain, &network, path.value.shown())?,
        None => Vec::new(),
    };
    let ports = (inputs.len() > 1 || outputs.len() > 1).then_some(Ports { inputs, outputs });
    let constants = UserConstants { assertions, ..UserConstants::default() };
    let lowered = Lowered {
        table: with_modules.unwrap_or_else(|| describe::table(&network)),
        network,
        fields: Vec::new(),
        constants,
        stream,
    };
    Ok(Imported { lowered, ports, largest: Some(largest), doubt: None, state_hint })
}

/// An ONNX model before any optimization, which tests compare the compiled code with.
#[cfg(feature = "onnx")]
pub fn import_onnx(
    path: &crate::files::FilePath,
    options: &Options,
) -> Result<crate::onnx::Import, Error> {
    let (mut files, site) = (Files::beside_manifest(), crate::error::Site::default());
    let bytes = files.read(path).map_err(|refusal| refusal.at(site))?;
    crate::onnx::import(&mut files, path, &bytes, options, site)
}

#[cfg(not(feature = "onnx"))]
fn from_onnx(_: Option<&Chain>, file: &File, _: &[u8], _: &mut Files) -> Result<Imported, Error> {
    let path = printable(file.path.value.shown());
    let cause = format!("{path} is an ONNX model, and the `onnx` feature is off");
    let help = "add `onnx` to the features of dnn-runtime in Cargo.toml";
    Err(Refusal::new(cause, help).at(file.path.site))
}

/// An option that did nothing would leave the user believing that it did.
fn options_apply(file: &File, content: Content) -> Result<(), Error> {
    let Options {
        layers, ignore, layout, outputs, state, time, shapes, constants, submodel, ..
    } = &file.options;
    let options = [
        ("layers", layers.as_ref().map(|option| option.site), Content::Tensors),
        ("ignore", ignore.as_ref().map(|option| option.site), Content::Tensors),
        ("layout", layout.as_ref().map(|option| option.site), Content::Tensors),
        ("outputs", outputs.as_ref().map(|option| option.site), Content::Onnx),
        ("state", state.as_ref().map(|option| option.site), Content::Onnx),
        ("time", time.as_ref().map(|option| option.site), Content::Onnx),
        ("shapes", shapes.as_ref().map(|option| option.site), Content::Onnx),
        ("constants", constants.as_ref().map(|option| option.site), Content::Onnx),
        ("submodel", submodel.as_ref().map(|option| option.site), Content::Nam),
    ];
    let mut errors = Errors::default();
    for (name, site, needed) in options {
        if let Some(site) = site.filter(|_| needed != content) {
            let kind = match (needed, content) {
                (Content::Onnx, _) => "not an ONNX model",
                (Content::Nam, _) => "not a NAM capture",
                (_, Content::Onnx) => "an ONNX model, whose graph says how each tensor is used",
                _ => "a whole model, which says how each weight is used",
            };
            let path = printable(file.path.value.shown());
            let cause = format!("`{name}` does not apply: {path} is {kind}");
            errors.push(Refusal::new(cause, format!("remove `{name}`")).at(site));
        }
    }
    errors.finish()
}
