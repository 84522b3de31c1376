//! The parts of TensorFlow Lite's `schema.fbs` that say what a model computes.
//!
//! Every index in a decoded model is in range. The cause of each refusal continues a sentence that
//! starts with the file's path.

use std::collections::HashMap;
use std::fmt::{self, Display};

use planus::Vector;

use super::flat::{Table, Tables};
use super::names;
use crate::error::Refusal;
use crate::limits::tflite::{ENTRIES, NAME_BYTES, TABLES};
use crate::limits::{RANK, TENSORS};
use crate::tensors::refusals::{damaged, truncated};
use crate::text::printable;

type Result<T> = std::result::Result<T, Refusal>;

const IDENTIFIER: &[u8] = b"TFL3";
const VERSION: u32 = 3;

pub struct Model<'a> {
    /// There is at least one, and the first is the model's own.
    pub subgraphs: Vec<Subgraph<'a>>,
    pub signatures: Vec<SignatureDef<'a>>,
}

pub struct Subgraph<'a> {
    pub tensors: Vec<TensorInfo<'a>>,
    pub inputs: Vec<usize>,
    pub outputs: Vec<usize>,
    pub operators: Vec<Operator<'a>>,
    /// For each tensor, the position of the one operator that writes it.
    producers: Vec<Option<usize>>,
}

pub struct TensorInfo<'a> {
    pub name: &'a str,
    /// A `TensorType`.
    pub kind: u8,
    pub shape: Vec<i32>,
    /// The shape with -1 for each open size. Empty if there is none.
    pub shape_signature: Vec<i32>,
    /// Empty unless it is a constant.
    pub data: &'a [u8],
    /// Present if its integers stand for real numbers.
    pub scales: Option<Scales<'a>>,
    /// The interpreter keeps it from one call to the next.
    pub is_variable: bool,
    pub is_sparse: bool,
    /// Its numbers are in another file.
    pub is_external: bool,
}

/// One scale and one zero point, or one for each entry along an axis.
#[derive(Clone, Copy)]
pub struct Scales<'a> {
    pub scales: Vector<'a, f32>,
    pub zero_points: Vector<'a, i64>,
    pub axis: i32,
    /// Whether it has a scheme of its own in their place, such as one by blocks.
    pub has_details: bool,
}

pub struct Operator<'a> {
    pub code: Code<'a>,
    /// `None` is an optional input that is left out.
    pub inputs: Vec<Option<usize>>,
    pub outputs: Vec<usize>,
    pub options: Table<'a>,
    /// The table's place in the union `BuiltinOptions`, or 256 more than that in `BuiltinOptions2`.
    pub options_type: u16,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Code<'a> {
    Builtin(&'static str),
    Custom(&'a str),
    /// A builtin operator that has no name here.
    Unknown(i32),
}

pub struct SignatureDef<'a> {
    pub key: &'a str,
    pub subgraph: u32,
    pub inputs: Aliases<'a>,
    pub outputs: Aliases<'a>,
}

/// The names that a signature gives to tensors.
pub type Aliases<'a> = HashMap<usize, &'a str>;

impl<'a> Model<'a> {
    pub fn decode(file: &'a [u8]) -> Result<Self> {
        if file.get(4..8) != Some(IDENTIFIER) {
            return Err(damaged("it does not start as a TFLite model does"));
        }
        let (root, mut decoder) = (Table::root(file)?, Decoder { file, tables: 0, entries: 0 });
        let version: u32 = root.field(0)?;
        if version != VERSION {
            let cause = format!("has version {version} of TFLite's schema, and not {VERSION}");
            return Err(Refusal::new(cause, "convert the model again"));
        }
        let codes = decoder.list(root, 1, Decoder::code)?;
        let buffers = decoder.list(root, 4, |decoder, buffer| decoder.buffer(buffer))?;
        let subgraphs =
            decoder.list(root, 2, |decoder, table| decoder.subgraph(table, &codes, &buffers))?;
        if subgraphs.is_empty() {
            return Err(damaged("it has no graph"));
        }
        Ok(Self { subgraphs, signatures: decoder.list(root, 7, Decoder::signature)? })
    }
}

impl<'a> Subgraph<'a> {
    pub fn producer(&self, tensor: usize) -> Option<&Operator<'a>> {
        Some(&self.operators[self.producers[tensor]?])
    }
}

impl Display for Code<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Builtin(name) => f.write_str(name),
            Self::Custom(name) => f.write_str(&printable(name)),
            Self::Unknown(number) => write!(f, "operator number {number}"),
        }
    }
}

/// Counts what it decodes, since any number of references can share one table, list or name.
struct Decoder<'a> {
    file: &'a [u8],
    tables: usize,
    entries: usize,
}

