//! The named networks and plain loops, as functions that `time.mjs` calls.

use std::array;
use std::hint::black_box;
use std::iter::zip;

use dnn_runtime::{Layout, Network, network};

const ROWS: usize = 64;

/// One pass over the rows, by `forward`, by `forward_batch` or by loops. Gives a checksum of the
/// last one's outputs.
type Job = Box<dyn FnMut(usize) -> f32>;

fn job<const I: usize, const O: usize>(
    net: Box<impl Network<I, O> + 'static>,
    loops: impl Fn(&[f32; I]) -> [f32; O] + 'static,
) -> Job {
    let inputs: Vec<[f32; I]> = random(ROWS * I, 1.0).as_chunks().0.to_vec();
    let mut outputs = vec![[0.0; O]; ROWS];
    Box::new(move |method| {
        let rows = zip(black_box(&inputs), &mut outputs);
        match method {
            0 => rows.for_each(|(x, y)| *y = net.forward(black_box(x))),
            1 => net.forward_batch(&inputs, &mut outputs),
            _ => rows.for_each(|(x, y)| *y = loops(black_box(x))),
        }
        zip(&black_box(&outputs)[ROWS - 1], 1u8..).map(|(y, place)| y * f32::from(place)).sum()
    })
}

fn random(count: usize, bound: f32) -> Vec<f32> {
    let mut rng = fastrand::Rng::with_seed(1);
    (0..count).map(|_| bound * (2.0 * rng.f32() - 1.0)).collect()
}

/// Takes the layer's weights and biases off the front of `params`.
#[inline(always)]
fn dense<const I: usize, const O: usize>(x: &[f32; I], params: &mut &[f32]) -> [f32; O] {
    let (weights, biases) = params.as_chunks::<O>().0[..=I].split_at(I);
    *params = &params[(I + 1) * O..];
    let mut sums = biases[0];
    for (x, row) in zip(x, weights) {
        zip(&mut sums, row).for_each(|(sum, weight)| *sum += x * weight);
    }
    sums
}

macro_rules! activations {
    ($($name:ident = $function:expr;)*) => {$(
        fn $name<const N: usize>(z: [f32; N]) -> [f32; N] {
            z.map($function)
        }
    )*};
}

activations! {
    linear = |z| z;
    relu = |z| z.max(0.0);
    tanh = f32::tanh;
    sigmoid = |z| 1.0 / (1.0 + (-z).exp());
    elu = |z| if z > 0.0 { z } else { z.exp_m1() };
}

fn softmax<const N: usize>(z: [f32; N]) -> [f32; N] {
    let largest = z.into_iter().fold(f32::NEG_INFINITY, f32::max);
    let exponentials: [f32; N] = array::from_fn(|at| (z[at] - largest).exp());
    let sum: f32 = exponentials.iter().sum();
    exponentials.map(|exponential| exponential / sum)
}

/// Exports a function for each network, which makes so many passes by one method.
macro_rules! networks {
    ($($name:ident: $inputs:literal $(=> $activation:ident $width:literal)*;)*) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $name(method: usize, passes: usize) -> f32 {
            network! { struct Net<$inputs $(=> $activation $width)*>; }
            thread_local!(static JOB: std::cell::RefCell<Job> = {
                let params = random(Net::PARAMS, 0.1);
                let net = Net::boxed_from_params(Layout::InOut, &params).expect("they are as many");
                let loops = move |x: &[f32; $inputs]| {
                    let (params, x) = (&mut &params[..], *x);
                    $(let x = $activation(dense::<_, $width>(&x, params));)*
                    x
                };
                job(net, loops).into()
            });
            JOB.with_borrow_mut(|job| (0..passes).fold(0.0, |_, _| job(method)))
        }
    )*};
}

networks! {
    demo: 3 => tanh 4 => tanh 5 => softmax 2;
    small: 16 => relu 32 => relu 32 => linear 4;
    control: 17 => tanh 64 => tanh 64 => linear 6;
    odd: 13 => sigmoid 37 => sigmoid 21 => softmax 3;
    policy: 48 => elu 512 => elu 256 => elu 128 => linear 12;
    mnist: 784 => relu 128 => relu 64 => softmax 10;
}
