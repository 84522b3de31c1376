//! nalgebra.

use anyhow::Result;
use common::{Dense, Job, Task};
use nalgebra::{DMatrix, DMatrixView, SMatrix, SVector};

use crate::activation::activate;
use crate::{Aligned, Kernel};

/// An `SMatrix` times an `SVector`.
pub struct Static;

impl Kernel for Static {
    fn layer<const I: usize, const O: usize>(
        layer: &'static Dense,
    ) -> impl Fn(&[f32; I]) -> [f32; O] + 'static {
        let weights = Box::new(Aligned(SMatrix::<f32, O, I>::from_row_slice(&layer.weights)));
        let biases = SVector::<f32, O>::from_row_slice(&layer.biases);
        move |x| {
            let mut sums = biases;
            sums.gemv(1.0, &weights.0, &SVector::from(*x), 1.0);
            sums.into()
        }
    }
}

/// For batches: a product of `DMatrix`es, which nalgebra hands to a blocked kernel.
pub fn dynamic(task: &Task) -> Result<Box<dyn Job>> {
    let batch = task.batch;
    let prepare = |layer: &'static Dense| {
        let weights = DMatrix::from_row_slice(layer.outputs, layer.inputs, &layer.weights);
        (layer, weights, DMatrix::zeros(layer.outputs, batch))
    };
    let mut layers: Vec<_> = task.chain()?.layers().into_iter().map(prepare).collect();
    Ok(task.each_batch(move |x, y| {
        y.copy_from_slice(layers.iter_mut().fold(x, |x, (layer, weights, sums)| {
            for column in sums.as_mut_slice().chunks_exact_mut(layer.outputs) {
                column.copy_from_slice(&layer.biases);
            }
            sums.gemm(1.0, weights, &DMatrixView::from_slice(x, layer.inputs, batch), 1.0);
            activate(layer.activation, sums.as_mut_slice(), layer.outputs);
            sums.as_slice()
        }));
    }))
}
