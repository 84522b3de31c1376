//! Jobs for the interfaces that no peer has.

use std::array;
use std::hint::black_box;

use common::{Job, Task};
use dnn_runtime::Network;

/// One row a call, with the same working memory for all.
pub fn with_scratch<const I: usize, const O: usize, const S: usize>(
    task: &Task,
    forward: impl Fn(&[f32; I], &mut [f32; O], &mut [f32; S]) + 'static,
) -> Box<dyn Job> {
    let mut scratch = Box::new([0.0; S]);
    task.each_pass(move |inputs, outputs| {
        for (x, y) in inputs.as_chunks().0.iter().zip(outputs.as_chunks_mut().0) {
            forward(black_box(x), y, &mut scratch);
        }
    })
}

pub fn batches<const I: usize, const O: usize>(
    task: &Task,
    forward: impl Fn(&[[f32; I]], &mut [[f32; O]]) + 'static,
) -> Box<dyn Job> {
    task.each_batch(move |x, y| forward(x.as_chunks().0, y.as_chunks_mut().0))
}

/// One call on all the rows, with a `Vec` for each column, as a data frame has.
pub fn columns<const I: usize, const O: usize>(
    task: &Task,
    forward: impl Fn([&[f32]; I], [&mut [f32]; O]) + 'static,
) -> Box<dyn Job> {
    let inputs = array::from_fn(|i| task.inputs[i..].iter().step_by(I).copied().collect());
    let outputs = array::from_fn(|_| vec![f32::NAN; task.rows()]);
    Box::new(Columns { inputs, outputs, forward })
}

struct Columns<const I: usize, const O: usize, F> {
    inputs: [Vec<f32>; I],
    outputs: [Vec<f32>; O],
    forward: F,
}

impl<const I: usize, const O: usize, F: Fn([&[f32]; I], [&mut [f32]; O])> Job for Columns<I, O, F> {
    fn run(&mut self) {
        let inputs = self.inputs.each_ref().map(Vec::as_slice);
        (self.forward)(inputs, self.outputs.each_mut().map(Vec::as_mut_slice));
    }

    fn outputs(&self) -> Vec<f32> {
        let row = |row| self.outputs.iter().map(move |column| column[row]);
        (0..self.outputs[0].len()).flat_map(row).collect()
    }
}

/// What a Jacobian may cost: two calls, and a batch of as many rows as the narrower end has values.
pub fn allowance<const I: usize, const O: usize>(
    task: &Task,
    net: impl Network<I, O> + 'static,
) -> Box<dyn Job> {
    let rows: Vec<[f32; I]> =
        task.inputs.as_chunks().0.iter().cycle().take(I.min(O)).copied().collect();
    let mut results = vec![[0.0; O]; rows.len()];
    task.each_row(move |x| {
        net.forward_batch(black_box(&rows), black_box(&mut results));
        black_box(net.forward(black_box(x)));
        net.forward(x)
    })
}

/// One row a call, of integers. `ends` are the scale and the zero point of the input and the output.
pub fn quantized<const I: usize, const O: usize>(
    task: &Task,
    [(scale, zero_point), output]: [(f32, i8); 2],
    forward: impl Fn(&[i8; I]) -> [i8; O] + 'static,
) -> Box<dyn Job> {
    let integer = |x: f32| (x / scale + f32::from(zero_point)).round() as i8;
    let inputs = task.inputs.as_chunks().0.iter().map(|x| x.map(integer)).collect();
    Box::new(Integers { inputs, outputs: vec![[0; O]; task.rows()], output, forward })
}

struct Integers<const I: usize, const O: usize, F> {
    inputs: Vec<[i8; I]>,
    outputs: Vec<[i8; O]>,
    output: (f32, i8),
    forward: F,
}

impl<const I: usize, const O: usize, F: Fn(&[i8; I]) -> [i8; O]> Job for Integers<I, O, F> {
    fn run(&mut self) {
        for (x, y) in self.inputs.iter().zip(&mut self.outputs) {
            *y = (self.forward)(black_box(x));
        }
    }

    fn outputs(&self) -> Vec<f32> {
        let (scale, zero_point) = self.output;
        let real = |&y| (f32::from(y) - f32::from(zero_point)) * scale;
        self.outputs.as_flattened().iter().map(real).collect()
    }
}
