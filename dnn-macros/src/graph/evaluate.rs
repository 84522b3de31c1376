//! Runs a graph in `f64`, for folding constants and for `check`.

use super::{Graph, Layer, Op, Reduction, Value};

impl Graph {
    /// The output for one example, or `None` if it depends on numbers that the macro cannot see.
    pub fn evaluate(&self, input: &[f64]) -> Option<Vec<f64>> {
        let mut values: Vec<Vec<f64>> = vec![input.to_vec()];
        for node in &self.nodes[1..] {
            values.push(node.op.evaluate(node.width, |operand| &values[operand.0])?);
        }
        Some(values.swap_remove(self.output.0))
    }
}

impl Op {
    /// The `width` numbers that this operation makes of its operands' numbers.
    pub fn evaluate<'a>(&self, width: usize, of: impl Fn(Value) -> &'a [f64]) -> Option<Vec<f64>> {
        let each = |element: &dyn Fn(usize) -> f64| (0..width).map(element).collect();
        Some(match self {
            Op::Input
            | Op::Expression(_, None)
            | Op::FieldWeight(_)
            | Op::FieldBias(_)
            | Op::FieldDense(..) => return None,
            Op::Constant(numbers) => each(&|i| numbers[i].into()),
            Op::Expression(_, Some(numbers)) => each(&|i| numbers[i % numbers.len()].into()),
            Op::Dense(layer, x) => each(&|output| layer.output(output, of(*x))),
            Op::Unary(function, x) => each(&|i| function.apply(of(*x)[i])),
            Op::Binary(function, a, b) => each(&|i| function.apply(of(*a)[i], of(*b)[i])),
            Op::Select(condition, a, b) => {
                each(&|i| of(if of(*condition)[i] != 0.0 { *a } else { *b })[i])
            }
            Op::Splat(x) => vec![of(*x)[0]; width],
            Op::Gather(positions, x) => each(&|i| of(*x)[positions[i]]),
            Op::Concat(parts) => parts.iter().flat_map(|&part| of(part)).copied().collect(),
            Op::Lookup { table, positions } => each(&|i| {
                let (table, position) = (of(*table), of(*positions)[i]);
                let inside = (0.0..table.len() as f64).contains(&position);
                if inside { table[position as usize] } else { f64::NAN }
            }),
            Op::Reduce(reduction, x) => vec![reduction.apply(of(*x))],
            Op::Softmax(x) => log_softmax(of(*x)).map(f64::exp).collect(),
            Op::LogSoftmax(x) => log_softmax(of(*x)).collect(),
            Op::Normalize { input, epsilon, centered } => {
                let x = of(*input);
                let mean = if *centered { x.iter().sum::<f64>() / width as f64 } else { 0.0 };
                let variance = x.iter().map(|v| (v - mean).powi(2)).sum::<f64>() / width as f64;
                each(&|i| (x[i] - mean) / (variance + f64::from(*epsilon)).sqrt())
            }
        })
    }
}

impl Layer {
    fn output(&self, output: usize, x: &[f64]) -> f64 {
        let weights = &self.weights[output * self.inputs..][..self.inputs];
        let mut sum = self.bias.as_ref().map_or(0.0, |bias| bias[output].into());
        // Macros are built unoptimized, where an index is several times faster than an iterator.
        let mut input = 0;
        while input < self.inputs {
            sum += weights[input] as f64 * x[input];
            input += 1;
        }
        sum
    }
}

fn log_softmax(x: &[f64]) -> impl Iterator<Item = f64> {
    let largest = Reduction::Max.apply(x);
    let log_sum = x.iter().map(|v| (v - largest).exp()).sum::<f64>().ln();
    x.iter().map(move |v| v - largest - log_sum)
}
