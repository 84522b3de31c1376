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
mod quantized;
mod schema;
mod store;
#[cfg(all(test, feature = "npz"))]
mod tests;
mod variables;
mod walk;

use self::schema::{Model, TensorInfo};
use self::store::{Store, decode_type};
use self::walk::Walker;
use crate::builder::fault::{Result, invalid};
use crate::builder::tensor::{Tensor, Type};
use crate::error::{Error, Refusal};
use crate::graph::Ties;
use crate::import::{self, Declared, Import, Signature, Source};
use crate::text::{listed, quoted};

pub fn import(source: &Source) -> std::result::Result<Import, Error> {
    let path = source.path.shown();
    let mut model =
        Model::decode(source.bytes).map_err(|refusal| refusal.about(path).at(source.site))?;
    model.subgraphs.iter_mut().for_each(dilation::join);
    let signature = quantized::refuse_other_schemes(&model).and_then(|()| signature(&model));
    let signature = signature.map_err(|reason| source.refuse(reason))?;
    let main = &model.subgraphs[0];

    import::import(source, signature, |b, inputs, wanted| {
        let wanted: Vec<usize> = wanted.iter().map(|&at| main.outputs[at]).collect();
        let mut walker = Walker::new(&model, Store::new(source.bytes), path);
        // Callers have real numbers where the file has integers, and round them as NumPy does.
        let quantize = |x: &Tensor, to| b.quantize(x, to, Ties::ToEven);
        let input = |(&at, x): (&usize, _)| (at, walker.converted(x, &main.tensors[at], quantize));
        let mut values = main.inputs.iter().zip(inputs).map(input).collect();
        let results = walker.run_with_variables(b, &mut values, &wanted);
        let dequantize = |x: &Tensor, from| b.dequantize(x, from);
        let output = |(&at, x): (&usize, _)| walker.converted(x, &main.tensors[at], dequantize);
        wanted.iter().zip(results).map(output).collect()
    })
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
    let has_signature = tensor.shape_signature.len() == tensor.shape.len();
    let sizes = if has_signature { &tensor.shape_signature } else { &tensor.shape };
    let kind = match sizes.contains(&0) {
        true => Err(invalid("it is empty")),
        false if tensor.scales.is_some() => quantized::encoding(tensor).map(|_| Type::Float),
        false => decode_type(tensor.kind).and_then(|(kind, _)| kind.computable()),
    };
    let mut declared =
        Declared::new(name, kind, Some(sizes.iter().map(|&size| size.try_into().ok()).collect()));
    declared.encoding = quantized::encoding(tensor).ok();
    declared
}
