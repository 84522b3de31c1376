//! Activations as a user would write them, on the standard library's functions.

use common::Activation;

/// Inlined, so that a constant `activation` leaves only its own loop.
#[inline(always)]
pub fn activated<const N: usize>(activation: Activation, mut row: [f32; N]) -> [f32; N] {
    activate(activation, &mut row, N);
    row
}

/// Activates rows of `width` values in place.
#[inline(always)]
pub fn activate(activation: Activation, rows: &mut [f32], width: usize) {
    match activation {
        Activation::Linear => {}
        Activation::Relu => map(rows, |x| x.max(0.0)),
        Activation::Elu => map(rows, |x| if x > 0.0 { x } else { x.exp() - 1.0 }),
        Activation::Silu => map(rows, |x| x / (1.0 + (-x).exp())),
        Activation::Tanh => map(rows, f32::tanh),
        Activation::Sigmoid => map(rows, sigmoid),
        Activation::Softmax => {
            for row in rows.chunks_exact_mut(width) {
                let largest = row.iter().copied().fold(f32::MIN, f32::max);
                map(row, |x| (x - largest).exp());
                let scale = 1.0 / row.iter().sum::<f32>();
                map(row, |x| x * scale);
            }
        }
        other => panic!("no network that the peers run has {other:?}"),
    }
}

#[inline(always)]
pub fn sigmoid(x: f32) -> f32 {
    1.0 / (1.0 + (-x).exp())
}

#[inline(always)]
fn map(values: &mut [f32], function: impl Fn(f32) -> f32) {
    values.iter_mut().for_each(|x| *x = function(*x));
}
