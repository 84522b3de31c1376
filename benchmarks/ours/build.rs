//! Writes the model files, a `network!` for each, and `compiled`, which makes the ordered jobs.
//!
//! A method is a form (`embedded`, `values`, `onnx` or `f16`) and a call. Only what was ordered is
//! compiled, which keeps a filtered run quick.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::path::PathBuf;
use std::{env, fs};

use anyhow::{Context, Result, bail};
use common::onnx::{self, Spelling};
use common::{Network, safetensors, worker};

/// Without a driver, as under clippy: every form and every call.
const DEFAULT: &str = "\
3 => tanh 2\tembedded forward
3 => tanh 2\tembedded dependent
3 => tanh 2\tembedded trace
3 => tanh 2\tvalues batch
3 => tanh 2\tonnx columns
3 => tanh 2\tf16 parallel";

fn main() -> Result<()> {
    let directory = PathBuf::from(env::var("OUT_DIR")?);
    let orders = worker::orders(DEFAULT);
    let mut calls = BTreeMap::<_, Vec<_>>::new();
    for (chain, method) in &orders {
        let (form, call) = method.split_once(' ').context("a method is a form and a call")?;
        calls.entry((chain, form)).or_default().push(call);
    }

    let (mut source, mut arms) = (String::new(), String::new());
    for (index, ((chain, form), calls)) in calls.into_iter().enumerate() {
        let network: Network = chain.parse()?;
        let name = format!("Net{index}");
        let save = |extension, bytes: Vec<u8>| {
            let path = directory.join(&name).with_extension(extension);
            fs::write(&path, bytes).map(|()| path)
        };
        let tensors = || anyhow::Ok(save("safetensors", safetensors::encode(&network)?)?);
        let declaration = match form {
            "values" => format!("<{chain}>"),
            "embedded" => format!("<{chain}> = {:?}", tensors()?),
            "f16" => format!("<{chain}> = {:?}, storage = f16", tensors()?),
            "onnx" => format!(" = {:?}", save("onnx", onnx::encode(&network, Spelling::Gemm)?)?),
            _ => bail!("unknown form `{form}`"),
        };
        writeln!(source, "dnn_runtime::network! {{ struct {name}{declaration}; }}")?;
        let net = match form {
            "values" => {
                format!(
                    "{name}::boxed_from_params(dnn_runtime::Layout::OutIn, &task.network.params())?"
                )
            }
            _ => name,
        };
        for call in calls {
            let job = job(call, &network)?;
            writeln!(arms, "({chain:?}, \"{form} {call}\") => {{ let net = {net}; Ok({job}) }}")?;
        }
    }
    writeln!(
        source,
        "fn compiled(task: &Task) -> Result<Box<dyn Job>> {{
            match (task.chain, task.method) {{ {arms} other => bail!(\"{{other:?}} was not ordered\") }}
        }}"
    )?;
    Ok(fs::write(directory.join("compiled.rs"), source)?)
}

/// The expression that makes a job of `task` and `net`.
fn job(call: &str, network: &Network) -> Result<String> {
    Ok(match call {
        "forward" => "task.each_row(move |x| net.forward(x))".into(),
        "dependent" => "calls::dependent(task, move |x| net.forward(x))".into(),
        "batch" => "calls::batches(task, move |x, y| net.forward_batch(x, y))".into(),
        "parallel" => "calls::batches(task, move |x, y| net.par_forward_batch(x, y))".into(),
        "columns" => "calls::columns(task, move |x, y| net.forward_columns(x, y))".into(),
        "trace" => {
            let last = network.layers().len();
            format!("task.each_row(move |x| std::hint::black_box(&net.trace(x)).a{last})")
        }
        _ => bail!("unknown call `{call}`"),
    })
}
