//! An 8-bit TFLite file that `litert/models.py` wrote, and TensorFlow Lite Micro's outputs for it.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

/// What the specs of such models start with.
pub const PREFIX: &str = "int8 ";
/// Each file has so many.
const EXAMPLES: usize = 8;

/// Some examples, as the real numbers that their integers stand for.
pub struct Quantized {
    /// Each example's.
    pub inputs: Vec<Vec<f32>>,
    /// Each example's.
    pub outputs: Vec<Vec<f32>>,
}

/// The path of a spec's files, without an extension.
pub fn stem(spec: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name("target/int8").join(spec)
}

impl Quantized {
    pub(crate) fn read(spec: &str) -> Result<Self> {
        let text = fs::read_to_string(stem(spec).with_extension("txt"))
            .with_context(|| format!("`{spec}` has not been written"))?;
        let (inputs, outputs) = text.trim().split_once('\n').context("a line is missing")?;
        Ok(Self { inputs: examples(inputs)?, outputs: examples(outputs)? })
    }
}

/// A line has a name, a scale, a zero point and the integers.
fn examples(line: &str) -> Result<Vec<Vec<f32>>> {
    let numbers = line.split(' ').skip(1).map(str::parse).collect::<Result<Vec<f32>, _>>()?;
    let ([scale, zero_point], integers) = numbers.split_first_chunk().context("a line is short")?;
    let reals = |example: &[f32]| example.iter().map(|x| (x - zero_point) * scale).collect();
    Ok(integers.chunks(integers.len() / EXAMPLES).map(reals).collect())
}
