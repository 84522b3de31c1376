//! Reads an ONNX model and lowers what it does to one example.
//!
//! [`walk`] visits the nodes, [`ops`] spells each operator with the builder's tensor operations,
//! and those fold constants or add to the graph.

mod decode;
mod ends;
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
use crate::builder::fault::{Fault, Outcome, Severity, mixes_rows, unsupported};
use crate::builder::tensor::Tensor;
use crate::error::Error;
use crate::files::Files;
use crate::import::outputs::unusable;
use crate::import::{self, Import, Source};
use crate::text::printable;

/// Lowers a model, whose side files are among `files`.
pub fn import(source: &Source, files: &mut Files) -> Result<Import, Error> {
    let path = source.path.shown();
    let (model, graph) = decode(path, source.bytes).map_err(|refusal| refusal.at(source.site))?;
    let mut signature = signature(&graph).map_err(|reason| source.refuse(reason))?;
    let names: Vec<&str> = signature.inputs.iter().map(|input| input.name).collect();
    let mut store = Store::new(files, source.path);
    ends::find(&graph, &mut store, &mut signature).map_err(|reason| source.refuse(reason))?;
    let [given, returned] = [&signature.inputs, &signature.outputs]
        .map(|ends| Vec::from_iter(ends.iter().map(|end| end.encoding)));

    import::import(source, signature, |b, inputs, wanted| {
        let fault = |reason| Fault::new(&printable(path), reason, Severity::Usage);
        let input = |(x, encoding): (Outcome<Tensor>, &Option<_>)| match *encoding {
            Some(encoding) => ends::integers(b, &x?, encoding).map_err(fault),
            None => x,
        };
        let inputs = inputs.into_iter().zip(&given).map(|x| input(x).map(Item::Tensor));
        let values = names.iter().copied().zip(inputs).collect();
        let encodings = wanted.iter().map(|&at| returned[at]);
        let wanted: Vec<&str> = wanted.iter().map(|&at| graph.outputs[at].name.as_str()).collect();
        let items = Walker::new(&model, b, &mut store).run(&graph, &model.opsets, values, &wanted);
        let tensor = |((item, name), encoding): ((Outcome<Item>, &str), Option<_>)| match item? {
            Item::Tensor(x) => match encoding {
                Some(encoding) => ends::reals(b, &x, encoding).map_err(fault),
                None => Ok(x),
            },
            Item::Interleaved(_) => Err(unusable(b, name, path, mixes_rows())),
            Item::Sequence(_) | Item::Stacked(_) | Item::Counter(_) | Item::Absent => {
                Err(unusable(b, name, path, unsupported("it is not a tensor")))
            }
        };
        items.into_iter().zip(wanted).zip(encodings).map(tensor).collect()
    })
}
