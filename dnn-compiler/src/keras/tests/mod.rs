//! The fixtures come from tests/fixtures/keras/generate.py.

mod damage;
mod files;
mod models;
mod settings;

use std::fs;
use std::path::PathBuf;

use super::{Saved, SavedModel, import};
use crate::declaration::Options;
use crate::error::Site;
use crate::import::{Import, Source};

fn folder() -> PathBuf {
    PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("../tests/fixtures/keras")
}

fn fixture(name: &str) -> Vec<u8> {
    fs::read(folder().join(name)).unwrap()
}

fn open(bytes: &[u8]) -> Result<SavedModel, String> {
    match Saved::open(bytes).map_err(|refusal| refusal.to_string())? {
        Saved::Model(model) => Ok(model),
        Saved::Weights(_) => Err("it holds only weights\nhelp: bind them".to_owned()),
    }
}

fn lower(model: SavedModel, options: &Options) -> Result<Import, String> {
    let source = Source { path: &"m.keras".into(), site: Site::default(), bytes: &[], options };
    let import = import(&source, model).map_err(|error| error.to_string());
    import.inspect(|import| import.network.verify().unwrap())
}

#[track_caller]
fn assert_refused<T>(result: Result<T, String>, words: &str) {
    let error = result.err().unwrap_or_else(|| panic!("accepted, instead of: {words}"));
    assert!(error.contains(words) && error.contains("\nhelp: "), "{error}\ninstead of: {words}");
}