impl<'a> Decoder<'a> {
    fn code(&mut self, table: Table<'a>) -> Result<Code<'a>> {
        // The first field was a byte, and stays at 127 for the operators that came after that.
        let number = table.field::<i32>(3)?.max(table.field::<i8>(0)?.into());
        Ok(match names::of_operator(number) {
            Some("CUSTOM") => Code::Custom(self.name(table, 1)?),
            Some(name) => Code::Builtin(name),
            None => Code::Unknown(number),
        })
    }

    fn buffer(&self, table: Table<'a>) -> Result<&'a [u8]> {
        let (start, size): (u64, u64) = (table.field(1)?, table.field(2)?);
        if start <= 1 {
            return table.field(0);
        }
        // Its bytes follow the FlatBuffer.
        let [start, size] = [start, size].map(|count| count.try_into().unwrap_or(usize::MAX));
        let bytes = self.file.get(start..).and_then(|rest| rest.get(..size));
        bytes.ok_or_else(|| truncated("it ends within a tensor"))
    }

    fn subgraph(
        &mut self,
        table: Table<'a>,
        codes: &[Code<'a>],
        buffers: &[&'a [u8]],
    ) -> Result<Subgraph<'a>> {
        let tensors = self.list(table, 0, |decoder, tensor| decoder.tensor(tensor, buffers))?;
        let count = tensors.len();
        let (inputs, outputs) = (self.indices(table, 1, count)?, self.indices(table, 2, count)?);
        let operators =
            self.list(table, 3, |decoder, operator| decoder.operator(operator, codes, count))?;
        let mut producers = vec![None; count];
        for (position, operator) in operators.iter().enumerate() {
            for &output in &operator.outputs {
                if producers[output].replace(position).is_some() {
                    return Err(damaged("it writes a tensor twice"));
                }
            }
        }
        if inputs.iter().any(|&input| producers[input].is_some()) {
            return Err(damaged("it writes to one of its inputs"));
        }
        Ok(Subgraph { tensors, inputs, outputs, operators, producers })
    }

    fn tensor(&mut self, table: Table<'a>, buffers: &[&'a [u8]]) -> Result<TensorInfo<'a>> {
        let (kind, quantization) = (table.field(1)?, table.table(4)?);
        let scales = Scales {
            scales: quantization.get(2)?.unwrap_or(Vector::new_empty()),
            zero_points: quantization.get(3)?.unwrap_or(Vector::new_empty()),
            axis: quantization.field(6)?,
            has_details: quantization.has(5),
        };
        let is_quantized = names::of_type(kind).contains("int")
            && (!scales.scales.is_empty() || scales.has_details);
        Ok(TensorInfo {
            name: self.name(table, 3)?,
            kind,
            shape: self.ints(table, 0, RANK)?,
            shape_signature: self.ints(table, 7, RANK)?,
            // The first buffer stands for none.
            data: match table.field::<u32>(2)? {
                0 => &[],
                at => buffers.get(at as usize).ok_or_else(|| lacks("a buffer"))?,
            },
            scales: is_quantized.then_some(scales),
            is_variable: table.field(5)?,
            is_sparse: table.has(6),
            is_external: table.field::<u32>(10)? != 0,
        })
    }

    fn operator(
        &mut self,
        table: Table<'a>,
        codes: &[Code<'a>],
        tensors: usize,
    ) -> Result<Operator<'a>> {
        let optional = |at| (at != -1).then(|| index(at, tensors)).transpose();
        let (options_type, options) = match table.field::<u8>(11)? {
            0 => (table.field::<u8>(3)?.into(), table.table(4)?),
            second => (256 + u16::from(second), table.table(12)?),
        };
        Ok(Operator {
            code: *codes
                .get(table.field::<u32>(0)? as usize)
                .ok_or_else(|| lacks("an operator"))?,
            inputs: self
                .ints(table, 1, TENSORS)?
                .into_iter()
                .map(optional)
                .collect::<Result<_>>()?,
            outputs: self.indices(table, 2, tensors)?,
            options,
            options_type,
        })
    }

    fn signature(&mut self, table: Table<'a>) -> Result<SignatureDef<'a>> {
        let alias = |decoder: &mut Self, entry: Table<'a>| {
            Ok((entry.field::<u32>(1)? as usize, decoder.name(entry, 0)?))
        };
        Ok(SignatureDef {
            key: self.name(table, 2)?,
            subgraph: table.field(4)?,
            inputs: self.list(table, 0, alias)?.into_iter().collect(),
            outputs: self.list(table, 1, alias)?.into_iter().collect(),
        })
    }

    fn list<T>(
        &mut self,
        table: Table<'a>,
        field: usize,
        mut decode: impl FnMut(&mut Self, Table<'a>) -> Result<T>,
    ) -> Result<Vec<T>> {
        let Some(tables) = table.get::<Tables>(field)? else { return Ok(Vec::new()) };
        self.tables += tables.len;
        within(self.tables, TABLES, "tensors, operators and buffers")?;
        tables.iter().map(|table| decode(self, table?)).collect()
    }

    fn ints(&mut self, table: Table<'a>, field: usize, most: usize) -> Result<Vec<i32>> {
        let numbers = table.ints(field)?;
        self.entries += numbers.len();
        within(numbers.len(), most, "entries in one list")?;
        within(self.entries, ENTRIES, "entries in its lists")?;
        Ok(numbers.iter().collect())
    }

    fn indices(&mut self, table: Table<'a>, field: usize, tensors: usize) -> Result<Vec<usize>> {
        self.ints(table, field, TENSORS)?.into_iter().map(|at| index(at, tensors)).collect()
    }

    /// The converter joins the names of all that it fuses, so only the start of one is kept.
    fn name(&self, table: Table<'a>, field: usize) -> Result<&'a str> {
        let bytes: &[u8] = table.field(field)?;
        let mut chunks = bytes[..bytes.len().min(NAME_BYTES)].utf8_chunks();
        Ok(chunks.next().map_or("", |chunk| chunk.valid()))
    }
}

fn index(index: i32, tensors: usize) -> Result<usize> {
    usize::try_from(index).ok().filter(|&index| index < tensors).ok_or_else(|| lacks("a tensor"))
}

fn lacks(what: &str) -> Refusal {
    damaged(format!("it refers to {what} that it does not have"))
}

fn within(count: usize, limit: usize, what: &str) -> Result<()> {
    if count > limit {
        return Err(Refusal::new(
            format!("has more than the limit of {limit} {what}"),
            "use a smaller model",
        ));
    }
    Ok(())
}
