//! Fills the layers of a network whose weights are values, and reads them back.
//!
//! The functions that index are `track_caller`, so that no path of ours is in a user's program.

mod temporal;

use core::fmt;

use dnn_layout::Order;

use crate::Layout;
use crate::layer::{Dense, Layer, LayerNorm, RmsNorm};
use crate::params::assert_finite;

/// A layer or a network before it is given weights.
pub trait Blank {
    /// All its weights are zero.
    const BLANK: Self;
}

/// A layer's part of the flat list.
pub trait Parameters: Sync {
    fn count(&self) -> usize;
    fn get(&self, layout: Layout, index: usize) -> Option<f32>;
}

/// The parameters of `layers`, in flat order.
pub fn flatten<const N: usize>(
    layers: [&dyn Parameters; N],
    layout: Layout,
) -> impl ExactSizeIterator<Item = f32> + Clone {
    let left = layers.iter().map(|layer| layer.count()).sum();
    Flat { layers, layout, layer: 0, index: 0, left }
}

#[derive(Clone)]
struct Flat<'a, const N: usize> {
    layers: [&'a dyn Parameters; N],
    layout: Layout,
    layer: usize,
    index: usize,
    left: usize,
}

impl<const N: usize> Iterator for Flat<'_, N> {
    type Item = f32;

    fn next(&mut self) -> Option<f32> {
        if self.index == self.layers.get(self.layer)?.count() {
            (self.layer, self.index) = (self.layer + 1, 0);
        }
        let param = self.layers.get(self.layer)?.get(self.layout, self.index)?;
        (self.index, self.left) = (self.index + 1, self.left - 1);
        Some(param)
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.left, Some(self.left))
    }
}

impl<const N: usize> ExactSizeIterator for Flat<'_, N> {}

impl<const I: usize, const O: usize, const T: usize, const B: usize, const W: usize> Blank
    for Dense<f32, I, O, T, B, W>
{
    const BLANK: Self = Self { bias: [0.0; B], weights: [0.0; W] };
}

impl<const I: usize, const O: usize, const T: usize, const B: usize, const W: usize>
    Dense<f32, I, O, T, B, W>
{
    /// Takes this layer's parameters from the front of `params`, and returns the rest.
    #[track_caller]
    pub const fn load<'a>(&mut self, layout: Layout, params: &'a [f32]) -> &'a [f32] {
        let (weights, rest) = params.split_at(I * O);
        let (bias, rest) = rest.split_at(O);
        self.pack(layout, weights, bias);
        rest
    }

    /// Takes its argument of `from_layers`.
    #[track_caller]
    pub const fn set(&mut self, (weights, bias): (&[[f32; I]; O], &[f32; O])) {
        assert_finite(weights.as_flattened());
        assert_finite(bias);
        self.pack(Layout::OutIn, weights.as_flattened(), bias);
    }

    #[track_caller]
    const fn pack(&mut self, layout: Layout, weights: &[f32], bias: &[f32]) {
        let order = match layout {
            Layout::InOut => Order::InOut,
            Layout::OutIn => Order::OutIn,
        };
        Self::LAYOUT.pack(order, weights, &mut self.weights);
        self.bias.split_at_mut(O).0.copy_from_slice(bias);
    }
}

impl<const I: usize, const O: usize, const T: usize, const B: usize, const W: usize> Parameters
    for Dense<f32, I, O, T, B, W>
{
    fn count(&self) -> usize {
        (I + 1) * O
    }

    fn get(&self, layout: Layout, index: usize) -> Option<f32> {
        if let Some(output) = index.checked_sub(I * O) {
            return self.bias.get(output).copied();
        }
        let (input, output) = match layout {
            Layout::InOut => (index / O, index % O),
            Layout::OutIn => (index % I, index / I),
        };
        self.weights.get(Self::LAYOUT.positions(output).at(input)).copied()
    }
}

/// Packed weights would only mislead. `params` gives them in a known order.
impl<const I: usize, const O: usize, const T: usize, const B: usize, const W: usize> fmt::Debug
    for Dense<f32, I, O, T, B, W>
{
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Dense").field("inputs", &I).field("outputs", &O).finish_non_exhaustive()
    }
}

impl<const WIDTH: usize> Blank for LayerNorm<WIDTH> {
    const BLANK: Self = Self { weight: [0.0; WIDTH], bias: [0.0; WIDTH] };
}

impl<const WIDTH: usize> LayerNorm<WIDTH> {
    /// Takes this layer's parameters from the front of `params`, and returns the rest.
    #[track_caller]
    pub const fn load<'a>(&mut self, _: Layout, params: &'a [f32]) -> &'a [f32] {
        let (weight, rest) = params.split_at(WIDTH);
        let (bias, rest) = rest.split_at(WIDTH);
        self.weight.copy_from_slice(weight);
        self.bias.copy_from_slice(bias);
        rest
    }

    /// Takes its argument of `from_layers`.
    #[track_caller]
    pub const fn set(&mut self, (weight, bias): (&[f32; WIDTH], &[f32; WIDTH])) {
        assert_finite(weight);
        assert_finite(bias);
        (self.weight, self.bias) = (*weight, *bias);
    }
}

impl<const WIDTH: usize> Parameters for LayerNorm<WIDTH> {
    fn count(&self) -> usize {
        2 * WIDTH
    }

    fn get(&self, _: Layout, index: usize) -> Option<f32> {
        self.weight.iter().chain(&self.bias).nth(index).copied()
    }
}

impl<const WIDTH: usize> Blank for RmsNorm<WIDTH> {
    const BLANK: Self = Self { weight: [0.0; WIDTH] };
}

impl<const WIDTH: usize> RmsNorm<WIDTH> {
    /// Takes this layer's parameters from the front of `params`, and returns the rest.
    #[track_caller]
    pub const fn load<'a>(&mut self, _: Layout, params: &'a [f32]) -> &'a [f32] {
        let (weight, rest) = params.split_at(WIDTH);
        self.weight.copy_from_slice(weight);
        rest
    }

    /// Takes its argument of `from_layers`.
    #[track_caller]
    pub const fn set(&mut self, weight: &[f32; WIDTH]) {
        assert_finite(weight);
        self.weight = *weight;
    }
}

impl<const WIDTH: usize> Parameters for RmsNorm<WIDTH> {
    fn count(&self) -> usize {
        WIDTH
    }

    fn get(&self, _: Layout, index: usize) -> Option<f32> {
        self.weight.get(index).copied()
    }
}
