//! Plain loops, in the arrangements that the compiler vectorizes well.

use std::iter::zip;
use std::{array, mem};

use anyhow::Result;
use common::{Dense, Job, Task};

use crate::activation::activate;
use crate::{Aligned, Kernel};

/// Adds each input's column of weights to all the sums. An unfused add has the shorter latency.
pub struct Columns<const FUSED: bool>;

impl<const FUSED: bool> Kernel for Columns<FUSED> {
    fn layer<const I: usize, const O: usize>(
        layer: &'static Dense,
    ) -> impl Fn(&[f32; I]) -> [f32; O] + 'static {
        let (weights, biases) = (matrix::<I, O>(&layer.transposed()), vector::<O>(&layer.biases));
        move |x| {
            let mut sums = biases;
            for (&x, column) in zip(x, &weights.0) {
                for (sum, &w) in zip(&mut sums, column) {
                    *sum = if FUSED { w.mul_add(x, *sum) } else { w * x + *sum };
                }
            }
            sums
        }
    }
}

/// As `Columns`, on padded blocks of outputs whose sums stay in registers.
pub struct Blocks;

impl Kernel for Blocks {
    fn layer<const I: usize, const O: usize>(
        layer: &'static Dense,
    ) -> impl Fn(&[f32; I]) -> [f32; O] + 'static {
        const BLOCK: usize = 64;
        let block = |(weights, biases): (&[f32], &[f32])| {
            let padded = |values: &[f32], index| values.get(index).copied().unwrap_or(0.0);
            let column = |i| array::from_fn(|o| padded(weights, o * I + i));
            let weights: [[f32; BLOCK]; I] = array::from_fn(column);
            (Aligned(weights), array::from_fn(|o| padded(biases, o)))
        };
        let blocks: Vec<_> =
            zip(layer.weights.chunks(BLOCK * I), layer.biases.chunks(BLOCK)).map(block).collect();
        move |x| {
            let mut y = [0.0; O];
            for (y, (Aligned(weights), biases)) in zip(y.chunks_mut(BLOCK), &blocks) {
                let mut sums = *biases;
                zip(x, weights).for_each(|(&x, column)| add_scaled(&mut sums, x, column));
                y.copy_from_slice(&sums[..y.len()]);
            }
            y
        }
    }
}

/// A dot product for each output, in one vector of partial sums.
pub struct Dots;

impl Kernel for Dots {
    fn layer<const I: usize, const O: usize>(
        layer: &'static Dense,
    ) -> impl Fn(&[f32; I]) -> [f32; O] + 'static {
        let (weights, biases) = (matrix::<O, I>(&layer.weights), vector::<O>(&layer.biases));
        move |x| {
            let mut y = biases;
            for (y, row) in zip(&mut y, &weights.0) {
                let ((row, row_tail), (x, x_tail)) = (row.as_chunks::<16>(), x.as_chunks::<16>());
                let mut sums = [0.0; 16];
                for (w, x) in zip(row, x) {
                    sums = array::from_fn(|lane| w[lane].mul_add(x[lane], sums[lane]));
                }
                for half in [8, 4, 2, 1] {
                    (0..half).for_each(|lane| sums[lane] += sums[lane + half]);
                }
                *y = zip(row_tail, x_tail).fold(*y + sums[0], |sum, (w, &x)| w.mul_add(x, sum));
            }
            y
        }
    }
}

/// For batches: takes a tile of rows through all the layers, one row a lane.
pub fn lanes(task: &Task) -> Result<Box<dyn Job>> {
    const LANES: usize = 64;
    let (inputs, outputs, layers) =
        (task.network.inputs(), task.network.outputs(), task.chain()?.layers());
    let widest = layers.iter().map(|layer| layer.outputs).fold(inputs, usize::max);
    let tile = || (0..widest).map(|_| Aligned([0.0; LANES])).collect::<Vec<_>>();
    let (mut before, mut after) = (tile(), tile());
    Ok(task.each_batch(move |x, y| {
        for (x, y) in zip(x.chunks(LANES * inputs), y.chunks_mut(LANES * outputs)) {
            for (lane, row) in zip(0..LANES, x.chunks_exact(inputs)) {
                zip(&mut before, row).for_each(|(values, &x)| values.0[lane] = x);
            }
            for (index, layer) in layers.iter().enumerate() {
                let neurons = zip(layer.weights.chunks_exact(layer.inputs), &layer.biases);
                for (values, (weights, &bias)) in zip(&mut after, neurons) {
                    let mut sums = [bias; LANES];
                    zip(weights, &before).for_each(|(&w, x)| add_scaled(&mut sums, w, &x.0));
                    values.0 = sums;
                    // The last activation may be a softmax, so it waits for whole rows.
                    if index + 1 < layers.len() {
                        activate(layer.activation, &mut values.0, 1);
                    }
                }
                mem::swap(&mut before, &mut after);
            }
            for (lane, row) in zip(0..LANES, y.chunks_exact_mut(outputs)) {
                zip(row, &before).for_each(|(y, values)| *y = values.0[lane]);
            }
            activate(layers[layers.len() - 1].activation, y, outputs);
        }
    }))
}

#[inline(always)]
fn add_scaled<const N: usize>(sums: &mut [f32; N], scale: f32, values: &[f32; N]) {
    zip(sums, values).for_each(|(sum, value)| *sum = value.mul_add(scale, *sum));
}

fn matrix<const R: usize, const C: usize>(values: &[f32]) -> Box<Aligned<[[f32; C]; R]>> {
    Box::new(Aligned(values.as_chunks().0.try_into().expect("the widths are the layer's")))
}

fn vector<const N: usize>(values: &[f32]) -> [f32; N] {
    values.try_into().expect("the width is the layer's")
}
