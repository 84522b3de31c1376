//! Turns a file's bytes into messages, unless they would fill the memory.

use prost::Message;
use prost::encoding::{DecodeContext, WireType, decode_key, decode_varint, skip_field};

use super::proto;
use crate::builder::fault::{Result, too_large};
use crate::error::Refusal;
use crate::text::printable;

/// Messages and strings in one model. An empty one takes two bytes in the file, and up to a
/// hundred times that once it is decoded.
pub const ENTRIES: usize = 1 << 20;
/// Levels of messages inside messages. It is prost's own limit.
const DEPTH: usize = 100;

/// The model, and its graph apart from it.
pub fn decode(path: &str, bytes: &[u8]) -> Result<(proto::Model, proto::Graph)> {
    let path = printable(path);
    let damaged = |why: &str| {
        let cause = format!("{path} is damaged, or is not an ONNX model: {why}");
        Refusal::new(cause, "copy the file again, or export the model again")
    };
    let garbled = || damaged("it is cut short or garbled");
    if count_entries(MessageKind::Model, bytes, 0).ok_or_else(garbled)? > ENTRIES {
        let entries = "nodes, tensors, attributes and names";
        return Err(too_large(format!("{path} has more than the limit of {ENTRIES} {entries}")));
    }
    let mut model = proto::Model::decode(bytes).map_err(|_| garbled())?;
    match model.graph.take() {
        None => Err(damaged("it has no graph")),
        Some(graph) if graph.outputs.is_empty() => Err(damaged("it has no outputs")),
        Some(_) if model.opsets.is_empty() => Err(damaged("it names no opset")),
        Some(graph) => Ok((model, graph)),
    }
}

/// The messages of [`proto`] that have a list of messages or strings somewhere inside.
#[derive(Clone, Copy)]
enum MessageKind {
    Model,
    Graph,
    Function,
    Node,
    Attribute,
    Tensor,
    SparseTensor,
    ValueInfo,
    ValueType,
    TensorType,
    Shape,
}

impl MessageKind {
    fn of_field(self, tag: u32) -> Option<Self> {
        use MessageKind::*;
        Some(match (self, tag) {
            (Model, 7) | (Attribute, 6) => Graph,
            (Model, 25) => Function,
            (Graph, 1) | (Function, 7) => Node,
            (Node, 5) | (Function, 11) => Attribute,
            (Graph | Attribute, 5) | (SparseTensor, 1) => Tensor,
            (Graph, 15) => SparseTensor,
            (Graph, 11 | 12) => ValueInfo,
            (ValueInfo, 2) => ValueType,
            (ValueType, 1) => TensorType,
            (TensorType, 2) => Shape,
            _ => return None,
        })
    }
}

/// The entries in a message, counted no further than past the limit. `None` if it is garbled.
fn count_entries(kind: MessageKind, mut bytes: &[u8], depth: usize) -> Option<usize> {
    if depth > DEPTH {
        return None;
    }
    let mut count = 0;
    while !bytes.is_empty() && count <= ENTRIES {
        let (tag, wire_type) = decode_key(&mut bytes).ok()?;
        if wire_type != WireType::LengthDelimited {
            skip_field(wire_type, tag, &mut bytes, DecodeContext::default()).ok()?;
            continue;
        }
        let length = decode_varint(&mut bytes).ok()?.try_into().ok()?;
        let entry = bytes.split_off(..length)?;
        count += 1;
        if let Some(inner) = kind.of_field(tag) {
            count += count_entries(inner, entry, depth + 1)?;
        }
    }
    Some(count)
}
