//! Paths, and running cargo and other commands.

use std::env;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

/// A path in `benchmarks/`.
pub fn workspace(path: &str) -> PathBuf {
    let driver = env::var_os("CARGO_MANIFEST_DIR").expect("benchmarks/run starts the driver");
    Path::new(&driver).with_file_name(path)
}

/// A path in `benchmarks/target/`.
pub fn target(path: &str) -> PathBuf {
    workspace("target").join(path)
}

/// Cargo, with exactly these compiler flags, whatever the environment or a config file adds.
pub fn command(flags: &[&str], target: &Path) -> Command {
    wrapped(Path::new("cargo"), flags, target)
}

/// As [`command`], through a program that takes cargo's arguments.
pub fn wrapped(program: &Path, flags: &[&str], target: &Path) -> Command {
    let mut cargo = Command::new(program);
    cargo.current_dir(workspace("."));
    cargo.env("CARGO_ENCODED_RUSTFLAGS", flags.join("\x1f")).env("CARGO_TARGET_DIR", target);
    cargo
}

/// Runs a command to its end, and returns what it printed. Its progress and errors pass through.
pub fn run(command: &mut Command) -> Result<String> {
    let program = command.get_program().display().to_string();
    let output = command.stderr(Stdio::inherit()).output();
    let output = output.with_context(|| format!("cannot start {program}"))?;
    ensure!(output.status.success(), "{program} failed: {}", output.status);
    Ok(String::from_utf8(output.stdout)?.trim().into())
}

/// The version of a dependency in the lock file.
pub fn version(package: &str) -> Result<String> {
    let id = run(command(&[], &target(".")).args(["pkgid", package]))?;
    Ok(id.rsplit('@').next().unwrap_or_default().into())
}
