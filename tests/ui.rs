//! Each mistake under tests/ui gives the error beside it, and each program in ui/pass runs.
//!
//! These are the errors that need rustc: its own, and a few of each kind of span. The macro's
//! messages are in tests/messages.
//!
//! One folder alone: `cargo test --test ui -- ui trybuild=ui/syntax/`. To accept new messages, set
//! `TRYBUILD=overwrite` and review the difference.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{fs, io};

#[test]
fn ui() -> io::Result<()> {
    // The tests name their files relative to the manifest of the crate that trybuild makes.
    let fixtures = scratch_crate()?.join("fixtures");
    if fixtures.exists() {
        fs::remove_dir_all(&fixtures)?;
    }
    copy_folder(Path::new("tests/fixtures"), &fixtures)?;

    let cases = trybuild::TestCases::new();
    for topic in fs::read_dir("tests/ui")? {
        let topic = topic?.path();
        if topic.ends_with("pass") {
            // Without a program that must run, trybuild checks types and evaluates no generic constant.
            cases.pass(topic.join("*.rs"));
        } else {
            cases.compile_fail(topic.join("*.rs"));
        }
    }
    Ok(())
}

/// Asks cargo for the target folder, as trybuild does.
fn scratch_crate() -> io::Result<PathBuf> {
    let arguments = ["metadata", "--no-deps", "--format-version=1"];
    let output = Command::new(env!("CARGO")).args(arguments).output()?;
    let metadata: serde_json::Value = serde_json::from_slice(&output.stdout)?;
    let target = metadata["target_directory"].as_str().expect("cargo names its target folder");
    Ok(Path::new(target).join("tests/trybuild").join(env!("CARGO_PKG_NAME")))
}

fn copy_folder(source: &Path, target: &Path) -> io::Result<()> {
    fs::create_dir_all(target)?;
    for entry in fs::read_dir(source)? {
        let entry = entry?;
        let copy = target.join(entry.file_name());
        if entry.file_type()?.is_dir() {
            copy_folder(&entry.path(), &copy)?;
        } else {
            fs::copy(entry.path(), copy)?;
        }
    }
    Ok(())
}
