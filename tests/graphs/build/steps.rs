//! The steps of a random graph. Each keeps its numbers near the range of its operands.

use crate::draw::{Draw, Step, Tensor};
use crate::onnx::Attribute::{Float, Int, Ints};
use crate::onnx::{FLOAT, INT64, Name};

#[rustfmt::skip]
const STEPS: [Step; 22] = [
    smooth, smooth, positive, jump, binary, binary, select, dense, dense, product, row_function,
    reduce, running_sum, lookup, tied_layers, transpose, transpose, slice, gather, concat, tile,
    reshape,
];

impl Draw {
    pub fn step(&mut self, x: &Tensor) -> Tensor {
        self.choice(&STEPS)(self, x)
    }

    fn scaled(&mut self, x: Name, factor: f32) -> Name {
        let factor = self.model.float(factor);
        self.model.node("Mul", &[x, factor])
    }

    /// At least one half.
    fn positive(&mut self, x: Name) -> Name {
        let (size, half) = (self.model.node("Abs", &[x]), self.model.float(0.5));
        self.model.node("Add", &[size, half])
    }

    /// Something that broadcasts to the shape of `x`.
    fn operand(&mut self, x: &Tensor) -> Name {
        let (mut dims, mut computed) = (x.dims.clone(), self.twin(x).name);
        for (size, axis) in dims.iter_mut().zip(1..) {
            if self.random.u32(..3) == 0 {
                let at = self.random.i64(0..*size as i64);
                (*size, computed) = (1, self.model.slice(computed, axis, [at, at + 1, 1]));
            }
        }
        let skipped = self.random.usize(..=dims.len());
        if self.random.bool() { computed } else { self.constant(&dims[skipped..], 1.0) }
    }

    fn exact(&mut self) -> Tensor {
        self.earlier(|tensor| tensor.is_exact).expect("inputs are exact")
    }
}

#[rustfmt::skip]
const SMOOTH: [&str; 16] = [
    "Relu", "LeakyRelu", "Elu", "Selu", "Gelu", "Mish", "Softplus", "Tanh", "Sigmoid", "Neg", "Abs",
    "Erf", "Sin", "Cos", "HardSigmoid", "Softsign",
];

fn smooth(d: &mut Draw, x: &Tensor) -> Tensor {
    let mut y = x.name;
    for _ in 0..d.choice(&[1, 1, 2, 10]) {
        let operator = d.choice(&SMOOTH);
        y = d.model.node(operator, &[y]);
    }
    x.rounded(y)
}

/// A function that needs a positive operand.
fn positive(d: &mut Draw, x: &Tensor) -> Tensor {
    let (base, other) = (d.positive(x.name), d.operand(x));
    let bounded = d.model.node("Tanh", &[other]);
    x.rounded(match d.random.u32(..5) {
        0 => d.model.node("Sqrt", &[base]),
        1 => d.model.node("Log", &[base]),
        2 => d.model.node("Div", &[bounded, base]),
        3 => d.model.node("Pow", &[base, bounded]),
        _ => {
            let negative = d.model.node("Neg", &[base]);
            d.model.node("Exp", &[negative])
        }
    })
}

fn jump(d: &mut Draw, x: &Tensor) -> Tensor {
    if !x.is_exact {
        return smooth(d, x);
    }
    let (operator, spread) =
        (d.choice(&["Floor", "Ceil", "Round", "ArgMax"]), d.scaled(x.name, 4.0));
    if operator != "ArgMax" {
        return x.rounded(d.model.node(operator, &[spread]));
    }
    let (at, axis) = d.axis(x);
    let index = d.model.node_with(operator, &[x.name], &[("axis", Int(axis))]);
    let index = d.model.node_with("Cast", &[index], &[("to", Int(FLOAT))]);
    Tensor { dims: x.dims_with(at, 1), ..x.rounded(d.scaled(index, 1.0 / x.dims[at] as f32)) }
}

fn binary(d: &mut Draw, x: &Tensor) -> Tensor {
    let (operator, mut other) = (d.choice(&["Add", "Sub", "Mul", "Min", "Max"]), d.operand(x));
    if operator == "Mul" {
        other = d.model.node("Tanh", &[other]);
    }
    let mut operands = [x.name, other];
    d.random.shuffle(&mut operands);
    x.rounded(d.model.node(operator, &operands))
}

fn select(d: &mut Draw, x: &Tensor) -> Tensor {
    let Some(tested) = d.earlier(|other| other.is_exact && other.dims == x.dims) else {
        return binary(d, x);
    };
    let (operator, bound) = (d.choice(&["Less", "GreaterOrEqual", "Equal"]), d.model.float(0.25));
    let (condition, other) = (d.model.node(operator, &[tested.name, bound]), d.operand(x));
    x.rounded(d.model.node("Where", &[condition, other, x.name]))
}

