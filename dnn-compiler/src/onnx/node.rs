//! One use of an operator, as its lowering sees it.
//!
//! It remembers which inputs and attributes were asked for. Any other might change the meaning,
//! so [`OnnxNode::finish`] refuses it.

use std::cell::Cell;
use std::collections::HashMap;
use std::rc::Rc;

use super::interleaved::Interleaved;
use super::proto::{self, Attribute};
use crate::builder::TensorBuilder;
use crate::builder::fault::{Fault, Outcome, Result, Severity, invalid, mixes_rows, unsupported};
use crate::builder::tensor::Tensor;
use crate::error::Refusal;
use crate::text::quoted;

/// What a name in a graph stands for.
#[derive(Clone)]
pub enum Item {
    Tensor(Tensor),
    Interleaved(Interleaved),
    Sequence(Rc<[Tensor]>),
    /// A sequence of the entries along this tensor's first axis.
    Stacked(Tensor),
    Counter(Counter),
    /// An optional input that is left out.
    Absent,
}

/// One number that differs from turn to turn of a loop, and does not depend on the input.
#[derive(Clone)]
pub struct Counter {
    /// A constant with an entry for each turn.
    pub numbers: Tensor,
    /// Its axes, all of size 1.
    pub rank: usize,
    /// How many loops are around its own.
    pub level: usize,
}

impl Item {
    pub fn tensors(&self) -> &[Tensor] {
        match self {
            Self::Tensor(x) | Self::Interleaved(Interleaved(x)) | Self::Stacked(x) => {
                std::slice::from_ref(x)
            }
            Self::Sequence(tensors) => tensors,
            Self::Counter(_) | Self::Absent => &[],
        }
    }
}

/// What each name in a graph stands for, or why it cannot be computed.
pub type Values<'m> = HashMap<&'m str, Outcome<Item>>;

pub struct OnnxNode<'a> {
    /// The version of the operator's domain that the model imports.
    pub opset: i64,
    /// The tensor in the attribute `value`.
    pub value: Option<Tensor>,
    pub proto: &'a proto::Node,
    /// What messages call this node.
    pub subject: &'a str,
    inputs: Vec<(Item, Cell<bool>)>,
    attributes: Vec<(&'a str, &'a Attribute, Cell<bool>)>,
}

impl<'a> OnnxNode<'a> {
    pub fn new(
        proto: &'a proto::Node,
        subject: &'a str,
        opset: i64,
        inputs: Vec<Item>,
        attributes: &[(&'a str, &'a Attribute)],
    ) -> Self {
        let inputs = inputs.into_iter().map(|item| (item, Cell::new(false))).collect();
        let attributes = attributes.iter().map(|&(name, value)| (name, value, Cell::new(false)));
        Self { opset, value: None, proto, subject, inputs, attributes: attributes.collect() }
    }

    pub fn operator(&self) -> &str {
        &self.proto.operator
    }

    pub fn fault(&self, reason: Refusal, severity: Severity) -> Rc<Fault> {
        Fault::new(self.subject, reason, severity)
    }

    /// The fault of a supported operator that is used in a way that cannot be compiled.
    pub fn misused(&self, b: &TensorBuilder, reason: Refusal) -> Rc<Fault> {
        self.fault(b.reworded(reason), Severity::Usage)
    }

    pub fn finish(&self) -> Result<()> {
        if let Some((name, ..)) = self.attributes.iter().find(|(.., asked)| !asked.get()) {
            let (name, opset) = (quoted(name), self.opset);
            return Err(unsupported(format!(
                "its attribute {name} is not supported at opset {opset}"
            )));
        }
        if self.inputs.iter().any(|(item, asked)| !asked.get() && !matches!(item, Item::Absent)) {
            return Err(invalid(format!(
                "it has more inputs than it takes at opset {}",
                self.opset
            )));
        }
        Ok(())
    }

    pub fn items(&self) -> impl Iterator<Item = &Item> {
        self.inputs.iter().map(|(item, _)| item)
    }

    pub fn tensors(&self) -> impl Iterator<Item = &Tensor> {
        self.inputs
            .iter()
            .filter_map(|(item, _)| if let Item::Tensor(x) = item { Some(x) } else { None })
    }

    pub fn items_mut(&mut self) -> impl Iterator<Item = &mut Item> {
        self.inputs.iter_mut().map(|(item, _)| item)
    }

    /// Puts `others` in the places of [`Self::tensors`].
    pub fn replace_tensors(&mut self, others: &[Tensor]) {
        let tensors = self.items_mut().filter(|item| matches!(item, Item::Tensor(_)));
        tensors.zip(others).for_each(|(item, x)| *item = Item::Tensor(x.clone()));
    }

    pub fn output_count(&self) -> usize {
        self.proto.outputs.len()
    }

    /// Whether any output but the first has a name.
    pub fn has_further_outputs(&self) -> bool {
        self.proto.outputs.iter().skip(1).any(|name| !name.is_empty())
    }

    pub fn item(&self, position: usize) -> &Item {
        let Some((item, asked)) = self.inputs.get(position) else { return &Item::Absent };
        asked.set(true);
        item
    }

