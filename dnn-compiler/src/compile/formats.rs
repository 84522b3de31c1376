//! Hands a file to the front end of its format.

use std::borrow::Cow;

use super::storage_of;
#[cfg(feature = "import")]
use super::whole::from_graph;
use crate::bind::{self, Bound};
use crate::chain::{self, Lowered};
use crate::declaration::{Chain, File, Options};
use crate::error::{Error, Errors, Refusal};
use crate::files::Files;
use crate::optimize::optimize;
use crate::table::Summary;
use crate::tensors::{self, Format, TensorFile};
use crate::text::printable;

/// What a front end made of a declaration.
pub struct Imported {
    /// Its network is optimized.
    pub lowered: Lowered,
    pub summary: Option<Summary>,
    /// The shape of a model's largest tensor. No chain can pass the limits of a schedule.
    pub largest: Option<Vec<usize>>,
    /// What only `check` can confirm.
    pub doubt: Option<Error>,
    pub state_hint: Option<String>,
}

/// What a file holds, which decides the options that apply.
#[derive(Clone, Copy, PartialEq)]
pub enum Content {
    Tensors,
    /// A graph with named inputs and outputs.
    Graph,
    Nam,
    Rtneural,
}

/// The outer error is that of a file whose content cannot be told.
pub fn import(
    chain: Option<&Chain>,
    file: &File,
    (format, bytes): (Format, Cow<[u8]>),
    #[cfg_attr(not(feature = "onnx"), expect(unused_variables))] files: &mut Files,
) -> Result<(Content, Result<Imported, Error>), Error> {
    let path = &file.path;
    match format {
        #[cfg(feature = "onnx")]
        Format::Onnx => {
            Ok(from_graph(chain, file, &bytes, |source| crate::onnx::import(source, files)))
        }
        #[cfg(feature = "tflite")]
        Format::Tflite => Ok(from_graph(chain, file, &bytes, crate::tflite::import)),
        #[cfg(feature = "json")]
        Format::Json => from_json(chain, file, &bytes),
        #[cfg(feature = "keras")]
        Format::Keras => {
            use crate::keras::{self, Saved};
            let in_file = |refusal: Refusal| refusal.about(path.value.shown()).at(path.site);
            Ok(match Saved::open(&bytes).map_err(in_file)? {
                Saved::Model(model) => {
                    from_graph(chain, file, &bytes, |it| keras::import(it, model))
                }
                Saved::Weights(tensors) => (Content::Tensors, from_tensors(chain, file, tensors)),
            })
        }
        // It also refuses a format whose feature is off.
        _ => {
            let tensors = tensors::read(path.value.shown(), &bytes);
            // The bytes are freed before the tensors are copied.
            drop(bytes);
            let tensors = tensors.map_err(|refusal| refusal.at(path.site))?;
            Ok((Content::Tensors, from_tensors(chain, file, tensors)))
        }
    }
}

fn from_tensors(chain: Option<&Chain>, file: &File, stored: TensorFile) -> Result<Imported, Error> {
    let chain = chain.ok_or_else(|| bind::chain_needed(file, &stored.tensors, stored.writer))?;
    let Bound { binding, assertions: widths, doubt } = bind::bind(chain, file, &stored)?;
    let mut lowered = chain::lower(chain, Some(binding), file.options.mode)?;
    lowered.constants.assertions.extend(widths);
    lowered.network = optimize(lowered.network, storage_of(file));
    Ok(Imported { lowered, summary: None, largest: None, doubt, state_hint: None })
}

#[cfg(feature = "json")]
fn from_json(
    chain: Option<&Chain>,
    file: &File,
    bytes: &[u8],
) -> Result<(Content, Result<Imported, Error>), Error> {
    use crate::audio::{self, Format};
    use crate::error::both;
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
        Imported { lowered, summary: None, largest: Some(largest), doubt: None, state_hint: None }
    });
    Ok((if format == Format::Nam { Content::Nam } else { Content::Rtneural }, imported))
}

/// An option that did nothing would leave the user believing that it did.
pub fn options_apply(file: &File, content: Content) -> Result<(), Error> {
    let Options {
        layers, ignore, layout, outputs, state, time, shapes, constants, submodel, ..
    } = &file.options;
    let options = [
        ("layers", layers.as_ref().map(|option| option.site), Content::Tensors),
        ("ignore", ignore.as_ref().map(|option| option.site), Content::Tensors),
        ("layout", layout.as_ref().map(|option| option.site), Content::Tensors),
        ("outputs", outputs.as_ref().map(|option| option.site), Content::Graph),
        ("state", state.as_ref().map(|option| option.site), Content::Graph),
        ("time", time.as_ref().map(|option| option.site), Content::Graph),
        ("shapes", shapes.as_ref().map(|option| option.site), Content::Graph),
        ("constants", constants.as_ref().map(|option| option.site), Content::Graph),
        ("submodel", submodel.as_ref().map(|option| option.site), Content::Nam),
    ];
    let mut errors = Errors::default();
    for (name, site, needed) in options {
        if let Some(site) = site.filter(|_| needed != content) {
            let kind = match (needed, content) {
                (Content::Graph, _) => "not an ONNX, Keras or TFLite model",
                (Content::Nam, _) => "not a NAM capture",
                _ => "a whole model, which says how each weight is used",
            };
            let path = printable(file.path.value.shown());
            let cause = format!("`{name}` does not apply: {path} is {kind}");
            errors.push(Refusal::new(cause, format!("remove `{name}`")).at(site));
        }
    }
    errors.finish()
}
