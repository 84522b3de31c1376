//! Writes `compiled`, which spells out each ordered network with its widths as constants.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::path::Path;
use std::{env, fs};

use anyhow::{Result, bail};
use common::streams::{Cell, StreamChain};
use common::{Chain, Dense, Network, spec, worker};

/// Without a driver, as under clippy: each kind of layer.
const DEFAULT: &str = "\
3 => tanh 4 => softmax 2\tall
1 => gru 2 => linear 1\tall
1 => lstm 2 => linear 1\tall";

fn main() -> Result<()> {
    let orders = worker::orders(DEFAULT);
    let mut arms = String::new();
    for spec in orders.iter().map(|(spec, _)| spec).collect::<BTreeSet<_>>() {
        let body = match spec::parse(spec)? {
            Network::Model(_) => dense_job(&spec.parse()?)?,
            Network::Stream(stream) => recurrent_job(stream.chain()?)?,
            Network::Quantized(_) => bail!("the libraries run no 8-bit model"),
        };
        writeln!(arms, "{spec:?} => {{\n{body}\n}}")?;
    }
    let source = format!(
        "fn compiled<K: Kernel>(task: &Task) -> Result<Box<dyn Job>> {{
            match task.spec {{ {arms} other => bail!(\"`{{other}}` was not ordered\") }}
        }}"
    );
    Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join("compiled.rs"), source)?)
}

fn dense_job(chain: &Chain) -> Result<String> {
    let mut body = String::from("let layers = task.chain()?.layers();\n");
    let mut forward = "x".to_owned();
    for (i, Dense { inputs, outputs, activation, .. }) in chain.layers().into_iter().enumerate() {
        writeln!(body, "let layer{i} = K::layer::<{inputs}, {outputs}>(layers[{i}]);")?;
        let borrow = if i == 0 { "" } else { "&" };
        forward = format!("activated(Activation::{activation:?}, layer{i}({borrow}{forward}))");
    }
    Ok(format!("{body}Ok(task.each_row(move |x| {forward}))"))
}

fn recurrent_job(chain: &StreamChain) -> Result<String> {
    let mut body = String::from("let chain = task.network.stream()?.chain()?;\n");
    body += "let (_, layers) = chain.stack()?;\n";
    let (cell, layers) = chain.stack()?;
    let function = match cell {
        Cell::Lstm => "cells::lstm",
        Cell::Gru => "cells::gru",
    };
    let mut step = "x".to_owned();
    for (i, layer) in layers.into_iter().enumerate() {
        let widths = format!("{}, {}, {}", layer.input.inputs, layer.cells(), layer.input.outputs);
        writeln!(body, "let mut layer{i} = {function}::<K, {widths}>(layers[{i}]);")?;
        step = format!("&layer{i}({step})");
    }
    // A head has few outputs, which suits dot products whatever suits the gates.
    let Dense { inputs, outputs, activation, .. } = &chain.head;
    writeln!(body, "let head = loops::Dots::layer::<{inputs}, {outputs}>(&chain.head);")?;
    let step = format!("activated(Activation::{activation:?}, head({step}))");
    Ok(format!("{body}Ok(task.each_row(move |x| {step}))"))
}
