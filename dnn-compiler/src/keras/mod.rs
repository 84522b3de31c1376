//! Reads a model that Keras 2 or 3 saved, and lowers what it does to one example.
//!
//! [`saved`] opens the file. Its JSON becomes a tree of [`layer`]s, each of which reads its own
//! settings and declares its variables. [`weights`] fills those, and [`lower`] runs the tree on the
//! builder's tensors.

mod call;
mod definition;
mod layer;
mod layers;
mod lower;
mod ops;
mod saved;
mod settings;
#[cfg(test)]
mod tests;
mod weights;
mod wiring;

use self::definition::Definition;
use self::layer::{Body, Flaw};
use self::lower::Lowering;
pub use self::saved::{Saved, SavedModel};
use crate::builder::fault::invalid;
use crate::builder::tensor::Type;
use crate::error::Error;
use crate::import::{self, Declared, Import, Signature, Source};

pub fn import(source: &Source, saved: SavedModel) -> Result<Import, Error> {
    let SavedModel { config, writer, weights } = saved;
    let path = source.path.shown();
    let refuse = |flaw: Flaw| flaw.refusal(path).at(source.site);
    let mut model = Definition::parse(config, writer).map_err(refuse)?;
    weights::fill(&mut model, &weights, writer).map_err(refuse)?;
    let Body::Model(wiring) = &model.body else {
        return Err(source.refuse(invalid("it holds a layer, not a model")));
    };

    // The first axis is the batch, even where the model fixes its size. And the calls of a
    // stateful model that takes one step are a window of any length.
    let time = source.options.time.as_ref().filter(|_| model.is_stateful).map(|time| time.value);
    let size = |(axis, &size): (usize, &Option<usize>)| {
        size.filter(|&size| axis > 0 && (size > 1 || time != Some(axis)))
    };
    let inputs = wiring.inputs.iter().map(|input| {
        let sizes = input.sizes.as_ref().map(|sizes| sizes.iter().enumerate().map(size).collect());
        Declared::new(&input.name, input.kind.clone(), sizes)
    });
    let outputs = wiring.outputs.iter().map(|(name, _)| Declared::new(name, Ok(Type::Float), None));
    let signature = Signature { inputs: inputs.collect(), outputs: outputs.collect() };
    import::import(source, signature, |b, inputs, wanted| {
        model.tensors().iter().for_each(|tensor| b.allow_for(tensor));
        Lowering::new(b, path).outputs(&model, wiring, inputs, wanted)
    })
}