fn dense(d: &mut Draw, x: &Tensor) -> Tensor {
    let last = x.dims.len() - 1;
    let (inputs, outputs) = (x.dims[last], d.size_along(x, last));
    let weights = d.constant(&[inputs, outputs], (inputs as f32).sqrt().recip());
    let mut y = d.model.node("MatMul", &[x.name, weights]);
    if d.random.bool() {
        let bias = d.constant(&[outputs], 1.0);
        y = d.model.node("Add", &[y, bias]);
    }
    if let Some(activation) = d.choice(&[None, Some("Relu"), Some("Tanh")]) {
        y = d.model.node(activation, &[y]);
    }
    Tensor { dims: x.dims_with(last, outputs), ..x.rounded(y) }
}

/// `x` times a transposed twin, or the other way round.
fn product(d: &mut Draw, x: &Tensor) -> Tensor {
    let [ref stacks @ .., rows, columns] = x.dims[..] else { return dense(d, x) };
    let most = 2 * d.largest;
    let fits = |side: usize| stacks.iter().product::<usize>() * side * side <= most;
    let mut order: Vec<i64> = (0..=x.dims.len() as i64).collect();
    order.swap(x.dims.len() - 1, x.dims.len());
    let twin = d.twin(x).name;
    let twin = d.model.node("Sin", &[twin]);
    let flipped = d.model.node_with("Transpose", &[twin], &[("perm", Ints(&order))]);
    let (factors, side, depth) = match fits(rows) && (d.random.bool() || !fits(columns)) {
        true => ([x.name, flipped], rows, columns),
        false => ([flipped, x.name], columns, rows),
    };
    let y = d.model.node("MatMul", &factors);
    Tensor { dims: [stacks, &[side, side]].concat(), ..x.rounded(d.scaled(y, 1.0 / depth as f32)) }
}

fn row_function(d: &mut Draw, x: &Tensor) -> Tensor {
    let ((at, axis), operator) =
        (d.axis(x), d.choice(&["Softmax", "LogSoftmax", "LayerNormalization"]));
    if operator != "LayerNormalization" {
        return x.rounded(d.model.node_with(operator, &[x.name], &[("axis", Int(axis))]));
    }
    let [scale, bias] = [(); 2].map(|()| d.constant(&x.dims[at..], 1.0));
    let attributes = [("axis", Int(axis)), ("epsilon", Float(0.1))];
    x.rounded(d.model.node_with(operator, &[x.name, scale, bias], &attributes))
}

fn reduce(d: &mut Draw, x: &Tensor) -> Tensor {
    let (mut dims, mut axes) = (x.dims.clone(), Vec::new());
    for _ in 0..d.choice(&[1, 1, 2]) {
        let (at, axis) = d.axis(x);
        dims[at] = 1;
        axes.push(axis);
    }
    axes.dedup();
    let operator = d.choice(&["ReduceMean", "ReduceMax", "ReduceMin", "ReduceProd"]);
    let operand = if operator == "ReduceProd" { d.model.node("Cos", &[x.name]) } else { x.name };
    let axes = d.model.ints(&axes);
    let y = d.model.node(operator, &[operand, axes]);
    match d.random.bool() {
        true => x.rounded(d.model.node("Sub", &[x.name, y])),
        false => Tensor { dims, ..x.rounded(y) },
    }
}

fn running_sum(d: &mut Draw, x: &Tensor) -> Tensor {
    let (at, axis) = d.axis(x);
    let (axis, [exclusive, reverse]) = (d.model.int(axis), [(); 2].map(|()| d.random.i64(0..2)));
    let attributes = [("exclusive", Int(exclusive)), ("reverse", Int(reverse))];
    let sums = d.model.node_with("CumSum", &[x.name, axis], &attributes);
    x.rounded(d.scaled(sums, 1.0 / x.dims[at] as f32))
}

/// Exact inputs from -1 to 1 become indices from one end of a table to the other.
fn lookup(d: &mut Draw, x: &Tensor) -> Tensor {
    let indices = |d: &mut Draw, source: Name, entries: usize| {
        let spread = d.scaled(source, entries as f32);
        d.model.node_with("Cast", &[spread], &[("to", Int(INT64))])
    };
    d.model.output(x.name);
    let source = d.exact();
    if d.random.bool() {
        let (table, (at, axis)) = (d.twin(&source).name, d.axis(&source));
        let indices = indices(d, source.name, source.dims[at]);
        let y = d.model.node_with("GatherElements", &[table, indices], &[("axis", Int(axis))]);
        return source.rounded(y);
    }
    let (entries, width) = (d.size(usize::MAX), d.size(d.largest / source.len()));
    let (table, indices) = (d.constant(&[entries, width], 1.0), indices(d, source.name, entries));
    let rows = d.model.node("Gather", &[table, indices]);
    Tensor { dims: [&source.dims[..], &[width]].concat(), ..x.rounded(rows) }
}

