//! Reads a file into the fields of a network that was declared `like` an example.

use std::borrow::Cow;
use std::path::Path;

use super::architecture::Architecture;
use super::outline::Home;
use crate::chain::Lowered;
use crate::compile::formats::{self, Imported};
use crate::compile::rounding_of;
use crate::declaration::{Chain, File};
use crate::error::Error;
use crate::files::{self, FilePath, Files};
use crate::graph::Parameters;
use crate::model::Stream;
use crate::pack::{self, PackedLayer};
use crate::storage;
use crate::tensors::Format;

/// What messages call the file, whose path they start with.
const SUBJECT: &str = "the file";

/// What the macro writes into the program.
pub struct Example {
    /// Absent if the example brought its own architecture.
    pub chain: Option<Chain>,
    /// Its path is only the example's name.
    pub file: File,
    pub architecture: Architecture,
}

#[derive(Clone, Copy)]
pub enum Source<'a> {
    File(&'a Path),
    Bytes(&'a [u8]),
}

/// A file that has the example's architecture.
struct Match {
    lowered: Lowered,
    /// For each operation that names numbers.
    homes: Vec<Home>,
}

impl Example {
    /// Fills `fields`, of which a layer has its biases and its weights, and a vector only the first.
    /// The error is a cause.
    pub fn load(mut self, source: Source, fields: &mut [[&mut [u8]; 2]]) -> Result<Stream, String> {
        let (bytes, mut files) = self.open(source)?;
        let found = self.compare(&bytes, &mut files);
        #[cfg(feature = "json")]
        let found = found.or_else(|cause| self.other_submodel(&bytes, &mut files).ok_or(cause));
        let Match { lowered, homes } = found?;

        let mut is_filled = vec![false; fields.len()];
        for (home, &position) in homes.iter().zip(&self.architecture.homes) {
            let packed = packed(home, &lowered.network.parameters);
            let is_tied = std::mem::replace(&mut is_filled[position], true);
            for (field, packed) in fields[position].iter_mut().zip(packed) {
                // Architectures are compared by their checksums, which can be forged.
                if field.len() != packed.len() {
                    return Err("it has layers of other sizes than the example".into());
                }
                if is_tied && **field != packed {
                    return Err(
                        "it has different numbers for two layers that share theirs in the example"
                            .into(),
                    );
                }
                field.copy_from_slice(&packed);
            }
        }
        Ok(lowered.stream.unwrap_or_default())
    }

    /// The file's content, and where its side files are. Bytes are taken to have the example's name.
    fn open<'a>(&mut self, source: Source<'a>) -> Result<(Cow<'a, [u8]>, Files), String> {
        let path = &mut self.file.path.value;
        match source {
            Source::File(location) => {
                let name = location.file_name().unwrap_or_default().to_string_lossy();
                *path = FilePath::called(SUBJECT, &name);
                let bytes = files::read_at(location, path).map_err(|refusal| refusal.cause)?;
                Ok((bytes.into(), Files::unwatched(Some(location.with_file_name(".")))))
            }
            Source::Bytes(bytes) => {
                *path = FilePath::called(SUBJECT, path.expanded());
                files::screen(bytes).map_err(|refusal| refusal.about(SUBJECT).cause)?;
                Ok((bytes.into(), Files::unwatched(None)))
            }
        }
    }

    fn compare(&self, bytes: &[u8], files: &mut Files) -> Result<Match, String> {
        let cause = |error: Error| error.first().1.cause.clone();
        let format = Format::of(self.file.path.value.expanded(), bytes);
        let imported =
            formats::import(self.chain.as_ref(), &self.file, (format, bytes.into()), files);
        let Imported { lowered, summary, doubt, .. } = imported.map_err(cause)?.1.map_err(cause)?;
        let (network, _) = storage::prepare(lowered.network, rounding_of(&self.file))
            .map_err(|refusal| refusal.cause)?;
        let lowered = Lowered { network, ..lowered };

        let (architecture, distinct) = Architecture::of(&lowered, summary.as_ref(), format);
        // `check` has confirmed the example's reading, and no other.
        if let Some(doubt) = doubt.filter(|_| architecture.binding != self.architecture.binding) {
            return Err(cause(doubt));
        }
        if let Some(difference) = architecture.difference(&self.architecture) {
            return Err(difference);
        }
        Ok(Match { lowered, homes: architecture.homes.iter().map(|&at| distinct[at]).collect() })
    }

    /// The last model of a container that matches, other than its default.
    #[cfg(feature = "json")]
    fn other_submodel(&mut self, bytes: &[u8], files: &mut Files) -> Option<Match> {
        let is_json = Format::of(self.file.path.value.expanded(), bytes) == Format::Json;
        let others = is_json.then(|| crate::audio::submodels(bytes))??.checked_sub(1)?;
        (0..others.min(crate::limits::SUBMODELS)).rev().find_map(|value| {
            let site = self.file.path.site;
            self.file.options.submodel = Some(crate::declaration::Located { value, site });
            self.compare(bytes, files).ok()
        })
    }
}

fn packed(home: &Home, parameters: &Parameters) -> [Vec<u8>; 2] {
    let packed = match home {
        Home::Layer(layer) => {
            pack::layer(layer, parameters).map(|PackedLayer { bias, weights }| [bias, weights])
        }
        Home::Vector(id, _) => {
            parameters.visible(*id).map(|numbers| [pack::bytes(numbers), Vec::new()])
        }
    };
    packed.expect("a file gives all its numbers")
}
