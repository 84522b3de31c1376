//! One use of an operator, as its lowering sees it.

use planus::TableRead;

use super::flat::Table;
use super::schema::{Operator, Subgraph, TensorInfo};
use super::store::decode_type;
use crate::builder::fault::{Result, invalid, needs_floats, unsupported};
use crate::builder::tensor::{Tensor, Type};

pub struct Node<'n> {
    pub subgraph: &'n Subgraph<'n>,
    pub operator: &'n Operator<'n>,
    /// `None` is an input that is left out, or a variable.
    pub inputs: Vec<Option<Tensor>>,
}

/// A table of options in the schema.
#[derive(Clone, Copy)]
pub struct OptionsType {
    /// As [`Operator::options_type`].
    pub tag: u16,
    /// Any more would be of a later schema, and might change the meaning.
    pub fields: usize,
}

pub struct Options<'n>(Table<'n>);

impl Node<'_> {
    pub fn optional(&self, position: usize) -> Option<&Tensor> {
        self.inputs.get(position)?.as_ref()
    }

    pub fn input(&self, position: usize) -> Result<&Tensor> {
        self.optional(position).ok_or_else(|| invalid(format!("it lacks input {position}")))
    }

    /// All inputs, of which there is at least one.
    pub fn all(&self) -> Result<Vec<Tensor>> {
        (0..self.inputs.len().max(1)).map(|position| self.input(position).cloned()).collect()
    }

    pub fn floats(&self, position: usize) -> Result<&Tensor> {
        match self.input(position)? {
            x if x.kind.computable()?.is_whole() => Err(needs_floats()),
            x => Ok(x),
        }
    }

    /// An input that must be finite if it is a constant.
    pub fn weight(&self, position: usize) -> Result<&Tensor> {
        self.floats(position)?.finite(self.name(position))
    }

    /// An optional input that is added to a layer's sums: a bias, a mask, or both in one.
    pub fn bias(&self, position: usize) -> Result<Option<&Tensor>> {
        let finite = |_| self.floats(position)?.finite_or_mask(self.name(position));
        self.optional(position).map(finite).transpose()
    }

    fn name(&self, position: usize) -> &str {
        self.info(position).map_or("", |info| info.name)
    }

    /// What the file says of an input.
    pub fn info(&self, position: usize) -> Result<&TensorInfo<'_>> {
        let tensor = self.operator.inputs.get(position).copied().flatten();
        let tensor = tensor.ok_or_else(|| invalid(format!("it lacks input {position}")))?;
        Ok(&self.subgraph.tensors[tensor])
    }

    /// The same of each output.
    pub fn results(&self) -> impl Iterator<Item = &TensorInfo<'_>> {
        self.operator.outputs.iter().map(|&tensor| &self.subgraph.tensors[tensor])
    }

    /// What the file says of the first output.
    pub fn result(&self) -> Result<&TensorInfo<'_>> {
        self.results().next().ok_or_else(|| invalid("it has no result"))
    }

    /// The axis of `x` that an input names.
    pub fn axis(&self, position: usize, x: &Tensor) -> Result<usize> {
        x.shape.axis(self.input(position)?.int()?)
    }

    /// The type of the first output.
    pub fn result_type(&self) -> Result<Type> {
        Ok(decode_type(self.result()?.kind)?.0)
    }

    pub fn options(&self, expected: OptionsType) -> Result<Options<'_>> {
        Options::of(self.operator, expected)
    }
}

impl<'n> Options<'n> {
    pub fn of(operator: &Operator<'n>, OptionsType { tag, fields }: OptionsType) -> Result<Self> {
        /// More than the schema has added to any table so far.
        const LATER_FIELDS: usize = 16;
        match operator.options_type {
            0 => Ok(Self(Table::ABSENT)),
            own if own != tag => Err(invalid("it has the options of another operator")),
            _ if (fields..fields + LATER_FIELDS).any(|field| operator.options.has(field)) => {
                Err(unsupported("it has an option from a later version of TFLite"))
            }
            _ => Ok(Self(operator.options)),
        }
    }

    pub fn or<T: TableRead<'n>>(&self, field: usize, default: T) -> Result<T> {
        Ok(self.0.get(field).map_err(garbled)?.unwrap_or(default))
    }

    pub fn flag(&self, field: usize) -> Result<bool> {
        self.or(field, false)
    }

    /// The number of a variant of an enum.
    pub fn choice(&self, field: usize) -> Result<u8> {
        self.or(field, 0)
    }

    pub fn int(&self, field: usize) -> Result<i64> {
        self.or(field, 0i32).map(i64::from)
    }

    /// A finite coefficient.
    pub fn float(&self, field: usize) -> Result<f32> {
        Some(self.or(field, 0f32)?).filter(|number| number.is_finite()).ok_or_else(|| garbled(()))
    }

    /// Axes, or a shape.
    pub fn ints(&self, field: usize) -> Result<Vec<i64>> {
        let numbers = self.0.ints(field).ok().filter(|all| all.len() <= crate::limits::RANK);
        Ok(numbers.ok_or_else(|| garbled(()))?.iter().map(i64::from).collect())
    }
}

fn garbled<E>(_: E) -> crate::error::Refusal {
    invalid("its options are damaged")
}
