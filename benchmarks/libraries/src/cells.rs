//! Recurrent layers as a user would write them: the loops' products, and the standard library's
//! activations. Each returns a function that takes one step.

use std::array;
use std::iter::zip;

use common::streams::Recurrent;

use crate::Kernel;
use crate::activation::sigmoid;

/// `G` is four times `H`.
pub fn lstm<K: Kernel, const I: usize, const H: usize, const G: usize>(
    layer: &'static Recurrent,
) -> impl FnMut(&[f32; I]) -> [f32; H] + 'static {
    let (input, hidden) = (K::layer::<I, G>(&layer.input), K::layer::<H, G>(&layer.hidden));
    let (mut h, mut c) = ([0.0; H], [0.0; H]);
    move |x| {
        let mut sums = input(x);
        zip(&mut sums, &hidden(&h)).for_each(|(sum, term)| *sum += term);
        let [i, f, g, o] = gates::<H, _>(&sums);
        c = array::from_fn(|k| sigmoid(f[k]).mul_add(c[k], sigmoid(i[k]) * g[k].tanh()));
        h = array::from_fn(|k| sigmoid(o[k]) * c[k].tanh());
        h
    }
}

/// `G` is three times `H`.
pub fn gru<K: Kernel, const I: usize, const H: usize, const G: usize>(
    layer: &'static Recurrent,
) -> impl FnMut(&[f32; I]) -> [f32; H] + 'static {
    let (input, hidden) = (K::layer::<I, G>(&layer.input), K::layer::<H, G>(&layer.hidden));
    let mut h = [0.0; H];
    move |x| {
        let (from_x, from_h) = (input(x), hidden(&h));
        let ([xr, xz, xn], [hr, hz, hn]) = (gates::<H, _>(&from_x), gates::<H, _>(&from_h));
        let reset: [f32; H] = array::from_fn(|k| sigmoid(xr[k] + hr[k]));
        let new: [f32; H] = array::from_fn(|k| reset[k].mul_add(hn[k], xn[k]).tanh());
        h = array::from_fn(|k| sigmoid(xz[k] + hz[k]).mul_add(h[k] - new[k], new[k]));
        h
    }
}

#[inline(always)]
fn gates<const H: usize, const N: usize>(sums: &[f32]) -> &[[f32; H]; N] {
    sums.as_chunks().0.try_into().expect("the widths are the layer's")
}
