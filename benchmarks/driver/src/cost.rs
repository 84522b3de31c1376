//! What a user pays in build time: new crates, built with cargo's defaults.

use std::fmt::Write;
use std::fs;
use std::path::PathBuf;

use anyhow::Result;
use common::onnx::Spelling;
use common::{safetensors, spec};
use nix::sys::resource::{UsageWho, getrusage};
use nix::sys::time::TimeValLike;

use crate::{captures, cargo, report};

/// How many networks are added to find the cost of one.
const FURTHER: usize = 4;

const RTEN: &str = r#"fn main() {
    let model = rten::Model::load_file("model.onnx").unwrap();
    let x = rten::ValueView::from_shape([1, 48], &[0.5f32; 48]).unwrap();
    println!("{:?}", model.run_one(x.into(), None));
}"#;

const NALGEBRA: &str = "use nalgebra::{SMatrix, SVector};
use std::hint::black_box;

fn layer<const I: usize, const O: usize>(x: SVector<f32, I>) -> SVector<f32, O> {
    let sums = black_box(SMatrix::<f32, O, I>::zeros()) * x + black_box(SVector::<f32, O>::zeros());
    sums.map(|z| if z > 0.0 { z } else { z.exp_m1() })
}

fn main() {
    let x = layer::<256, 128>(layer::<512, 256>(layer::<48, 512>(black_box(SVector::zeros()))));
    println!(\"{:?}\", layer::<128, 12>(x));
}";

const CAPTURE: &str = r#"use std::hint::black_box;

dnn_runtime::network! { struct Amp = "capture.nam"; }

fn main() {
    let (x, mut y) = (vec![[0.5]; 64], vec![[0.0]; 64]);
    Amp.run(&mut Amp.boxed_state(), black_box(&x), black_box(&mut y));
}"#;

/// Has about 500 operations.
const DEEP_CNN: &str =
    "deep_cnn size=64 inputs=3 channels=12,16,24,40 blocks=22 widths=4 outputs=10";

const WHOLE_MODEL: &str = r#"use std::hint::black_box;

dnn_runtime::network! { struct Net = "model.onnx"; }

fn main() {
    let (x, mut y) = (vec![[0.5; Net::INPUTS]; 9], vec![[0.0; Net::OUTPUTS]; 9]);
    Net.forward_batch(black_box(&x), black_box(&mut y));
    black_box(Net.forward(black_box(&x[0])));
}"#;

pub fn measure(peers: bool) -> Result<String> {
    let mut rows = vec![vec!["Build".to_owned(), "CPU seconds".to_owned()]];
    let mut record = |label: &str, seconds: f64| {
        eprintln!("{label}: {seconds:.2} s");
        rows.push(vec![label.into(), format!("{seconds:.2}")]);
    };
    eprintln!("Timing builds, which takes minutes");
    if peers {
        for (package, source) in [("rten", RTEN), ("nalgebra", NALGEBRA)] {
            let user = Crate::new(&format!("{package} = \"={}\"", cargo::version(package)?))?;
            record(&format!("Clean, with {package}"), user.build(source, "release")?);
        }
    }
    let runtime = format!("dnn-runtime.path = {:?}", cargo::workspace("../dnn-runtime"));
    let lean = Crate::new(&format!(
        "{runtime}\ndnn-runtime.default-features = false\n\
         dnn-runtime.features = [\"std\", \"safetensors\"]"
    ))?;
    record("Clean, with dnn for safetensors alone", lean.build(&lean.networks(1)?, "release")?);

    let user = Crate::new(&runtime)?;
    let (one, several) = (user.networks(1)?, user.networks(1 + FURTHER)?);
    record("Clean, with dnn's default features", user.build(&one, "release")?);
    user.build(&one, "dev")?;
    for profile in ["release", "dev"] {
        let added = user.build(&several, profile)? - user.build(&one, profile)?;
        record(&format!("Each further network, {profile} profile"), added / FURTHER as f64);
    }
    fs::write(user.0.join("capture.nam"), spec::parse(captures::STANDARD)?.stream()?.to_nam()?)?;
    for profile in ["release", "dev"] {
        record(&format!("A standard capture, {profile} profile"), user.build(CAPTURE, profile)?);
    }
    fs::write(user.0.join("model.onnx"), spec::parse(DEEP_CNN)?.model()?.to_onnx(Spelling::Gemm)?)?;
    for profile in ["release", "dev"] {
        let seconds = user.build(WHOLE_MODEL, profile)?;
        record(&format!("A CNN of 500 operations, {profile} profile"), seconds);
    }
    let note = "A new crate with one network of policy's size; clean builds are release builds. \
                Each of dnn's networks calls `forward` and `forward_batch`, and the capture calls \
                `run`. It and the CNN are in a crate whose dependencies are built. The CNN's limit \
                is 30 seconds.";
    Ok(report::markdown("Build cost", note, &rows))
}

/// A scratch crate. Making one removes the last, with all that it built.
struct Crate(PathBuf);

impl Crate {
    fn new(dependency: &str) -> Result<Self> {
        let root = cargo::target("cost");
        if root.exists() {
            fs::remove_dir_all(&root)?;
        }
        fs::create_dir_all(root.join("src"))?;
        let package = "[package]\nname = \"user\"\nedition = \"2024\"\n[workspace]";
        fs::write(root.join("Cargo.toml"), format!("{package}\n[dependencies]\n{dependency}\n"))?;
        fs::copy(cargo::workspace("Cargo.lock"), root.join("Cargo.lock"))?;
        Ok(Self(root))
    }

    /// Saves `count` networks, and returns a program that runs them. No two share a layer's shape,
    /// or the compiler could reuse its code.
    fn networks(&self, count: usize) -> Result<String> {
        let mut source = String::from("use std::hint::black_box;\nfn main() {\n");
        for index in 0..count {
            let (inputs, first, second) = (48 + index, 512 - 16 * index, 256 + 16 * index);
            let (third, outputs) = (128 - 8 * index, 12 + index);
            let chain = format!(
                "{inputs} => elu {first} => elu {second} => elu {third} => linear {outputs}"
            );
            let file = format!("{index}.safetensors");
            fs::write(self.0.join(&file), safetensors::encode(&chain.parse()?)?)?;
            writeln!(
                source,
                "let net = dnn_runtime::network!(<{chain}> = {file:?});
                 let (x, mut y) = (vec![[0.5; {inputs}]; 9], vec![[0.0; {outputs}]; 9]);
                 net.forward_batch(black_box(&x), black_box(&mut y));
                 black_box(net.forward(black_box(&x[0])));"
            )?;
        }
        Ok(source + "}\n")
    }

    /// The CPU seconds to build `source` from scratch, and any dependency that is not yet built.
    fn build(&self, source: &str, profile: &str) -> Result<f64> {
        fs::write(self.0.join("src/main.rs"), source)?;
        let cargo = |arguments: &[&str]| {
            let mut command = cargo::command(&[], &self.0.join("target"));
            cargo::run(command.current_dir(&self.0).arg("--quiet").args(arguments))
        };
        cargo(&["fetch"])?;
        cargo(&["clean", "--package", "user", "--profile", profile])?;
        let before = children_seconds()?;
        cargo(&["build", "--profile", profile])?;
        Ok(children_seconds()? - before)
    }
}

fn children_seconds() -> Result<f64> {
    let usage = getrusage(UsageWho::RUSAGE_CHILDREN)?;
    Ok((usage.user_time() + usage.system_time()).num_microseconds() as f64 / 1e6)
}
