//! Writes the model files, a `network!` for each, and `compiled`, which makes the ordered jobs.
//!
//! A method is a form (`embedded`, `values`, `onnx` or `f16`) and a call. Only `onnx` takes a model that
//! is no chain. Only what was ordered is compiled, which keeps a filtered run quick.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::path::PathBuf;
use std::{env, fs};

use anyhow::{Context, Result, bail};
use common::onnx::Spelling;
use common::{Model, safetensors, spec, worker};

/// Without a driver, as under clippy: every form, every call, and a model that is no chain.
const DEFAULT: &str = "\
3 => tanh 2\tembedded forward
3 => tanh 2\tembedded dependent
3 => tanh 2\tembedded trace
3 => tanh 2\tembedded scratch
3 => tanh 2\tvalues batch
3 => tanh 2\tonnx columns
3 => tanh 2\tf16 parallel
gram rows=2 columns=3\tonnx batch";

fn main() -> Result<()> {
    let directory = PathBuf::from(env::var("OUT_DIR")?);
    let orders = worker::orders(DEFAULT);
    let mut calls = BTreeMap::<_, Vec<_>>::new();
    for (spec, method) in &orders {
        let (form, call) = method.split_once(' ').context("a method is a form and a call")?;
        calls.entry((spec, form)).or_default().push(call);
    }

    let (mut source, mut arms) = (String::new(), String::new());
    for (index, ((spec, form), calls)) in calls.into_iter().enumerate() {
        let model = spec::parse(spec)?;
        let chain = || model.as_chain().with_context(|| format!("`{form}` needs a chain"));
        let name = format!("Net{index}");
        let save = |extension, bytes: Vec<u8>| {
            let path = directory.join(&name).with_extension(extension);
            fs::write(&path, bytes).map(|()| path)
        };
        let tensors = || anyhow::Ok(save("safetensors", safetensors::encode(chain()?)?)?);
        let declaration = match form {
            "values" => format!("<{spec}>"),
            "embedded" => format!("<{spec}> = {:?}", tensors()?),
            "f16" => format!("<{spec}> = {:?}, storage = f16", tensors()?),
            "onnx" => format!(" = {:?}", save("onnx", model.to_onnx(Spelling::Gemm)?)?),
            _ => bail!("unknown form `{form}`"),
        };
        writeln!(source, "dnn_runtime::network! {{ struct {name}{declaration}; }}")?;
        let net = match form {
            "values" => {
                format!(
                    "{name}::boxed_from_params(dnn_runtime::Layout::OutIn, &task.chain()?.params())?"
                )
            }
            _ => name,
        };
        for call in calls {
            let job = job(call, &*model)?;
            writeln!(arms, "({spec:?}, \"{form} {call}\") => {{ let net = {net}; Ok({job}) }}")?;
        }
    }
    writeln!(
        source,
        "fn compiled(task: &Task) -> Result<Box<dyn Job>> {{
            match (task.spec, task.method) {{ {arms} other => bail!(\"{{other:?}} was not ordered\") }}
        }}"
    )?;
    Ok(fs::write(directory.join("compiled.rs"), source)?)
}

/// The expression that makes a job of `task` and `net`.
fn job(call: &str, model: &dyn Model) -> Result<String> {
    Ok(match call {
        "forward" => "task.each_row(move |x| net.forward(x))".into(),
        "dependent" => "calls::dependent(task, move |x| net.forward(x))".into(),
        "scratch" => {
            "calls::with_scratch(task, move |x, y, s| net.forward_with_scratch(x, y, s))".into()
        }
        "batch" => "calls::batches(task, move |x, y| net.forward_batch(x, y))".into(),
        "parallel" => "calls::batches(task, move |x, y| net.par_forward_batch(x, y))".into(),
        "columns" => "calls::columns(task, move |x, y| net.forward_columns(x, y))".into(),
        "trace" => {
            let last = model.as_chain().context("`trace` needs a chain")?.layers().len();
            format!("task.each_row(move |x| std::hint::black_box(&net.trace(x)).a{last})")
        }
        _ => bail!("unknown call `{call}`"),
    })
}
