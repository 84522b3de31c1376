//! Reads the files that a declaration names, and remembers them so that cargo can watch them.

use std::path::PathBuf;
use std::{env, fs, io};

use crate::error::Refusal;
use crate::limits;
use crate::text::printable;

pub struct Files {
    root: PathBuf,
    read: Vec<String>,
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
    pub fn locate(&self, path: &str) -> PathBuf {
        self.root.join(path)
    }

    /// The paths that were read, as the user wrote them.
    pub fn paths(&self) -> &[String] {
        &self.read
    }

    pub fn read(&mut self, path: &str) -> Result<Vec<u8>, Refusal> {
        if path.is_empty() {
            return Err(Refusal::new("the path is empty", "name a file that your trainer saved"));
        }
        let location = self.locate(path);
        let shown = printable(path);
        let refuse = |cause: &str, help: &str| Err(Refusal::new(format!("{shown} {cause}"), help));
        let unreadable = |error: io::Error| match error.kind() {
            io::ErrorKind::NotFound => Refusal::new(
                format!("{shown} does not exist"),
                "write the path relative to the folder that holds this crate's Cargo.toml",
            ),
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
            return refuse(&cause, "save the network's weights alone");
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
        if !self.read.iter().any(|earlier| earlier == path) {
            self.read.push(path.to_owned());
        }
        Ok(bytes)
    }
}