    pub fn optional(&self, position: usize) -> Result<Option<&Tensor>> {
        match self.item(position) {
            Item::Tensor(tensor) => Ok(Some(tensor)),
            Item::Absent => Ok(None),
            Item::Interleaved(_) => Err(mixes_rows()),
            Item::Sequence(_) | Item::Stacked(_) => {
                Err(unsupported("it is given a sequence of tensors"))
            }
            Item::Counter(_) => Err(unsupported("it is given a loop's counter")),
        }
    }

    pub fn input(&self, position: usize) -> Result<&Tensor> {
        self.optional(position)?.ok_or_else(|| invalid(format!("it lacks input {position}")))
    }

    /// All inputs, of which there is at least one.
    pub fn inputs(&self) -> Result<Vec<Tensor>> {
        (0..self.inputs.len().max(1)).map(|position| self.input(position).cloned()).collect()
    }

    pub fn interleaved(&self, position: usize) -> Option<&Interleaved> {
        if let Item::Interleaved(matrix) = self.item(position) { Some(matrix) } else { None }
    }

    /// An input that must be finite if it is a constant.
    pub fn weight(&self, position: usize) -> Result<&Tensor> {
        self.input(position)?.finite(&self.proto.inputs[position])
    }

    /// An input that is added to a layer's sums: a bias, a mask, or both in one.
    pub fn bias(&self, position: usize) -> Result<&Tensor> {
        self.input(position)?.finite_or_mask(&self.proto.inputs[position])
    }

    pub fn optional_bias(&self, position: usize) -> Result<Option<&Tensor>> {
        self.optional(position)?.map(|_| self.bias(position)).transpose()
    }

    /// A list that was the attribute `name` until it became an input at opset `since`.
    pub fn list(&self, name: &str, position: usize, since: i64) -> Result<Option<Vec<i64>>> {
        if self.opset < since {
            return Ok(self.ints(name)?.map(Vec::from));
        }
        self.optional(position)?.map(Tensor::ints).transpose()
    }

    /// Accepts attributes that cannot change a result here.
    pub fn ignore(&self, names: &[&str]) {
        for (_, _, asked) in self.attributes.iter().filter(|(name, ..)| names.contains(name)) {
            asked.set(true);
        }
    }

    pub fn attribute(&self, name: &str, kind: i32) -> Result<Option<&'a Attribute>> {
        let Some((_, attribute, asked)) = self.attributes.iter().find(|(own, ..)| *own == name)
        else {
            return Ok(None);
        };
        asked.set(true);
        if attribute.kind != kind {
            return Err(invalid(format!("its attribute `{name}` has the wrong type")));
        }
        Ok(Some(attribute))
    }

    pub fn optional_int(&self, name: &str) -> Result<Option<i64>> {
        Ok(self.attribute(name, Attribute::INT)?.map(|attribute| attribute.int))
    }

    pub fn required_int(&self, name: &str) -> Result<i64> {
        required(name, self.optional_int(name)?)
    }

    pub fn int(&self, name: &str, default: i64) -> Result<i64> {
        Ok(self.optional_int(name)?.unwrap_or(default))
    }

    pub fn flag(&self, name: &str, default: bool) -> Result<bool> {
        Ok(self.int(name, default.into())? != 0)
    }

    pub fn optional_float(&self, name: &str) -> Result<Option<f32>> {
        Ok(self.attribute(name, Attribute::FLOAT)?.map(|attribute| attribute.float))
    }

    /// A finite coefficient.
    pub fn float(&self, name: &str, default: f32) -> Result<f32> {
        match self.optional_float(name)?.unwrap_or(default) {
            number if number.is_finite() => Ok(number),
            number => Err(invalid(format!("its attribute `{name}` is {number}"))),
        }
    }

    pub fn ints(&self, name: &str) -> Result<Option<&'a [i64]>> {
        Ok(self.attribute(name, Attribute::INTS)?.map(|attribute| &attribute.ints[..]))
    }

    pub fn required_ints(&self, name: &str) -> Result<&'a [i64]> {
        required(name, self.ints(name)?)
    }

    pub fn floats(&self, name: &str) -> Result<Option<&'a [f32]>> {
        Ok(self.attribute(name, Attribute::FLOATS)?.map(|attribute| &attribute.floats[..]))
    }

    /// The value that `choices` gives for a string attribute. The first choice is the default.
    pub fn choice<T: Copy>(&self, name: &str, choices: &[(&str, T)]) -> Result<T> {
        let Some(attribute) = self.attribute(name, Attribute::STRING)? else {
            return Ok(choices[0].1);
        };
        let text = String::from_utf8_lossy(&attribute.string);
        let found = choices.iter().find(|(choice, _)| *choice == text).map(|&(_, meaning)| meaning);
        found.ok_or_else(|| {
            unsupported(format!("its `{name}` is {}, which is not supported", quoted(&text)))
        })
    }
}

pub fn required<T>(name: &str, value: Option<T>) -> Result<T> {
    value.ok_or_else(|| invalid(format!("it lacks `{name}`")))
}
