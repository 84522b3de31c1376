//! Writes the model files, a `network!` for each, and `compiled`, which makes the ordered jobs.
//!
//! A method is a form (`embedded`, `values`, `onnx`, `f16`, `int16`, `nam` or `tflite`) and a call.
//! With `loaded-` before it, a form's file is loaded when the worker runs. The first two forms and
//! `f16` take only chains. Only what was ordered is compiled, which keeps a filtered run quick.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result, bail};
use common::onnx::Spelling;
use common::streams::{StepFile, Stream};
use common::{Model, Network, quantized, safetensors, spec, worker};

/// Without a driver, as under clippy: every form, every call, a model that is no chain, and streams.
const DEFAULT: &str = "\
3 => tanh 2\tembedded forward
3 => tanh 2\tembedded trace
3 => tanh 2\tembedded scratch
3 => tanh 2\tvalues batch
3 => tanh 2\tonnx columns
3 => tanh 2\tf16 parallel
3 => tanh 2\tint16 forward
3 => tanh 2\tembedded vjp
3 => tanh 2\tembedded jacobian
3 => tanh 2\tembedded allowance
3 => tanh 2\tembedded naive
3 => tanh 2\tvalues breed normal
3 => tanh 2\tvalues lists uniform
3 => tanh 2\tloaded-onnx load
1 => gru 2 => linear 1\tloaded-embedded load
gram rows=2 columns=3\tonnx batch
1 => gru 2 => linear 1\tembedded streams
1 => lstm 2 => linear 1\tonnx step
wavenet channels=2 layers=1 taps=2 growth=2 cycle=1\tnam run";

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
        let network = spec::parse(spec)?;
        let name = format!("Net{index}");
        let kind = spec.split(' ').next().unwrap_or_default();
        let stem = directory.join(format!("{name}-{kind}"));
        let of_file = form.strip_prefix("loaded-");
        let mut declaration = match &network {
            Network::Model(model) => declare_model(&**model, spec, of_file.unwrap_or(form), &stem)?,
            Network::Stream(stream) => declare_stream(stream, of_file.unwrap_or(form), &stem)?,
            Network::Quantized(_) => {
                format!(" = {:?}", quantized::stem(spec).with_extension("tflite"))
            }
        };
        if of_file.is_some() {
            declaration = declaration.replacen(" = ", " like ", 1);
        }
        writeln!(source, "dnn_runtime::network! {{ struct {name}{declaration}; }}")?;
        let net = match form {
            "values" => {
                format!(
                    "{name}::boxed_from_params(dnn_runtime::Layout::OutIn, &task.chain()?.params())?"
                )
            }
            _ if of_file.is_some() => {
                let path = declaration.split('"').nth(1).context("a form has no file")?;
                format!("{name}::from_file(\"{path}\").expect(\"the example loads\")")
            }
            _ => name,
        };
        for call in calls {
            let job = match (call, &network) {
                ("quantized", _) => format!(
                    "let ends = [({net}::INPUT_SCALE, {net}::INPUT_ZERO_POINT), ({net}::OUTPUT_SCALE, {net}::OUTPUT_ZERO_POINT)];
                    Ok(calls::quantized(task, ends, |x| {net}.forward_quantized(x)))"
                ),
                ("naive", _) => "naive::forward(task)".into(),
                ("load", Network::Model(_)) => format!("Ok(weights::load(task, || {net}))"),
                ("load", Network::Stream(_)) => format!("Ok(weights::load_stream(task, || {net}))"),
                // The jobs of streams take a network by value.
                (_, Network::Stream(_)) if of_file.is_some() => {
                    format!("let net = *{net}; Ok({})", job(call, &network)?)
                }
                _ => format!("let net = {net}; Ok({})", job(call, &network)?),
            };
            writeln!(arms, "({spec:?}, \"{form} {call}\") => {{ {job} }}")?;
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

/// Saves the file of a form, and returns what follows the network's name.
fn declare_model(model: &dyn Model, spec: &str, form: &str, stem: &Path) -> Result<String> {
    let chain = || model.as_chain().with_context(|| format!("`{form}` needs a chain"));
    let tensors = || save(stem, "safetensors", &safetensors::encode(chain()?)?);
    Ok(match form {
        "values" => format!("<{spec}>"),
        "embedded" => format!("<{spec}> = {:?}", tensors()?),
        "f16" => format!("<{spec}> = {:?}, storage = f16", tensors()?),
        "onnx" => format!(" = {:?}", save(stem, "onnx", &model.to_onnx(Spelling::Gemm)?)?),
        "int16" => declare_model(model, spec, "onnx", stem)? + ", precision = int16",
        _ => bail!("unknown form `{form}`"),
    })
}

/// As [`declare_model`].
fn declare_stream(stream: &Stream, form: &str, stem: &Path) -> Result<String> {
    Ok(match form {
        "embedded" => {
            let chain = stream.chain()?;
            let file = save(stem, "safetensors", &safetensors::encode_stream(chain)?)?;
            format!("<{}> = {file:?}", chain.declaration)
        }
        "onnx" => {
            let StepFile { bytes, ports, .. } = stream.to_onnx()?;
            let state = ports.into_iter().map(|port| (port.input, port.output));
            let file = save(stem, "onnx", &bytes)?;
            format!(" = {file:?}, state = {:?}", Vec::from_iter(state))
        }
        "int16" => declare_stream(stream, "onnx", stem)? + ", precision = int16",
        "nam" => format!(" = {:?}", save(stem, "nam", &stream.to_nam()?)?),
        _ => bail!("a stream has no form `{form}`"),
    })
}

fn save(stem: &Path, extension: &str, bytes: &[u8]) -> Result<PathBuf> {
    let path = stem.with_extension(extension);
    fs::write(&path, bytes)?;
    Ok(path)
}

/// The expression that makes a job of `task` and `net`.
fn job(call: &str, network: &Network) -> Result<String> {
    Ok(match call {
        "forward" => "task.each_row(move |x| net.forward(x))".into(),
        "scratch" => {
            "calls::with_scratch(task, move |x, y, s| net.forward_with_scratch(x, y, s))".into()
        }
        "batch" => "calls::batches(task, move |x, y| net.forward_batch(x, y))".into(),
        "parallel" => "calls::batches(task, move |x, y| net.par_forward_batch(x, y))".into(),
        "columns" => "calls::columns(task, move |x, y| net.forward_columns(x, y))".into(),
        "vjp" => "task.each_row(move |x| std::hint::black_box(&net.vjp(x, std::hint::black_box(&[0.5; _]))).0)".into(),
        "jacobian" => "task.each_row(move |x| std::hint::black_box(&net.jacobian(x)).0)".into(),
        "allowance" => "calls::allowance(task, net)".into(),
        "breed normal" => "weights::breed::<true, _, _, _>(task, net)".into(),
        "breed uniform" => "weights::breed::<false, _, _, _>(task, net)".into(),
        "lists normal" => "weights::breed_lists::<true, _, _, _>(task, net)?".into(),
        "lists uniform" => "weights::breed_lists::<false, _, _, _>(task, net)?".into(),
        "step" => "streams::step(task, net)".into(),
        "run" => "streams::run(task, net)".into(),
        "streams" => "streams::step_batch(task, net)".into(),
        "trace" => {
            let last = network.model()?.as_chain().context("`trace` needs a chain")?.layers().len();
            format!("task.each_row(move |x| std::hint::black_box(&net.trace(x)).a{last})")
        }
        _ => bail!("unknown call `{call}`"),
    })
}
