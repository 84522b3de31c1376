//! Reads a TensorFlow Lite model and lowers what it does to one example.
//!
//! [`schema`] decodes the file, [`walk`] visits the operators, and [`ops`] spells each with the
//! builder's tensor operations.

mod dilation;
mod flat;
mod loops;
mod names;
mod naming;
mod node;
mod ops;
mod schema;
mod store;
#[cfg(all(test, feature = "npz"))]
mod tests;
mod walk;

use self::schema::{Model, TensorInfo};
use self::store::{Store, decode_type};
use self::walk::Walker;
use crate::builder::fault::{Result, invalid};
use crate::error::{Error, Refusal};
use crate::import::{self, Declared, Import, Signature, Source};
use crate::text::{listed, quoted};

pub fn import(source: &Source) -> std::result::Result<Import, Error> {
    let path = source.path.shown();
    let mut model =
        Model::decode(source.bytes).map_err(|refusal| refusal.about(path).at(source.site))?;
    model.subgraphs.iter_mut().for_each(dilation::join);
    let signature = refuse_quantized(&model).and_then(|()| signature(&model));
    let signature = signature.map_err(|reason| source.refuse(reason))?;
    let main = &model.subgraphs[0];

    import::import(source, signature, |b, inputs, wanted| {
        let wanted: Vec<usize> = wanted.iter().map(|&at| main.outputs[at]).collect();
        let mut values = main.inputs.iter().copied().zip(inputs).collect();
        Walker::new(&model, Store::new(source.bytes), path).run(b, main, &mut values, &wanted)
    })
}

/// Computing in floats would give other results than the interpreter's integers do.
fn refuse_quantized(model: &Model) -> Result<()> {
    let tensors = model.subgraphs.iter().flat_map(|subgraph| &subgraph.tensors);
    let quantized = tensors.filter(|tensor| tensor.is_quantized);
    let Some(tensor) = quantized.min_by_key(|tensor| !tensor.data.is_empty()) else {
        return Ok(());
    };
    let subject = if tensor.data.is_empty() { "it is" } else { "its weights are" };
    Err(Refusal::new(
        format!("{subject} quantized to {}, which is not supported", names::of_type(tensor.kind)),
        "convert the model without `converter.optimizations`, or with \
         `converter.target_spec.supported_types = [tf.float16]`",
    ))
}

/// The ends of the first subgraph in its own order, which is the interpreter's.
fn signature<'m>(model: &'m Model) -> Result<Signature<'m>> {
    if model.signatures.iter().any(|signature| signature.subgraph != 0) {
        let keys = listed(model.signatures.iter().map(|signature| quoted(signature.key)));
        return Err(Refusal::new(
            format!("it has several functions: {keys}"),
            "convert the one to run by itself, with `from_saved_model(path, signature_keys=[_])`",
        ));
    }
    let (main, signature) = (&model.subgraphs[0], model.signatures.first());
    let declare = |ends: &[usize], aliases: Option<&schema::Aliases<'m>>| {
        let declare = |index: &usize| {
            let tensor = &main.tensors[*index];
            declared(aliases.and_then(|aliases| aliases.get(index)).unwrap_or(&tensor.name), tensor)
        };
        ends.iter().map(declare).collect()
    };
    Ok(Signature {
        inputs: declare(&main.inputs, signature.map(|signature| &signature.inputs)),
        outputs: declare(&main.outputs, signature.map(|signature| &signature.outputs)),
    })
}

fn declared<'m>(name: &'m str, tensor: &TensorInfo) -> Declared<'m> {
    let is_signed = tensor.shape_signature.len() == tensor.shape.len();
    let sizes = if is_signed { &tensor.shape_signature } else { &tensor.shape };
    let kind = match sizes.contains(&0) {
        true => Err(invalid("it is empty")),
        false => decode_type(tensor.kind).and_then(|(kind, _)| kind.computable()),
    };
    Declared::new(name, kind, Some(sizes.iter().map(|&size| size.try_into().ok()).collect()))
}
