//! LiteRT and TensorFlow Lite Micro, which come as Python packages.

use std::process::Command;

use anyhow::Result;
use common::quantized::{PREFIX, stem};

use crate::cargo;

pub const VERSION: &str = "2.4.1";
/// Its only releases are nightly ones.
const MICRO: &str = "tflite-micro>=0.dev0";
/// A model whose time is all Python's.
const IDLE: &str = "int8 dense inputs=1 hidden=1 outputs=1";

/// Writes the files of those `specs` that are 8-bit models.
pub fn write_models<'a>(specs: impl Iterator<Item = &'a str>) -> Result<()> {
    let mut specs = Vec::from_iter(specs.filter(|spec| spec.starts_with(PREFIX)));
    if specs.is_empty() {
        return Ok(());
    }
    if !cargo::target("litert").exists() {
        eprintln!("Fetching LiteRT {VERSION} and TensorFlow Lite Micro");
        let mut pip = Command::new("python3");
        pip.args(["-m", "pip", "install", "--quiet", "--target"]).arg(cargo::target("litert"));
        cargo::run(pip.arg(format!("ai-edge-litert=={VERSION}")).args([MICRO, "bitarray"]))?;
    }
    specs.push(IDLE);
    let mut script = python("litert/models.py");
    for spec in specs.into_iter().filter(|spec| !stem(spec).with_extension("txt").exists()) {
        script.arg(stem(spec)).arg(&spec[PREFIX.len()..]);
    }
    cargo::run(&mut script).map(drop)
}

pub fn worker() -> Command {
    let mut worker = python("litert/worker.py");
    worker.arg(stem(IDLE));
    worker
}

fn python(script: &str) -> Command {
    let mut path = cargo::target("litert:").into_os_string();
    path.push(cargo::workspace("../tests/fixtures/quantized"));
    let mut python = Command::new("python3");
    python.env("PYTHONPATH", path).arg("-B").arg(cargo::workspace(script));
    python
}
