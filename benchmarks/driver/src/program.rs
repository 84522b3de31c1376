//! The worker programs: how each is built, started and spoken to.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{BufRead, BufReader, Write};
use std::path::PathBuf;
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};
use std::slice;

use anyhow::{Context, Result, ensure};
use common::worker;

use crate::networks::Shape;
use crate::table::{Column, Table};
use crate::{cargo, litert, networks};

pub const ONNX_RUNTIME: &str = "1.32.0";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Isa {
    Native,
    Avx2,
}

impl Isa {
    /// The builds of a peer that compete. AVX-512 is not always its best, even where it is allowed.
    pub fn peer_builds(self) -> impl Iterator<Item = Self> {
        [self].into_iter().chain((self == Self::Native && Self::has_avx512()).then_some(Self::Avx2))
    }

    fn has_avx512() -> bool {
        #[cfg(target_arch = "x86_64")]
        return is_x86_feature_detected!("avx512f");
        #[cfg(not(target_arch = "x86_64"))]
        false
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Program {
    Ours(Isa),
    /// A second process of `Ours`, free to use every core.
    Unpinned(Isa),
    /// `Ours` under another profile than release.
    Under(Profile),
    Libraries(Isa, Shapes),
    Engines,
    Nam(Isa),
    LiteRt,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Profile {
    /// Cargo's default for debug builds.
    Unoptimized,
    /// With its dependencies optimized.
    Game,
    /// Release with `opt-level = "s"`.
    Small,
    /// The same with `"z"`.
    Smallest,
}

/// The libraries are slow to compile, so a new seed or filter must leave the fixed shapes alone.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Shapes {
    Fixed,
    Fresh,
}

/// How a program is built. Each set of flags has its own directory, so none evicts another.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Recipe {
    package: &'static str,
    profile: &'static str,
    directory: &'static str,
    flags: &'static [&'static str],
}

impl Program {
    /// `None` for a script.
    fn recipe(self) -> Option<Recipe> {
        const NATIVE: &[&str] = &["-Ctarget-cpu=native"];
        const AVX2: &[&str] = &["-Ctarget-cpu=native", "-Ctarget-feature=-avx512f"];
        let ours =
            |directory, flags| Recipe { package: "ours", profile: "release", directory, flags };
        let peers =
            |package, directory, flags| Recipe { package, profile: "peers", directory, flags };
        Some(match self {
            Self::Ours(isa) | Self::Unpinned(isa) => match isa {
                Isa::Native => ours("ours", &[]),
                Isa::Avx2 => ours("ours-avx2", &["--cfg=disable_dispatch_avx512"]),
            },
            Self::Under(profile) => {
                let profile = match profile {
                    Profile::Unoptimized => "unoptimized",
                    Profile::Game => "game",
                    Profile::Small => "small",
                    Profile::Smallest => "smallest",
                };
                Recipe { profile, ..ours("ours", &[]) }
            }
            Self::Libraries(isa, shapes) => match (isa, shapes) {
                (Isa::Native, Shapes::Fixed) => peers("libraries", "peers-native", NATIVE),
                (Isa::Native, Shapes::Fresh) => peers("libraries", "fresh-native", NATIVE),
                (Isa::Avx2, Shapes::Fixed) => peers("libraries", "peers-avx2", AVX2),
                (Isa::Avx2, Shapes::Fresh) => peers("libraries", "fresh-avx2", AVX2),
            },
            Self::Engines => peers("engines", "peers-native", NATIVE),
            Self::Nam(Isa::Native) => peers("nam", "nam-native", NATIVE),
            Self::Nam(Isa::Avx2) => peers("nam", "nam-avx2", AVX2),
            Self::LiteRt => return None,
        })
    }

    fn command(self) -> Command {
        let Some(Recipe { package, profile, directory, .. }) = self.recipe() else {
            return litert::worker();
        };
        let mut command = Command::new(cargo::target(directory).join(profile).join(package));
        command.env("ORT_DYLIB_PATH", onnx_runtime()).env("ORT_DISABLE_TELEMETRY", "1");
        command.env("RTEN_NUM_THREADS", "1");
        command.args(matches!(self, Self::Unpinned(_)).then_some(worker::UNPINNED));
        command
    }

