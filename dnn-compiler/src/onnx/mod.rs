//! Reads an ONNX model and lowers what it does to one example.
//!
//! [`walk`] visits the nodes, [`ops`] spells each operator with the builder's tensor operations,
//! and those fold constants or add to the graph.

mod decode;
mod interleaved;
mod naming;
mod node;
mod ops;
mod proto;
mod signature;
mod store;
#[cfg(test)]
mod tests;
mod walk;

use self::decode::decode;
use self::node::Item;
use self::signature::signature;
use self::store::Store;
use self::walk::Walker;
use crate::builder::fault::{Outcome, mixes_rows, unsupported};
use crate::error::Error;
use crate::files::Files;
use crate::import::outputs::unusable;
use crate::import::{self, Import, Source};

/// Lowers a model, whose side files are among `files`.
pub fn import(source: &Source, files: &mut Files) -> Result<Import, Error> {
    let path = source.path.shown();
    let (model, graph) = decode(path, source.bytes).map_err(|refusal| refusal.at(source.site))?;
    let signature = signature(&graph).map_err(|reason| source.refuse(reason))?;
    let names: Vec<&str> = signature.inputs.iter().map(|input| input.name).collect();
    let mut store = Store::new(files, source.path);

    import::import(source, signature, |b, inputs, wanted| {
        let inputs = inputs.into_iter().map(|input| input.map(Item::Tensor));
        let values = names.iter().copied().zip(inputs).collect();
        let wanted: Vec<&str> = wanted.iter().map(|&at| graph.outputs[at].name.as_str()).collect();
        let items = Walker::new(&model, b, &mut store).run(&graph, &model.opsets, values, &wanted);
        let tensor = |(item, name): (Outcome<Item>, &str)| match item? {
            Item::Tensor(x) => Ok(x),
            Item::Interleaved(_) => Err(unusable(b, name, path, mixes_rows())),
            Item::Sequence(_) | Item::Stacked(_) | Item::Counter(_) | Item::Absent => {
                Err(unusable(b, name, path, unsupported("it is not a tensor")))
            }
        };
        items.into_iter().zip(wanted).map(tensor).collect()
    })
}
