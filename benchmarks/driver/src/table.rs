//! The plan of a table, with a network a row and a contender a column.

use anyhow::Result;
use common::Feed;
use common::streams::StreamChain;

use crate::networks::Shape;
use crate::program::{Isa, Program};

pub struct Table {
    pub title: String,
    pub comparison: Comparison,
    pub shapes: Vec<Shape>,
    /// The first is always ours.
    pub columns: Vec<Column>,
}

impl Table {
    pub fn new(
        title: &str,
        isa: Isa,
        comparison: Comparison,
        shapes: &[Shape],
        columns: Vec<Column>,
    ) -> Self {
        let limit = if isa == Isa::Avx2 { ", AVX2" } else { "" };
        Self { title: format!("{title}{limit}"), comparison, shapes: shapes.to_vec(), columns }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Comparison {
    /// The other columns, if there are any, are peers.
    Peers,
    /// As `Peers`, for models that are no chains.
    Models,
    /// As `Models`, without a share of peak.
    Engines,
    /// Each of our columns is followed by a peer's, and shares a cell with it.
    Pairs,
    /// Each column is set against the first.
    FirstColumn,
    /// The same, as multiples of its time.
    Multiples,
    /// As `Multiples`, where a figure is for making a network and not for running a row.
    Events,
    /// Each column is set against the multiply-add peak.
    Peak,
    /// The rows differ by one step.
    Plain,
    /// The only column's blocks are timed one by one.
    Latency,
}

/// A contender at one batch size. Its figure is that of its fastest variant.
#[derive(Clone)]
pub struct Column {
    pub label: String,
    pub batch: usize,
    pub feed: Feed,
    /// Whether it runs a dense network like each row's stream, in place of the stream.
    pub is_dense_twin: bool,
    pub variants: Vec<(Program, String)>,
    /// What takes its place in the rows of streams, in a table that has models too.
    pub for_streams: Option<Box<Column>>,
}

impl Column {
    /// Each method of each program is a variant.
    pub fn new(label: &str, programs: &[Program], methods: &[&str], batch: usize) -> Self {
        let variants = |&program| methods.iter().map(move |&method| (program, method.into()));
        let variants = programs.iter().flat_map(variants).collect();
        Self {
            label: label.into(),
            batch,
            feed: Feed::Signal,
            is_dense_twin: false,
            variants,
            for_streams: None,
        }
    }

    /// Leaves the rows of streams to `other`, whose batch is then one step of as many streams.
    pub fn or(self, other: Self) -> Self {
        Self { for_streams: Some(Box::new(Self { feed: Feed::Streams, ..other })), ..self }
    }

    /// The column that fills this row.
    pub fn at(&self, shape: &Shape) -> &Self {
        self.for_streams.as_deref().filter(|_| shape.is_stream()).unwrap_or(self)
    }

    /// What it runs in this row.
    pub fn spec(&self, shape: &Shape) -> Result<String> {
        if self.is_dense_twin {
            Ok(shape.spec.parse::<StreamChain>()?.dense_twin())
        } else {
            Ok(shape.spec.clone())
        }
    }
}

/// With commas between the thousands.
pub fn count(number: usize) -> String {
    match number {
        0..1000 => number.to_string(),
        _ => format!("{},{:03}", count(number / 1000), number % 1000),
    }
}
