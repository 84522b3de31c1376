//! Turns one parsed definition into a checked model.

pub mod formats;
#[cfg(feature = "import")]
pub mod whole;

use self::formats::{Imported, options_apply};
use crate::chain::{self, Lowered};
use crate::declaration::{Chain, Definition, File, Located, Mode};
use crate::derivative::Derivatives;
use crate::error::{Error, Refusal, both};
use crate::files::Files;
use crate::graph::{Storage, Value};
use crate::integer_ends::IntegerEnds;
use crate::load::Architecture;
use crate::model::{Model, Origin, Weights};
use crate::optimize::optimize;
use crate::schedule::{Unit, distinct_kernels, schedule, schedule_step};
use crate::storage::{self, Precision, Rounding};
use crate::tensors::Format;
use crate::text::printable;
use crate::trace::Trace;
use crate::{check, limits};

const DEFAULT_TOLERANCE: f64 = 1e-4;

pub fn compile(definition: &Definition) -> Result<Model, Error> {
    match definition {
        Definition::Values(chain) => {
            let lowered = chain::lower(chain, None, Mode::Embed)?;
            let site = chain.input.site;
            let prepared =
                storage::prepare(optimize(lowered.network, Storage::F32), Rounding::default());
            let (network, layer_results) = prepared.map_err(|refusal| refusal.at(site))?;
            Ok(scheduled(Lowered { network, ..lowered }, &layer_results))
        }
        Definition::File(chain, file) => from_file(chain.as_ref(), file),
    }
}

fn from_file(chain: Option<&Chain>, file: &File) -> Result<Model, Error> {
    let File { path, options } = file;
    let mut files = Files::beside_manifest();
    let bytes = files.read(&path.value).map_err(|refusal| refusal.at(path.site))?;
    let format = Format::of(path.value.expanded(), &bytes);
    let (content, imported) = formats::import(chain, file, (format, bytes.into()), &mut files)?;
    let (Imported { lowered, summary, largest, doubt, state_hint }, ()) =
        both(imported, options_apply(file, content))?;
    let sources = files.sources().to_vec();

    let rounding = rounding_of(file);
    let site = options.storage.as_ref().map_or(path.site, |s| s.site);
    if lowered.network.graph.is_quantized() && rounding != Rounding::default() {
        let (option, site) = match &options.precision {
            Some(Located { value: Precision::Int16, site }) => ("precision", *site),
            _ => ("storage", site),
        };
        let cause = format!(
            "`{option}` does not apply: {} is quantized already",
            printable(path.value.shown())
        );
        return Err(Refusal::new(cause, format!("remove `{option}`")).at(site));
    }
    let unrounded = (rounding != Rounding::default() && options.check.is_some())
        .then(|| lowered.network.clone());
    let (network, layer_results) =
        storage::prepare(lowered.network, rounding).map_err(|refusal| refusal.at(site))?;
    let lowered = Lowered { network, ..lowered };
    let example = (options.mode == Mode::Example)
        .then(|| Architecture::of(&lowered, summary.as_ref(), format));
    let model = scheduled(lowered, &layer_results);
    if let Some(shape) = largest {
        within_limits(&model, &printable(path.value.shown()), &shape)
            .map_err(|refusal| refusal.at(path.site))?;
    }
    if let Some(Located { value: samples, .. }) = &options.check {
        let tolerance = options.tolerance.as_ref().map_or(DEFAULT_TOLERANCE, |given| given.value);
        let suspects = check::Suspects {
            unrounded: unrounded.as_ref().map(|network| (network, rounding)),
            doubt: doubt.as_ref(),
        };
        check::samples(&mut files, &samples.value, &model, suspects, tolerance)
            .map_err(|refusal| refusal.at(samples.site))?;
    }
    let samples = options.check.as_ref().map(|check| check.value.value.clone());
    let origin = Origin { sources, samples };
    let weights = match example {
        Some((architecture, homes)) => Weights::Loaded { example: origin, architecture, homes },
        None => Weights::Embedded(origin),
    };
    let integer_ends = summary.as_ref().and_then(|summary| IntegerEnds::of(&model, summary));
    Ok(Model { weights, integer_ends, summary, state_hint, ..model })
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
    let Lowered { mut network, fields, table, constants, stream } = lowered;
    let unit = if constants.stand_ins.is_empty() { Unit::Cell } else { Unit::Widest };
    let (forward, trace) = match stream {
        Some(_) => (schedule_step(&network, unit), None),
        None => (
            schedule(&network, &network.graph.outputs, unit),
            Trace::of(&network, layer_results, unit),
        ),
    };
    let derivatives = stream.is_none().then(|| Derivatives::of(&mut network, unit));
    Model {
        derivatives,
        network,
        forward,
        trace,
        weights: Weights::Values,
        summary: None,
        integer_ends: None,
        state_hint: None,
        fields,
        table,
        constants,
        stream,
    }
}

pub fn storage_of(file: &File) -> Storage {
    file.options.storage.as_ref().map(|given| given.value).unwrap_or_default()
}

pub fn rounding_of(file: &File) -> Rounding {
    let precision = file.options.precision.as_ref().map(|given| given.value).unwrap_or_default();
    Rounding { storage: storage_of(file), precision }
}
