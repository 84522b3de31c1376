//! Writes `compiled`, which spells out each ordered network with its widths as constants.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::path::Path;
use std::{env, fs};

use anyhow::Result;
use common::{Chain, worker};

fn main() -> Result<()> {
    let orders = worker::orders("3 => tanh 4 => softmax 2\tall");
    let mut arms = String::new();
    for chain in orders.iter().map(|(chain, _)| chain).collect::<BTreeSet<_>>() {
        let mut forward = "x".to_owned();
        writeln!(arms, "{chain:?} => {{")?;
        for (i, layer) in chain.parse::<Chain>()?.layers().into_iter().enumerate() {
            let (inputs, outputs, activation) = (layer.inputs, layer.outputs, layer.activation);
            writeln!(arms, "let layer{i} = K::layer::<{inputs}, {outputs}>(layers[{i}]);")?;
            let borrow = if i == 0 { "" } else { "&" };
            forward = format!("activated(Activation::{activation:?}, layer{i}({borrow}{forward}))");
        }
        writeln!(arms, "Ok(task.each_row(move |x| {forward}))\n}}")?;
    }
    let source = format!(
        "fn compiled<K: Kernel>(task: &Task) -> Result<Box<dyn Job>> {{
            let layers = task.chain()?.layers();
            match task.spec {{ {arms} other => bail!(\"`{{other}}` was not ordered\") }}
        }}"
    );
    Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join("compiled.rs"), source)?)
}
