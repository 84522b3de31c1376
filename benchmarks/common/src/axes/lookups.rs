//! Models that look up rows of tables. Indices come in as floats, as a data frame holds them.

use std::iter::zip;

use anyhow::{Result, ensure};
use fastrand::Rng;
use rten_onnx::onnx::DataType;

use crate::Activation::Relu;
use crate::layers::Mlp;
use crate::onnx::{Attribute, Graph, Spelling, Value};
use crate::spec::Sizes;
use crate::{Model, random};

/// `nn.Embedding`
struct Table {
    rows: usize,
    width: usize,
    values: Vec<f32>,
}

impl Table {
    fn random(rng: &mut Rng, rows: usize, width: usize) -> Self {
        Self { rows, width, values: random::uniform(rng, rows * width, -1.0..1.0) }
    }

    /// `table(x[:, column].long())`
    fn write(&self, graph: &mut Graph, x: Value, column: usize) -> Value {
        let column = graph.int(column as i64);
        let index = graph.op_with("Gather", &[x, column], &[("axis", Attribute::Int(1))]);
        let index =
            graph.op_with("Cast", &[index], &[("to", Attribute::Int(DataType::INT64.0.into()))]);
        let table = graph.weights(&[self.rows, self.width], &self.values);
        graph.op("Gather", &[table, index])
    }

    fn row(&self, index: f64) -> impl Iterator<Item = f64> {
        self.values[index as usize * self.width..][..self.width].iter().map(|&x| x.into())
    }
}

/// One lookup into an MLP. The inputs draw from `used` rows, scattered over the table, so tables of
/// any size can ask the same of the caches.
pub struct Embedding {
    mlp: Mlp,
    table: Table,
    used: Vec<usize>,
}

impl Embedding {
    pub fn random(rng: &mut Rng, sizes: Sizes) -> Result<Self> {
        let [rows, used, width, hidden] = sizes.get(["rows", "used", "width", "hidden"])?;
        ensure!(used <= rows, "cannot use {used} of {rows} rows");
        Ok(Self {
            mlp: Mlp::random(rng, [width, hidden, 1], Relu),
            table: Table::random(rng, rows, width),
            used: rng.choose_multiple(0..rows, used),
        })
    }
}

impl Model for Embedding {
    fn input_shape(&self) -> Vec<usize> {
        vec![1]
    }

    fn output_shape(&self) -> Vec<usize> {
        vec![self.mlp.last.outputs]
    }

    fn write(&self, graph: &mut Graph, x: Value, spelling: Spelling) -> Value {
        let row = self.table.write(graph, x, 0);
        self.mlp.write(graph, row, spelling)
    }

    fn evaluate(&self, x: &[f64]) -> Vec<f64> {
        self.mlp.evaluate(&Vec::from_iter(self.table.row(x[0])))
    }

    fn draw_input(&self, rng: &mut Rng) -> Vec<f32> {
        vec![self.used[rng.usize(..self.used.len())] as f32]
    }
}

/// A lookup for each categorical column, joined with the numeric columns, into an MLP. The tables
/// grow evenly to `rows` rows.
pub struct Tabular {
    tables: Vec<Table>,
    numbers: usize,
    mlp: Mlp,
}

impl Tabular {
    pub fn random(rng: &mut Rng, sizes: Sizes) -> Result<Self> {
        let [tables, rows, width, numbers, hidden] =
            sizes.get(["tables", "rows", "width", "numbers", "hidden"])?;
        let mlp = Mlp::random(rng, [tables * width + numbers, hidden, 1], Relu);
        let table = |nth: usize| Table::random(rng, (nth * rows).div_ceil(tables), width);
        Ok(Self { tables: (1..=tables).map(table).collect(), numbers, mlp })
    }
}

impl Model for Tabular {
    fn input_shape(&self) -> Vec<usize> {
        vec![self.tables.len() + self.numbers]
    }

    fn output_shape(&self) -> Vec<usize> {
        vec![self.mlp.last.outputs]
    }

    fn write(&self, graph: &mut Graph, x: Value, spelling: Spelling) -> Value {
        let tables = self.tables.iter().enumerate();
        let mut parts: Vec<_> =
            tables.map(|(column, table)| table.write(graph, x, column)).collect();
        let [start, end, axis] = [self.tables.len() as i64, i64::MAX, 1].map(|i| graph.ints(&[i]));
        parts.push(graph.op("Slice", &[x, start, end, axis]));
        let features = graph.op_with("Concat", &parts, &[("axis", Attribute::Int(1))]);
        self.mlp.write(graph, features, spelling)
    }

    fn evaluate(&self, x: &[f64]) -> Vec<f64> {
        let (indices, numbers) = x.split_at(self.tables.len());
        let rows = zip(&self.tables, indices).flat_map(|(table, &index)| table.row(index));
        self.mlp.evaluate(&Vec::from_iter(rows.chain(numbers.iter().copied())))
    }

    fn draw_input(&self, rng: &mut Rng) -> Vec<f32> {
        let indices = self.tables.iter().map(|table| rng.usize(..table.rows) as f32).collect();
        [indices, random::normal(rng, self.numbers)].concat()
    }
}
