//! A quantized model whose own inputs or outputs are bytes. Callers have real numbers there.

use std::collections::HashMap;

use super::proto;
use super::signature::Wiring;
use super::store::Store;
use crate::builder::TensorBuilder;
use crate::builder::fault::{Result, unsupported};
use crate::builder::tensor::{Data, Tensor, Type};
use crate::graph::{Quantization, Ties};
use crate::import::state_hint::MOST_PORTS;
use crate::import::{Declared, Signature};
use crate::table::Encoding;

const QUANTIZE: &str = "QuantizeLinear";
const DEQUANTIZE: &str = "DequantizeLinear";
/// These may stand between an end and its conversion, as exporters of TensorFlow's models put them.
const MOVEMENTS: [&str; 6] =
    ["Flatten", "Identity", "Reshape", "Squeeze", "Transpose", "Unsqueeze"];

/// Gives an encoding to each input of bytes that is dequantized, always with one constant scale,
/// and to each output that was quantized so.
pub fn find(graph: &proto::Graph, store: &mut Store, signature: &mut Signature) -> Result<()> {
    let has_bytes = |end: &&mut Declared| matches!(end.kind, Ok(Type::Integer { bits: 8, .. }));
    let [inputs, outputs] = [&mut signature.inputs, &mut signature.outputs]
        .map(|ends| Vec::from_iter(ends.iter_mut().filter(has_bytes)));
    let is_quantized =
        graph.nodes.iter().any(|node| node.operator == DEQUANTIZE || node.operator == QUANTIZE);
    if !is_quantized || inputs.len() + outputs.len() == 0 {
        return Ok(());
    } else if inputs.len() + outputs.len() > MOST_PORTS {
        return Err(unsupported(format!(
            "it has more than {MOST_PORTS} inputs and outputs of bytes"
        )));
    }
    let (wiring, constants) = (Wiring::of(graph), constants(graph));
    let mut encode = |end: &mut Declared, ports: Vec<(usize, usize)>, operator| {
        let is_signed = matches!(end.kind, Ok(Type::Integer { signed: true, .. }));
        let nodes = ports.into_iter().map(|(position, at)| (&graph.nodes[position], at));
        let conversions = nodes.filter(|(node, at)| node.operator == operator && *at == 0);
        let mut all = conversions.map(|(node, _)| encoding(&constants, store, node, is_signed));
        if let Some(Some(first)) = all.next()
            && all.all(|other| other == Some(first))
        {
            (end.encoding, end.kind) = (Some(first), Ok(Type::Float));
        }
    };
    for input in inputs {
        encode(input, wiring.readers_beyond(input.name, &MOVEMENTS), DEQUANTIZE);
    }
    for output in outputs {
        encode(output, wiring.producers_beyond(output.name, &MOVEMENTS), QUANTIZE);
    }
    Ok(())
}

/// The constants that have one number, by name.
fn constants(graph: &proto::Graph) -> HashMap<&str, &proto::Tensor> {
    let made = graph.nodes.iter().filter(|node| node.operator == "Constant").filter_map(|node| {
        Some((node.outputs.first()?.as_str(), node.attributes.first()?.tensor.as_deref()?))
    });
    let all = graph.initializers.iter().map(|tensor| (tensor.name.as_str(), tensor)).chain(made);
    all.filter(|(_, tensor)| tensor.dims.iter().all(|&size| size == 1)).collect()
}

fn encoding(
    constants: &HashMap<&str, &proto::Tensor>,
    store: &mut Store,
    node: &proto::Node,
    is_signed: bool,
) -> Option<Encoding> {
    let mut constant = |name: &str| store.load(constants.get(name)?, name).ok();
    let Data::Floats(scales) = constant(node.inputs.get(1)?)?.data else { return None };
    let zero_point = match node.inputs.get(2).filter(|name| !name.is_empty()) {
        Some(name) => constant(name)?.int().ok()?,
        None => 0,
    };
    let &[scale] = &scales[..] else { return None };
    Some(Encoding { quantization: Quantization::new(scale, zero_point, is_signed)?, is_signed })
}

/// The file's integers for some real numbers.
pub fn integers(b: &TensorBuilder, x: &Tensor, to: Encoding) -> Result<Tensor> {
    let Encoding { quantization, is_signed } = to;
    let codes = b.quantize(x, quantization, Ties::ToEven)?;
    let integers = b.dequantize(&codes, Quantization::of_integers(is_signed))?;
    Ok(integers.with_kind(Type::Integer { bits: 8, signed: is_signed }))
}

/// The real numbers that the file's integers stand for.
pub fn reals(b: &TensorBuilder, x: &Tensor, from: Encoding) -> Result<Tensor> {
    let integers = b.cast(x, Type::Float)?;
    let codes = b.quantize(&integers, Quantization::of_integers(from.is_signed), Ties::ToEven)?;
    b.dequantize(&codes, from.quantization)
}
