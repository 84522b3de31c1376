//! The weights of a layer, as kernels read them.

use core::fmt;

use dnn_layout::{DenseLayout, Tuning};

use crate::simd::{Half, Vector};

/// A number as a matrix stores it.
pub trait Weight: Copy {
    const IS_FLOAT: bool = false;

    /// The same weights if they are `f32`, and else none.
    #[inline(always)]
    fn as_floats(_: &[Self]) -> &[f32] {
        &[]
    }

    fn load<V: Vector>(isa: V::Isa, weights: &[Self]) -> V;
    fn splat<V: Vector>(isa: V::Isa, weight: Self) -> V;
}

impl Weight for f32 {
    const IS_FLOAT: bool = true;

    #[inline(always)]
    fn as_floats(weights: &[f32]) -> &[f32] {
        weights
    }

    #[cfg_attr(optimized, inline(always))]
    fn load<V: Vector>(isa: V::Isa, weights: &[f32]) -> V {
        V::load(isa, weights)
    }

    #[cfg_attr(optimized, inline(always))]
    fn splat<V: Vector>(isa: V::Isa, weight: f32) -> V {
        V::splat(isa, weight)
    }
}

impl Weight for Half {
    #[cfg_attr(optimized, inline(always))]
    fn load<V: Vector>(isa: V::Isa, weights: &[Half]) -> V {
        V::load_halves(isa, weights)
    }

    #[cfg_attr(optimized, inline(always))]
    fn splat<V: Vector>(isa: V::Isa, weight: Half) -> V {
        V::load_halves(isa, &[weight; dnn_layout::LINE][..V::LANES])
    }
}

impl Weight for i8 {
    #[cfg_attr(optimized, inline(always))]
    fn load<V: Vector>(isa: V::Isa, weights: &[i8]) -> V {
        V::from_fn(isa, |lane| weights[lane].into())
    }

    #[cfg_attr(optimized, inline(always))]
    fn splat<V: Vector>(isa: V::Isa, weight: i8) -> V {
        V::splat(isa, weight.into())
    }
}

/// A [`Dense`] of any size.
pub trait Layer {
    type Weight: Weight;
    const LAYOUT: DenseLayout;

    fn weights(&self) -> &[Self::Weight];
    fn bias(&self) -> &[f32];
}

/// A packed dense layer. `BIASES` and `WEIGHTS` are what its [`DenseLayout`] says: a type cannot yet
/// compute them from its other parameters.
#[derive(Clone, Copy, PartialEq)]
#[repr(C, align(64))]
pub struct Dense<
    W,
    const INPUTS: usize,
    const OUTPUTS: usize,
    const TUNING: usize,
    const BIASES: usize,
    const WEIGHTS: usize,
> {
    pub bias: [f32; BIASES],
    pub weights: [W; WEIGHTS],
}

impl<
    W: Weight,
    const INPUTS: usize,
    const OUTPUTS: usize,
    const TUNING: usize,
    const BIASES: usize,
    const WEIGHTS: usize,
> Layer for Dense<W, INPUTS, OUTPUTS, TUNING, BIASES, WEIGHTS>
{
    type Weight = W;
    const LAYOUT: DenseLayout = DenseLayout::new(INPUTS, OUTPUTS, Tuning::ALL[TUNING]);

    #[inline(always)]
    fn weights(&self) -> &[W] {
        &self.weights
    }

    #[inline(always)]
    fn bias(&self) -> &[f32] {
        &self.bias
    }
}

/// Packed weights would only mislead. `params` gives them in a known order.
impl<W, const I: usize, const O: usize, const T: usize, const B: usize, const N: usize> fmt::Debug
    for Dense<W, I, O, T, B, N>
{
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Dense").field("inputs", &I).field("outputs", &O).finish_non_exhaustive()
    }
}

/// A layer with zeros for its biases, which is its own derivative.
pub struct Unbiased<'a, L>(pub &'a L);

impl<W: Weight, const I: usize, const O: usize, const T: usize, const B: usize, const N: usize>
    Layer for Unbiased<'_, Dense<W, I, O, T, B, N>>
{
    type Weight = W;
    const LAYOUT: DenseLayout = <Dense<W, I, O, T, B, N>>::LAYOUT;

    #[inline(always)]
    fn weights(&self) -> &[W] {
        &self.0.weights
    }

    #[inline(always)]
    fn bias(&self) -> &[f32] {
        const { &[0.0; B] }
    }
}

/// The weights of an `lstm`, a `gru` or an `rnn`: two [`Dense`] layers, whose outputs are in the
/// order of a [`GateLayout`](dnn_layout::GateLayout).
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Recurrent<const GATES: usize, Input, Hidden> {
    pub input: Input,
    pub hidden: Hidden,
}

/// The weights of a `causal_conv`: a [`Dense`] layer on all the taps, from the oldest.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct CausalConv<const TAPS: usize, Input> {
    pub input: Input,
}

/// The weight and bias of a `layer_norm`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct LayerNorm<const WIDTH: usize> {
    pub weight: [f32; WIDTH],
    pub bias: [f32; WIDTH],
}

/// The weight of an `rms_norm`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct RmsNorm<const WIDTH: usize> {
    pub weight: [f32; WIDTH],
}