/// One layer many times over, as exporters unroll a loop.
fn tied_layers(d: &mut Draw, x: &Tensor) -> Tensor {
    let width = x.dims[x.dims.len() - 1];
    if width * x.len() > 300 {
        return smooth(d, x);
    }
    let (weights, mut y) = (d.constant(&[width, width], (width as f32).sqrt().recip()), x.name);
    for _ in 0..d.choice(&[2, 15, 30]) {
        let product = d.model.node("MatMul", &[y, weights]);
        let sum = d.model.node("Add", &[product, x.name]);
        y = d.model.node("Tanh", &[sum]);
    }
    x.rounded(y)
}

fn transpose(d: &mut Draw, x: &Tensor) -> Tensor {
    let mut order: Vec<i64> = (0..=x.dims.len() as i64).collect();
    d.random.shuffle(&mut order[1..]);
    let dims = order[1..].iter().map(|&axis| x.dims[axis as usize - 1]).collect();
    x.moved(d.model.node_with("Transpose", &[x.name], &[("perm", Ints(&order))]), dims)
}

fn slice(d: &mut Draw, x: &Tensor) -> Tensor {
    let ((at, axis), step) = (d.axis(x), d.choice(&[1, 1, 2, 3, -1, -2_i64]));
    let size = x.dims[at] as i64;
    let (low, high) = (d.random.i64(0..=size / 3), size - 1 - d.random.i64(0..=(size - 1) / 3));
    let range = if step > 0 { [low, high + 1, step] } else { [high, low - 1 - size, step] };
    let count = (high - low) / step.abs() + 1;
    x.moved(d.model.slice(x.name, axis, range), x.dims_with(at, count as usize))
}

fn gather(d: &mut Draw, x: &Tensor) -> Tensor {
    let (at, axis) = d.axis(x);
    let (size, count) = (x.dims[at] as i64, d.size_along(x, at));
    let indices: Vec<i64> = (0..count).map(|_| d.random.i64(-size..size)).collect();
    let indices = d.model.ints(&indices);
    let y = d.model.node_with("Gather", &[x.name, indices], &[("axis", Int(axis))]);
    x.moved(y, x.dims_with(at, count))
}

fn concat(d: &mut Draw, x: &Tensor) -> Tensor {
    let ((at, axis), mut y, mut parts) = (d.axis(x), x.clone(), vec![x.name]);
    let largest = d.largest;
    for _ in 0..d.random.usize(1..=3) {
        let fits = |other: &Tensor| {
            other.dims.len() == x.dims.len()
                && other.dims_with(at, x.dims[at]) == x.dims
                && y.len() + other.len() <= largest
        };
        let Some(part) = d.earlier(fits) else { break };
        y.dims[at] += part.dims[at];
        y.is_exact &= part.is_exact;
        parts.push(part.name);
    }
    d.random.shuffle(&mut parts);
    Tensor { name: d.model.node_with("Concat", &parts, &[("axis", Int(axis))]), ..y }
}

fn tile(d: &mut Draw, x: &Tensor) -> Tensor {
    let at = x.dims.iter().rposition(|&size| size == 1).unwrap_or_else(|| d.axis(x).0);
    let (times, mut repeats) = (d.size(d.largest / x.len()), vec![1; x.dims.len() + 1]);
    repeats[at + 1] = times as i64;
    let repeats = d.model.ints(&repeats);
    x.moved(d.model.node("Tile", &[x.name, repeats]), x.dims_with(at, times * x.dims[at]))
}

fn reshape(d: &mut Draw, x: &Tensor) -> Tensor {
    let divisors: Vec<usize> = (1..=x.len()).filter(|&n| x.len().is_multiple_of(n)).collect();
    let rows = d.choice(&divisors);
    let dims = if d.random.bool() { vec![rows, x.len() / rows] } else { vec![x.len()] };
    let shape: Vec<i64> = [0].into_iter().chain(dims.iter().map(|&size| size as i64)).collect();
    let shape = d.model.ints(&shape);
    x.moved(d.model.node("Reshape", &[x.name, shape]), dims)
}
