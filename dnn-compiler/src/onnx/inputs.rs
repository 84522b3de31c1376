//! The model's inputs, as consecutive parts of one example's flat input.

use std::collections::HashSet;

use super::node::{Item, Values};
use super::proto;
use super::store::decode_type;
use crate::builder::fault::{Fault, Outcome, Result, Severity, invalid, too_large, unsupported};
use crate::builder::integer::EXACT;
use crate::builder::shape::Shape;
use crate::builder::tensor::{Tensor, Type};
use crate::builder::{Batch, TensorBuilder};
use crate::error::Refusal;
use crate::limits;
use crate::table::Port;
use crate::text::{printable, quoted};

pub struct Inputs<'m> {
    batch: Batch,
    declared: Vec<(&'m str, Outcome<(Type, Shape)>)>,
}

impl<'m> Inputs<'m> {
    pub fn of(graph: &'m proto::Graph, path: &str) -> Result<Self> {
        if !graph.sparse_initializers.is_empty() {
            return Err(Refusal::new(
                "it has sparse tensors",
                "export the model with dense weights",
            ));
        }
        // Old exporters list every weight as an input too.
        let stored: HashSet<&str> = graph.initializers.iter().map(|x| x.name.as_str()).collect();
        let inputs: Vec<_> = graph.inputs.iter().filter(|x| !stored.contains(&*x.name)).collect();
        if inputs.is_empty() {
            return Err(invalid("it has no inputs"));
        }
        if inputs.iter().map(|input| &input.name).collect::<HashSet<_>>().len() < inputs.len() {
            return Err(invalid("two of its inputs have the same name"));
        }

        let declared = || inputs.iter().filter_map(|input| rows(&sizes(input)?));
        let batch = match declared().find(|&rows| rows != Batch::Any && rows != Batch::Fixed(1)) {
            Some(several) => several,
            None => declared().find(|&rows| rows == Batch::Any).unwrap_or(Batch::Fixed(1)),
        };
        let describe = |input: &'m proto::ValueInfo| {
            let subject = format!("input {} of {}", quoted(&input.name), printable(path));
            let refuse = |reason| Fault::new(&subject, reason, Severity::Usage);
            (input.name.as_str(), example(input, batch).map_err(refuse))
        };
        let inputs = Self { batch, declared: inputs.iter().copied().map(describe).collect() };
        match (inputs.width(), limits::VALUES) {
            (width, limit) if width <= limit => Ok(inputs),
            (width, limit) => {
                Err(too_large(format!("it has {width} inputs, and the limit is {limit}")))
            }
        }
    }

    fn width(&self) -> usize {
        self.ports().flatten().map(|port| port.width).sum()
    }

    pub fn ports(&self) -> impl Iterator<Item = Outcome<Port>> {
        self.declared.iter().map(|(name, declared)| {
            Ok(Port { name: (*name).to_owned(), width: declared.clone()?.1.len() })
        })
    }

    /// An empty graph, and the value of each input in it.
    pub fn start(&self) -> Result<(TensorBuilder, Values<'m>)> {
        let b = TensorBuilder::new(self.width(), self.batch);
        let (mut values, mut start) = (Values::new(), 0);
        for (name, declared) in &self.declared {
            let value = match declared {
                Ok((kind, shape)) => {
                    let part = b.slice(&b.input(), 0, start..start + shape.len())?;
                    start += shape.len();
                    Ok(Item::Tensor(convert(&b, &part.with_shape(shape.clone()), *kind)?))
                }
                Err(fault) => Err(fault.clone()),
            };
            values.insert(name, value);
        }
        Ok((b, values))
    }
}

/// Converts an input, which callers always pass as `f32`, to its declared type.
fn convert(b: &TensorBuilder, x: &Tensor, kind: Type) -> Result<Tensor> {
    let (low, high) = kind.range();
    match kind {
        Type::Float | Type::Half => Ok(x.clone()),
        Type::Bool => b.not(&b.not(x)?),
        Type::Integer { .. } => b.truncate(x, kind, (low.max(-EXACT), high.min(EXACT))),
    }
}

fn tensor_type(input: &proto::ValueInfo) -> Option<&proto::TensorType> {
    input.kind.as_ref()?.tensor.as_ref()
}

/// The declared size of each axis, if it is a number.
fn sizes(input: &proto::ValueInfo) -> Option<Vec<Option<usize>>> {
    let fixed = |dim: &proto::Dimension| usize::try_from(dim.size).ok().filter(|&size| size > 0);
    Some(tensor_type(input)?.shape.as_ref()?.dims.iter().map(fixed).collect())
}

/// The batch of an input with these sizes, which is its first axis. The only axis of a vector is a
/// batch only if its size is symbolic.
fn rows(sizes: &[Option<usize>]) -> Option<Batch> {
    match sizes {
        [None, ..] => Some(Batch::Any),
        [Some(rows), _, ..] => Some(Batch::Fixed(*rows)),
        _ => None,
    }
}

/// The type of an input, and the shape of one example of it.
fn example(input: &proto::ValueInfo, batch: Batch) -> Result<(Type, Shape)> {
    let fix_sizes = |cause: &str| {
        Refusal::new(
            cause,
            "export the model with fixed sizes, apart from the batch on the first axis",
        )
    };
    let declared = tensor_type(input).ok_or_else(|| unsupported("it is not a tensor"))?;
    let kind = decode_type(declared.data_type.into())?.0.computable()?;
    let mut sizes = sizes(input).ok_or_else(|| fix_sizes("it has no shape"))?;
    let axis = match (rows(&sizes), batch) {
        (None, _) | (Some(Batch::Fixed(1)), Batch::Any | Batch::Fixed(1)) => None,
        (Some(Batch::Fixed(own)), Batch::Fixed(rows)) if own != rows => {
            let cause = format!("it has a batch of {own}, but another input has a batch of {rows}");
            return Err(Refusal::new(
                cause,
                "export the model with the batch first in every input",
            ));
        }
        (Some(Batch::Fixed(rows)), _) if rows > limits::PARAMS => {
            return Err(too_large(format!("it has a batch of {rows}")));
        }
        (Some(_), _) => Some(0),
    };
    if let Some(axis) = axis {
        sizes[axis] = Some(1);
    }
    let dims = sizes.into_iter().collect::<Option<_>>();
    let dims = dims.ok_or_else(|| fix_sizes("an axis other than its first has no fixed size"))?;
    let shape = Shape { dims, batch: axis };
    shape.checked_volume()?;
    Ok((kind, shape))
}
