//! FlatBuffers tables, whose fields are known by their positions in the schema.
//!
//! `planus` checks the bounds of each access as it is made. The `flatbuffers` crate would need
//! generated code, or `unsafe` here.

use planus::errors::ErrorKind;
use planus::{SliceWithStartOffset, TableRead, Vector, table_reader};

use crate::error::Refusal;
use crate::tensors::refusals::damaged;

type Result<T> = std::result::Result<T, Refusal>;

#[derive(Clone, Copy)]
pub struct Table<'a>(Option<table_reader::Table<'a>>);

/// A vector of tables.
pub struct Tables<'a> {
    offsets: SliceWithStartOffset<'a>,
    pub len: usize,
}

const OFFSET_BYTES: usize = size_of::<u32>();

impl<'a> Table<'a> {
    /// Stands for a table that was left out. All its fields have their defaults.
    pub const ABSENT: Self = Self(None);

    pub fn root(buffer: &'a [u8]) -> Result<Self> {
        Self::from_buffer(SliceWithStartOffset { buffer, offset_from_start: 0 }, 0).map_err(garbled)
    }

    pub fn get<T: TableRead<'a>>(self, field: usize) -> Result<Option<T>> {
        self.0.map_or(Ok(None), |table| table.access(field, "", "").map_err(garbled))
    }

    /// A field whose default is zero, false or empty.
    pub fn field<T: TableRead<'a> + Default>(self, field: usize) -> Result<T> {
        Ok(self.get(field)?.unwrap_or_default())
    }

    pub fn table(self, field: usize) -> Result<Self> {
        Ok(self.get(field)?.unwrap_or(Self::ABSENT))
    }

    pub fn has(self, field: usize) -> bool {
        !matches!(self.get::<u8>(field), Ok(None))
    }

    pub fn ints(self, field: usize) -> Result<Vector<'a, i32>> {
        Ok(self.get(field)?.unwrap_or(Vector::new_empty()))
    }
}

impl<'a> Tables<'a> {
    pub fn iter(&self) -> impl Iterator<Item = Result<Table<'a>>> {
        (0..self.len).map(|at| Table::from_buffer(self.offsets, at * OFFSET_BYTES).map_err(garbled))
    }
}

impl<'a> TableRead<'a> for Table<'a> {
    fn from_buffer(
        buffer: SliceWithStartOffset<'a>,
        offset: usize,
    ) -> std::result::Result<Self, ErrorKind> {
        table_reader::Table::from_buffer(buffer, offset).map(Some).map(Self)
    }
}

impl<'a> TableRead<'a> for Tables<'a> {
    fn from_buffer(
        buffer: SliceWithStartOffset<'a>,
        offset: usize,
    ) -> std::result::Result<Self, ErrorKind> {
        let len = Vector::<u32>::from_buffer(buffer, offset)?.len();
        let vector = buffer.advance(offset)?.advance(u32::from_buffer(buffer, offset)? as usize)?;
        Ok(Self { offsets: vector.advance(OFFSET_BYTES)?, len })
    }
}

fn garbled<E>(_: E) -> Refusal {
    damaged("it is cut short or garbled")
}
