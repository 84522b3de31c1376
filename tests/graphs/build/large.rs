//! Models whose tensors or graphs are large. `tests/large.rs` knows their results in closed form.

use crate::onnx::Attribute::{Int, Ints};
use crate::onnx::{INT64, Model};

pub fn models() -> [(&'static str, Model); 7] {
    [
        ("million", million()),
        ("elements", elements()),
        ("table", table()),
        ("points", points()),
        ("attention", attention()),
        ("stages", stages()),
        ("slices", slices()),
    ]
}

/// The powers of a matrix of 2^24 values, all of which are needed again at the end.
pub fn past_the_memory_limit() -> Model {
    let mut model = Model::default();
    let (column, shape) = (model.input(&[4096, 1]), model.ints(&[1, 4096, 4096]));
    let mut powers = vec![model.node("Expand", &[column, shape])];
    for at in 0..20 {
        powers.push(model.node("MatMul", &[powers[at], powers[0]]));
    }
    let product = powers.into_iter().rev().reduce(|a, b| model.node("MatMul", &[a, b]));
    model.output(product.expect("there are powers"));
    model
}

/// The sums of the first 2, 3 and so on of some numbers: `count` reductions of distinct lengths.
pub fn distinct_reductions(count: usize) -> Model {
    let mut model = Model::default();
    let (x, axes) = (model.input(&[count + 1]), model.ints(&[1]));
    for end in 2..count as i64 + 2 {
        let first = model.slice(x, 1, [0, end, 1]);
        let sum = model.node("ReduceSum", &[first, axes]);
        model.output(sum);
    }
    model
}

/// For each of 1,024 numbers, the sum of its distances to all.
fn million() -> Model {
    let mut model = Model::default();
    let column = model.input(&[1024, 1]);
    let row = model.node_with("Transpose", &[column], &[("perm", Ints(&[0, 2, 1]))]);
    let differences = model.node("Sub", &[column, row]);
    let (distances, axes) = (model.node("Abs", &[differences]), model.ints(&[1]));
    let sums = model.node("ReduceSum", &[distances, axes]);
    model.output(sums);
    model
}

/// Looks up 2^24 numbers, each in its own row.
fn elements() -> Model {
    let mut model = Model::default();
    let (row, shape) = (model.input(&[1, 4096]), model.ints(&[1, 4096, 4096]));
    let matrix = model.node("Expand", &[row, shape]);
    let indices = model.node_with("Cast", &[matrix], &[("to", Int(INT64))]);
    let taken = model.node_with("GatherElements", &[matrix, indices], &[("axis", Int(2))]);
    let last = model.slice(taken, 1, [4095, 4096, 1]);
    model.output(last);
    model
}

/// Two rows of a table whose numbers count up from one half. Whole numbers would be labels.
fn table() -> Model {
    let mut model = Model::default();
    let (x, table) =
        (model.input(&[2]), model.floats(&[50_000, 4], (0..200_000).map(|n| n as f32 + 0.5)));
    let indices = model.node_with("Cast", &[x], &[("to", Int(INT64))]);
    let rows = model.node("Gather", &[table, indices]);
    model.output(rows);
    model
}

/// Takes each of 4,096 points from `(x, y, z)` to `(2z, x, x + y)`.
fn points() -> Model {
    let mut model = Model::default();
    let points = model.input(&[4096, 3]);
    let matrix = model.floats(&[3, 3], [0.0, 1.0, 1.0, 0.0, 0.0, 1.0, 2.0, 0.0, 0.0]);
    let moved = model.node("MatMul", &[points, matrix]);
    model.output(moved);
    model
}

/// `softmax(x xᵀ) x`, for 32 tokens of 32 features.
fn attention() -> Model {
    let mut model = Model::default();
    let x = model.input(&[32, 32]);
    let keys = model.node_with("Transpose", &[x], &[("perm", Ints(&[0, 2, 1]))]);
    let scores = model.node("MatMul", &[x, keys]);
    let weights = model.node("Softmax", &[scores]);
    let y = model.node("MatMul", &[weights, x]);
    model.output(y);
    model
}

/// 300 softmaxes on the same two rows, each of which adds an input and is an output.
fn stages() -> Model {
    let mut model = Model::default();
    let x = model.input(&[2, 301]);
    let mut y = model.slice(x, 2, [0, 2, 1]);
    for at in 0..300 {
        let window = model.slice(x, 2, [at, at + 2, 1]);
        let sum = model.node("Add", &[y, window]);
        y = model.node("Softmax", &[sum]);
        model.output(y);
    }
    model
}

/// The largest of 4,000 windows of four numbers.
fn slices() -> Model {
    let mut model = Model::default();
    let x = model.input(&[4003]);
    let windows: Vec<_> = (0..4000).map(|at| model.slice(x, 1, [at, at + 4, 1])).collect();
    let largest = model.node("Max", &windows);
    model.output(largest);
    model
}

/// Two delays, each within the limit on what a stream remembers.
pub fn past_the_state_limit() -> Model {
    let mut model = Model::default();
    let mut x = model.input(&[1]);
    for _ in 0..2 {
        let pads = model.ints(&[5_000_000, 0, 0, 0]);
        let padded = model.node("Pad", &[x, pads]);
        let earlier = model.slice(padded, 0, [0, -5_000_000, 1]);
        x = model.node("Add", &[x, earlier]);
    }
    model.output(x);
    model
}
