//! Reads the files that a declaration names, and remembers them so that cargo can watch them.

mod cksum;
mod path;
#[cfg(test)]
mod tests;
mod web_page;

use std::path::PathBuf;
use std::{env, fs, io};

pub use self::path::FilePath;
pub(crate) use self::web_page::text_of;
use crate::error::Refusal;
use crate::limits;
use crate::text::{printable, quoted};

/// What to do about a file that is past a limit.
pub const SAVE_LESS: &str =
    "save only what inference needs: the weights, and whatever scales the inputs or outputs";

pub struct Files {
    root: PathBuf,
    read: Vec<SourceFile>,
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
        Self { root, read: Vec::new() }
    }

    /// Where `path` is on this machine. Messages show `path` itself, never this.
    pub fn locate(&self, path: &FilePath) -> PathBuf {
        path.under(&self.root)
    }

    pub fn sources(&self) -> &[SourceFile] {
        &self.read
    }

    pub fn read(&mut self, path: &FilePath) -> Result<Vec<u8>, Refusal> {
        if path.expanded().is_empty() {
            return Err(Refusal::new("the path is empty", "name a file that your trainer saved"));
        }
        let location = self.locate(path);
        let shown = printable(path.shown());
        let refuse = |cause: &str, help: &str| Err(Refusal::new(format!("{shown} {cause}"), help));
        let unreadable = |error: io::Error| match error.kind() {
            io::ErrorKind::NotFound => {
                Refusal::new(format!("{shown} does not exist"), where_to_look(path))
            }
            _ => Refusal::new(
                format!("cannot read {shown}: {error}"),
                "check the path and the file's permissions",
            ),
        };

        let metadata = fs::metadata(&location).map_err(unreadable)?;
        if metadata.is_dir() {
            return refuse("is a folder", "name the model's file inside it");
        }
        if !metadata.is_file() {
            return refuse("is not a regular file", "name a file that your trainer saved");
        }
        if metadata.len() > limits::FILE_BYTES {
            let cause = format!("is larger than the limit of {} MiB", limits::FILE_BYTES >> 20);
            return refuse(&cause, SAVE_LESS);
        }
        let bytes = fs::read(&location).map_err(unreadable)?;
        if bytes.is_empty() {
            return refuse("is empty", "save or copy the file again");
        }
        if bytes.starts_with(b"version https://git-lfs") {
            return refuse(
                "is a Git LFS pointer, not the file it stands for",
                "run `git lfs pull`",
            );
        }
        if web_page::is_web_page(&bytes) {
            return refuse(
                "is a web page, not a model",
                "download the file itself, by its \"raw\" or \"download\" link; the page may say \
                 what went wrong",
            );
        }
        if !self.read.iter().any(|earlier| earlier.path == *path) {
            self.read.push(SourceFile {
                path: path.clone(),
                cksum: cksum::cksum(&bytes),
                length: bytes.len(),
            });
        }
        Ok(bytes)
    }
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
