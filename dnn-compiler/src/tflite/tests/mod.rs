//! The fixtures come from tests/fixtures/tflite/generate.py. Each output of a model is one case.

mod damage;
mod operators;

use std::fs;
use std::path::PathBuf;

use crate::declaration::{Located, Options, OutputChoice};
use crate::error::Site;
use crate::import::{Import, Source};

fn fixture(name: &str) -> Vec<u8> {
    let folder = PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("../tests/fixtures/tflite");
    fs::read(folder.join(name)).unwrap()
}

fn located<T>(value: T) -> Located<T> {
    Located { value, site: Site::default() }
}

fn only(output: &str) -> Options {
    let outputs = vec![located(OutputChoice::Name(output.into()))];
    Options { outputs: Some(located(outputs)), ..Options::default() }
}

/// The model, or else all the errors' messages.
fn lower(bytes: &[u8], options: &Options) -> Result<Import, String> {
    let source = Source { path: &"m.tflite".into(), site: Site::default(), bytes, options };
    super::import(&source)
        .inspect(|import| import.network.verify().unwrap())
        .map_err(|error| error.to_string())
}
