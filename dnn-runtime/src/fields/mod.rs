//! Fills the layers of a network whose weights are values, and reads them back.
//!
//! The functions that index are `track_caller`, so that no path of ours is in a user's program.

mod blank;
mod flat;
mod temporal;

use dnn_layout::Order;

pub use self::blank::Blank;
use self::flat::{Parameters, Placement, Run};
pub use self::flat::{flatten, map_layer};
use crate::Layout;
use crate::layer::{Dense, Layer, LayerNorm, RmsNorm};
use crate::params::assert_finite;

impl<const I: usize, const O: usize, const T: usize, const B: usize, const W: usize>
    Dense<f32, I, O, T, B, W>
{
    /// Takes this layer's parameters from the front of `params`, and returns the rest.
    #[track_caller]
    pub const fn load<'a>(&mut self, layout: Layout, params: &'a [f32]) -> &'a [f32] {
        let (weights, rest) = params.split_at(I * O);
        let (bias, rest) = rest.split_at(O);
        self.pack(layout, (weights, bias));
        rest
    }

    /// Takes its argument of `from_layers`.
    #[track_caller]
    pub const fn set(&mut self, (weights, bias): (&[[f32; I]; O], &[f32; O])) {
        self.pack(Layout::OutIn, finite(weights, bias));
    }

    #[track_caller]
    const fn pack(&mut self, layout: Layout, (weights, bias): (&[f32], &[f32])) {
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
    #[inline]
    fn count(&self) -> usize {
        (I + 1) * O
    }

    #[inline]
    fn run(&self, layout: Layout, index: usize) -> Run {
        const { Placement::without_gates(Self::LAYOUT, 1) }.run(layout, index)
    }

    #[inline]
    fn array(&self, array: usize) -> &[f32] {
        if array == 0 { &self.weights } else { &self.bias }
    }

    #[inline]
    fn array_mut(&mut self, array: usize) -> &mut [f32] {
        if array == 0 { &mut self.weights } else { &mut self.bias }
    }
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

    fn run(&self, _: Layout, index: usize) -> Run {
        Run::neighbours(index / WIDTH, 0, WIDTH)
    }

    fn array(&self, array: usize) -> &[f32] {
        if array == 0 { &self.weight } else { &self.bias }
    }

    fn array_mut(&mut self, array: usize) -> &mut [f32] {
        if array == 0 { &mut self.weight } else { &mut self.bias }
    }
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

    fn run(&self, _: Layout, _: usize) -> Run {
        Run::neighbours(0, 0, WIDTH)
    }

    fn array(&self, _: usize) -> &[f32] {
        &self.weight
    }

    fn array_mut(&mut self, _: usize) -> &mut [f32] {
        &mut self.weight
    }
}

/// The weights and the bias as flat lists, once they are known to be finite.
#[track_caller]
const fn finite<'a, const N: usize>(
    weights: &'a [[f32; N]],
    bias: &'a [f32],
) -> (&'a [f32], &'a [f32]) {
    assert_finite(weights.as_flattened());
    assert_finite(bias);
    (weights.as_flattened(), bias)
}
