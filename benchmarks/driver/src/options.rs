//! The command line.

use std::path::PathBuf;
use std::process;

use anyhow::{Result, bail, ensure};
use common::Network;
use common::streams::Stream;
use lexopt::prelude::*;

use crate::cargo;
use crate::networks::Shape;
use crate::program::{Isa, Program};
use crate::suites::Suite;
use crate::table::Column;

const USAGE: &str = "\
Usage: benchmarks/run [SUITE...] [OPTION...]

Suites, all by default:
  named        six networks, singly, in dependent calls and in batches, beside the peers
  deployed     the shapes of public models, beside the peers
  drawn        ten shapes drawn from a seed, beside the peers
  short        batches of 3, 8 and 64 rows, beside the peers
  avx2         `named` without AVX-512
  axes         attention, lookups and other ONNX models, beside ONNX Runtime and rten
  models       convolutional and recurrent ONNX models, beside the same two
  sparse       wide inputs that are mostly zeros, beside dense ones
  calls        forward, trace, forward_batch up to 1,024 rows, forward_columns
  large        a million rows, and par_forward_batch
  forms        weights embedded, as values, from ONNX, and stored as f16
  activations  each activation and norm
  captures     .nam models of amplifiers, beside NeuralAmpModeler-rs
  recurrent    LSTMs and GRUs beside the peers, and many streams at once
  quantized    8-bit TFLite models, beside LiteRT with XNNPACK
  int16        precision = int16, beside the peers and our own f32
  derivatives  vjp and jacobian, beside forward
  weights      loading files, running what was loaded, and breeding
  debug        unoptimized builds, beside naive loops and beside release
  size         opt-level = \"s\" and \"z\", beside release
  cost         the CPU time of builds

Options:
  --ours         build and time no peer
  --only A,B     only the networks with these names
  --chain CHAIN  this network in place of each suite's own; may be repeated.
                 `axes`, `models` and `captures` also take a model as their tables spell it
  --seed N       for `drawn`, `captures` and `recurrent` [default: a fresh one];
                 also adds drawn sizes to `axes`, `models`, `quantized` and `int16`
  --avx2         every suite without AVX-512
  --rounds N     samples of each contender [default: 50]
  --chart PATH   where `named` draws its chart [default: benchmarks/target/speed.svg]
  --build-only   build, and time nothing";

pub struct Options {
    pub suites: Vec<Suite>,
    pub peers: bool,
    pub only: Vec<String>,
    pub chains: Vec<(Shape, Network)>,
    pub seed: u64,
    pub is_seed_given: bool,
    pub isa: Isa,
    pub rounds: u32,
    pub chart: PathBuf,
    pub build_only: bool,
}

impl Options {
    pub fn parse() -> Result<Self> {
        let mut options = Self {
            suites: Vec::new(),
            peers: true,
            only: Vec::new(),
            chains: Vec::new(),
            seed: fastrand::u64(..1_000_000),
            is_seed_given: false,
            isa: Isa::Native,
            rounds: 50,
            chart: cargo::target("speed.svg"),
            build_only: false,
        };
        let mut parser = lexopt::Parser::from_env();
        while let Some(argument) = parser.next()? {
            match argument {
                Value(name) => match Suite::ALL.iter().find(|&&(known, _)| name == known) {
                    Some(&(_, suite)) => options.suites.push(suite),
                    None => bail!("unknown suite {name:?}\n\n{USAGE}"),
                },
                Long("ours") => options.peers = false,
                Long("only") => {
                    options.only.extend(parser.value()?.string()?.split(',').map(String::from));
                }
                Long("chain") => {
                    let chain = parser.value()?.string()?;
                    let network = common::spec::parse(&chain)?;
                    ensure!(network.multiply_adds() != Some(0), "`{chain}` has no weights");
                    options.chains.push((Shape::new("custom", &chain), network));
                }
                Long("seed") => {
                    options.seed = parser.value()?.parse()?;
                    options.is_seed_given = true;
                }
                Long("avx2") => options.isa = Isa::Avx2,
                Long("rounds") => options.rounds = parser.value()?.parse()?,
                Long("chart") => options.chart = parser.value()?.into(),
                Long("build-only") => options.build_only = true,
                Long("help") | Short('h') => {
                    println!("{USAGE}");
                    process::exit(0);
                }
                _ => bail!("{}\n\n{USAGE}", argument.unexpected()),
            }
        }
        ensure!(options.rounds > 0, "--rounds must be at least 1");
        if options.suites.is_empty() {
            options.suites = Suite::ALL.map(|(_, suite)| suite).into();
        }
        Ok(options)
    }

    /// A column of our release build.
    pub fn ours(&self, label: &str, method: &str, batch: usize) -> Column {
        Column::new(label, &[Program::Ours(self.isa)], &[method], batch)
    }

    /// Those that `--only` leaves.
    pub fn filter(&self, mut shapes: Vec<Shape>) -> Vec<Shape> {
        shapes.retain(|shape| self.only.is_empty() || self.only.contains(&shape.name));
        shapes
    }

    /// The networks of `--chain` that have no memory.
    pub fn models(&self) -> Vec<Shape> {
        self.custom(|network| network.model().is_ok())
    }

    /// The rows of a table of streams: its own, or in their place those of `--chain` that fit it.
    pub fn streams(&self, own: Vec<Shape>, fits: impl Fn(&Stream) -> bool) -> Vec<Shape> {
        let custom = self.custom(|network| network.stream().is_ok_and(&fits));
        self.filter(if self.chains.is_empty() { own } else { custom })
    }

    /// The networks of `--chain` that fit a table.
    pub fn custom(&self, fits: impl Fn(&Network) -> bool) -> Vec<Shape> {
        let fitting = self.chains.iter().filter(|(_, network)| fits(network));
        fitting.map(|(shape, _)| shape.clone()).collect()
    }
}
