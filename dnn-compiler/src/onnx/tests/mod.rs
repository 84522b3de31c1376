//! The fixtures come from tests/fixtures/onnx/generate.py. Each output of a model is one case.

mod bounds;
mod damage;
mod files;
mod loops;
mod operators;
mod quantized;
mod refusals;
mod streams;
mod tables;

use std::fs;
use std::path::PathBuf;

use prost::Message;

use super::{import, proto};
use crate::declaration::{Located, Options, OutputChoice};
use crate::error::Site;
use crate::files::Files;
use crate::import::{Import, Source};

fn folder() -> PathBuf {
    PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("../tests/fixtures/onnx")
}

fn fixture(name: &str) -> Vec<u8> {
    fs::read(folder().join(name)).unwrap()
}

/// The named outputs of a model, or all if none is named; or else the errors' messages.
fn lower(bytes: &[u8], outputs: &[&str]) -> Result<Import, Vec<String>> {
    lower_in(&mut Files::under(folder()), "m.onnx", bytes, outputs)
}

fn lower_in(
    files: &mut Files,
    path: &str,
    bytes: &[u8],
    outputs: &[&str],
) -> Result<Import, Vec<String>> {
    let site = Site::default();
    let output = |&name: &&str| Located { value: OutputChoice::Name(name.into()), site };
    let outputs: Vec<_> = outputs.iter().map(output).collect();
    let outputs = (!outputs.is_empty()).then_some(Located { value: outputs, site });
    lower_with(files, path, bytes, &Options { outputs, ..Options::default() })
}

fn lower_with(
    files: &mut Files,
    path: &str,
    bytes: &[u8],
    options: &Options,
) -> Result<Import, Vec<String>> {
    import(&Source { path: &path.into(), site: Site::default(), bytes, options }, files)
        .inspect(|import| import.network.verify().unwrap())
        .map_err(|error| error.refusals().iter().map(|(_, refusal)| refusal.to_string()).collect())
}

/// Asserts that there is one error, which has these `words` and a help line.
#[track_caller]
fn assert_refused(result: Result<Import, Vec<String>>, words: &str) {
    let errors = result.err().unwrap_or_else(|| panic!("compiled, instead of: {words}"));
    let [error] = &errors[..] else { panic!("several errors: {errors:#?}") };
    assert!(error.contains(words) && error.contains("\nhelp: "), "{error}\ninstead of: {words}");
}

/// A fixture after `edit` has had its model and its graph.
fn edited(name: &str, edit: impl FnOnce(&mut proto::Model, &mut proto::Graph)) -> Vec<u8> {
    let mut model = proto::Model::decode(&fixture(name)[..]).unwrap();
    let mut graph = model.graph.take().unwrap();
    edit(&mut model, &mut graph);
    proto::Model { graph: Some(graph), ..model }.encode_to_vec()
}

/// Declares the sizes of an input, where 0 is symbolic.
fn declare(input: &mut proto::ValueInfo, sizes: &[i64]) {
    let dims = sizes.iter().map(|&size| proto::Dimension { size, symbol: Vec::new() }).collect();
    input.kind.as_mut().unwrap().tensor.as_mut().unwrap().shape = Some(proto::Shape { dims });
}
