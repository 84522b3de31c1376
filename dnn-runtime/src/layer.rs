//! The weights of a layer, as kernels read them and as users give them.

use dnn_layout::{Run, Shape};

use crate::Layout;
use crate::simd::{Half, Vector};

/// A number as a matrix stores it.
pub trait Weight: Copy {
    fn load<V: Vector>(isa: V::Isa, weights: &[Self]) -> V;
    fn splat<V: Vector>(isa: V::Isa, weight: Self) -> V;
}

impl Weight for f32 {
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

/// A [`Dense`] of any size.
pub trait Layer {
    type Weight: Weight;
    const SHAPE: Shape;

    fn weights(&self) -> &[Self::Weight];
    fn bias(&self) -> &[f32];
}

/// A packed dense layer. `BIASES` and `WEIGHTS` are what its [`Shape`] says: a type cannot yet
/// compute them from its other parameters.
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(C, align(64))]
pub struct Dense<
    W,
    const INPUTS: usize,
    const OUTPUTS: usize,
    const RECTIFIED: bool,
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
    const RECTIFIED: bool,
    const BIASES: usize,
    const WEIGHTS: usize,
> Layer for Dense<W, INPUTS, OUTPUTS, RECTIFIED, BIASES, WEIGHTS>
{
    type Weight = W;
    const SHAPE: Shape = Shape::new(INPUTS, OUTPUTS, RECTIFIED);

    #[inline(always)]
    fn weights(&self) -> &[W] {
        &self.weights
    }

    #[inline(always)]
    fn bias(&self) -> &[f32] {
        &self.bias
    }
}

/// A layer or a network before it is given weights.
pub trait Blank {
    const BLANK: Self;
}

impl<
    const INPUTS: usize,
    const OUTPUTS: usize,
    const RECTIFIED: bool,
    const BIASES: usize,
    const WEIGHTS: usize,
> Blank for Dense<f32, INPUTS, OUTPUTS, RECTIFIED, BIASES, WEIGHTS>
{
    const BLANK: Self = Self { bias: [0.0; BIASES], weights: [0.0; WEIGHTS] };
}

impl<const WIDTH: usize> Blank for LayerNorm<WIDTH> {
    const BLANK: Self = Self { weight: [0.0; WIDTH], bias: [0.0; WIDTH] };
}

/// The parameters of a step whose weights are values.
pub trait Parameters {
    fn count(&self) -> usize;
    /// The parameter at `index` in flat order.
    fn get(&self, layout: Layout, index: usize) -> f32;
}

impl<
    const INPUTS: usize,
    const OUTPUTS: usize,
    const RECTIFIED: bool,
    const BIASES: usize,
    const WEIGHTS: usize,
> Dense<f32, INPUTS, OUTPUTS, RECTIFIED, BIASES, WEIGHTS>
{
    const WAYS: usize = Self::SHAPE.ways;

    /// Takes this layer's parameters from the front of `params`, and returns the rest.
    pub const fn load<'a>(&mut self, layout: Layout, params: &'a [f32]) -> &'a [f32] {
        let (weights, rest) = params.split_at(INPUTS * OUTPUTS);
        let (bias, rest) = rest.split_at(OUTPUTS);
        self.pack(layout, weights, bias);
        rest
    }

    /// # Panics
    /// If a number is not finite.
    #[track_caller]
    pub const fn set(&mut self, (weights, bias): (&[[f32; INPUTS]; OUTPUTS], &[f32; OUTPUTS])) {
        crate::params::assert_finite(weights.as_flattened());
        crate::params::assert_finite(bias);
        self.pack(Layout::OutIn, weights.as_flattened(), bias);
    }

    const fn pack(&mut self, layout: Layout, weights: &[f32], bias: &[f32]) {
        let (per_input, per_output) = match layout {
            Layout::InOut => (OUTPUTS, 1),
            Layout::OutIn => (1, INPUTS),
        };
        let mut output = 0;
        while output < OUTPUTS {
            self.bias[output] = bias[output];
            let Run { start, stride } = Self::SHAPE.run(output);
            // No calls in this loop: each would count towards the limit on constant evaluation.
            let mut input = 0;
            while input < INPUTS {
                self.weights[start + input / Self::WAYS * stride + input % Self::WAYS] =
                    weights[input * per_input + output * per_output];
                input += 1;
            }
            output += 1;
        }
    }
}

impl<
    const INPUTS: usize,
    const OUTPUTS: usize,
    const RECTIFIED: bool,
    const BIASES: usize,
    const WEIGHTS: usize,
> Parameters for Dense<f32, INPUTS, OUTPUTS, RECTIFIED, BIASES, WEIGHTS>
{
    fn count(&self) -> usize {
        (INPUTS + 1) * OUTPUTS
    }

    fn get(&self, layout: Layout, index: usize) -> f32 {
        if let Some(output) = index.checked_sub(INPUTS * OUTPUTS) {
            return self.bias[output];
        }
        let (input, output) = match layout {
            Layout::InOut => (index / OUTPUTS, index % OUTPUTS),
            Layout::OutIn => (index % INPUTS, index / INPUTS),
        };
        let Run { start, stride } = Self::SHAPE.run(output);
        self.weights[start + input / Self::WAYS * stride + input % Self::WAYS]
    }
}

/// The weight and bias of a `layer_norm`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct LayerNorm<const WIDTH: usize> {
    pub weight: [f32; WIDTH],
    pub bias: [f32; WIDTH],
}

impl<const WIDTH: usize> LayerNorm<WIDTH> {
    /// Takes this layer's parameters from the front of `params`, and returns the rest.
    pub const fn load<'a>(&mut self, _: Layout, params: &'a [f32]) -> &'a [f32] {
        let (weight, rest) = params.split_at(WIDTH);
        let (bias, rest) = rest.split_at(WIDTH);
        self.weight.copy_from_slice(weight);
        self.bias.copy_from_slice(bias);
        rest
    }

    /// # Panics
    /// If a number is not finite.
    #[track_caller]
    pub const fn set(&mut self, (weight, bias): (&[f32; WIDTH], &[f32; WIDTH])) {
        crate::params::assert_finite(weight);
        crate::params::assert_finite(bias);
        (self.weight, self.bias) = (*weight, *bias);
    }
}

impl<const WIDTH: usize> Parameters for LayerNorm<WIDTH> {
    fn count(&self) -> usize {
        2 * WIDTH
    }

    fn get(&self, _: Layout, index: usize) -> f32 {
        if index < WIDTH { self.weight[index] } else { self.bias[index - WIDTH] }
    }
}
