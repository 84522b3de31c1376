//! Reads the files that a declaration names, and remembers them so that cargo can watch them.

mod cksum;
mod path;
#[cfg(test)]
mod tests;
mod web_page;

use std::path::{Path, PathBuf};
use std::{env, fs, io};

pub(crate) use self::cksum::cksum;
pub use self::path::FilePath;
pub(crate) use self::web_page::text_of;
use crate::error::Refusal;
use crate::limits;
use crate::text::{printable, quoted};

/// What to do about a file that is past a limit.
pub const SAVE_LESS: &str =
    "save only what inference needs: the weights, and whatever scales the inputs or outputs";

pub struct Files {
    /// Absent for bytes that are in no folder.
    root: Option<PathBuf>,
    /// Absent if nothing watches the files, and so needs their checksums.
    sources: Option<Vec<SourceFile>>,
}

/// A file that was read.
#[derive(Clone)]
pub struct SourceFile {
    pub path: FilePath,
    pub cksum: u32,
    pub length: usize,
}

impl Files {
    /// Paths will be relative to the manifest of the crate being compiled.
    pub fn beside_manifest() -> Self {
        Self::under(env::var_os("CARGO_MANIFEST_DIR").unwrap_or_default().into())
    }

    pub fn under(root: PathBuf) -> Self {
        Self { root: Some(root), sources: Some(Vec::new()) }
    }

    /// For a program that is running.
    pub fn unwatched(root: Option<PathBuf>) -> Self {
        Self { root, sources: None }
    }

    /// Where `path` is on this machine. Messages show `path` itself, never this.
    pub fn locate(&self, path: &FilePath) -> Result<PathBuf, Refusal> {
        let Some(root) = &self.root else {
            let cause = format!("it needs its side file {}", printable(path.shown()));
            return Err(Refusal::new(cause, "load it with `from_file`"));
        };
        Ok(root.join(path.expanded()))
    }

    pub fn sources(&self) -> &[SourceFile] {
        self.sources.as_deref().unwrap_or_default()
    }

    pub fn read(&mut self, path: &FilePath) -> Result<Vec<u8>, Refusal> {
        if path.expanded().is_empty() {
            return Err(Refusal::new("the path is empty", "name a file that your trainer saved"));
        }
        let bytes = read_at(&self.locate(path)?, path)?;
        if let Some(sources) = &mut self.sources
            && !sources.iter().any(|earlier| earlier.path == *path)
        {
            let (cksum, length) = (cksum(&bytes), bytes.len());
            sources.push(SourceFile { path: path.clone(), cksum, length });
        }
        Ok(bytes)
    }
}

/// The content at `location`, which messages call `path`.
pub(crate) fn read_at(location: &Path, path: &FilePath) -> Result<Vec<u8>, Refusal> {
    let refuse = |cause: &str, help: &str| Err(Refusal::new(cause, help).about(path.shown()));
    let unreadable = |error: io::Error| match error.kind() {
        io::ErrorKind::NotFound => {
            Refusal::new("does not exist", where_to_look(path)).about(path.shown())
        }
        _ => Refusal::new(
            format!("cannot read {}: {error}", printable(path.shown())),
            "check the path and the file's permissions",
        ),
    };

    let metadata = fs::metadata(location).map_err(unreadable)?;
    if metadata.is_dir() {
        return refuse("is a folder", "name the model's file inside it");
    }
    if !metadata.is_file() {
        return refuse("is not a regular file", "name a file that your trainer saved");
    }
    within_limit(metadata.len()).map_err(|refusal| refusal.about(path.shown()))?;
    let bytes = fs::read(location).map_err(unreadable)?;
    screen(&bytes).map_err(|refusal| refusal.about(path.shown()))?;
    Ok(bytes)
}

/// Refuses what cannot be a model of any format.
pub(crate) fn screen(bytes: &[u8]) -> Result<(), Refusal> {
    within_limit(bytes.len() as u64)?;
    let (cause, help) = if bytes.is_empty() {
        ("is empty", "save or copy the file again")
    } else if bytes.starts_with(b"version https://git-lfs") {
        ("is a Git LFS pointer, not the file it stands for", "run `git lfs pull`")
    } else if web_page::is_web_page(bytes) {
        (
            "is a web page, not a model",
            "download the file itself, by its \"raw\" or \"download\" link; the page may say what \
             went wrong",
        )
    } else {
        return Ok(());
    };
    Err(Refusal::new(cause, help))
}

fn within_limit(bytes: u64) -> Result<(), Refusal> {
    let cause = format!("is larger than the limit of {} MiB", limits::FILE_BYTES >> 20);
    if bytes > limits::FILE_BYTES { Err(Refusal::new(cause, SAVE_LESS)) } else { Ok(()) }
}

fn where_to_look(path: &FilePath) -> String {
    match path.variables().first().map(String::as_str) {
        None => "write the path relative to the folder that holds this crate's Cargo.toml".into(),
        Some("OUT_DIR") => "write the file in build.rs, and put a `/` after `OUT_DIR`".into(),
        Some(variable) => format!(
            "check the value of {}; a relative path starts at this crate's Cargo.toml",
            quoted(variable)
        ),
    }
}