    pub fn start(self) -> Result<Worker> {
        let mut child = self.command().stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let requests = child.stdin.take().context("no pipe to the worker")?;
        let replies = BufReader::new(child.stdout.take().context("no pipe from the worker")?);
        Ok(Worker { program: self, child, requests, replies })
    }

    /// Of our worker: its instruction set, and the multiply-adds a nanosecond that it allows.
    pub fn peak(self) -> Result<(String, f64)> {
        let reply = cargo::run(self.command().arg(worker::PEAK))?;
        let (instruction_set, peak) = reply.split_once('\t').context("no peak was printed")?;
        Ok((instruction_set.into(), peak.parse()?))
    }
}

pub struct Worker {
    program: Program,
    child: Child,
    requests: ChildStdin,
    replies: BufReader<ChildStdout>,
}

impl Worker {
    /// Has the column's job on this shape made and checked, and returns its number.
    pub fn prepare(&mut self, shape: &Shape, column: &Column, method: &str) -> Result<String> {
        let (spec, batch) = (column.spec(shape)?, column.batch.to_string());
        let job = self.ask(&["prepare", &spec, method, &batch, &format!("{:?}", column.feed)]);
        job.with_context(|| format!("`{method}` of {:?} on {spec}", self.program))
    }

    pub fn ask(&mut self, fields: &[&str]) -> Result<String> {
        self.requests.write_all((fields.join("\t") + "\n").as_bytes())?;
        let mut reply = String::new();
        ensure!(self.replies.read_line(&mut reply)? > 0, "the worker stopped");
        Ok(reply.trim().into())
    }

    pub fn finish(mut self) -> Result<()> {
        drop(self.requests);
        ensure!(self.child.wait()?.success(), "a worker failed");
        Ok(())
    }
}

/// Builds the programs that the tables use, and orders the networks that they will run.
pub fn build(tables: &[&Table]) -> Result<()> {
    litert::write_models(tables.iter().flat_map(|table| &table.shapes).map(|shape| &*shape.spec))?;
    let fixed = [networks::named(), networks::deployed()].concat();
    let mut builds = BTreeMap::<Recipe, BTreeSet<String>>::new();
    for table in tables {
        for shape in &table.shapes {
            for column in table.columns.iter().map(|column| column.at(shape)) {
                for (program, method) in &column.variants {
                    // The libraries compile every method, and the other peers ignore their orders.
                    let (shapes, method) = match program {
                        Program::Libraries(_, Shapes::Fixed) => (&fixed[..], "all"),
                        Program::Libraries(_, Shapes::Fresh) => (slice::from_ref(shape), "all"),
                        _ => (slice::from_ref(shape), method.as_str()),
                    };
                    let Some(recipe) = program.recipe() else { continue };
                    let orders = builds.entry(recipe).or_default();
                    for shape in shapes {
                        orders.insert(format!("{}\t{method}\n", column.spec(shape)?));
                    }
                }
            }
        }
    }
    if builds.keys().any(|recipe| recipe.package == "engines") && !onnx_runtime().exists() {
        eprintln!("Fetching ONNX Runtime {ONNX_RUNTIME}");
        let mut pip = Command::new("python3");
        pip.args(["-m", "pip", "install", "--quiet", "--no-deps", "--upgrade", "--target"]);
        cargo::run(pip.arg(cargo::target("wheel")).arg(format!("onnxruntime=={ONNX_RUNTIME}")))?;
    }
    for (Recipe { package, profile, directory, flags }, orders) in builds {
        eprintln!("Building {package} in target/{directory}");
        let cargo = if package == "nam" { cargo::workspace("nam/cargo") } else { "cargo".into() };
        let mut build = cargo::wrapped(&cargo, flags, &cargo::target(directory));
        build.args(["build", "--package", package, "--profile", profile]);
        cargo::run(build.env(worker::ORDERS, String::from_iter(orders)))?;
    }
    Ok(())
}

fn onnx_runtime() -> PathBuf {
    cargo::target(&format!("wheel/onnxruntime/capi/libonnxruntime.so.{ONNX_RUNTIME}"))
}
