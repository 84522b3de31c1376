//! What a [sliding window](super::windows) does with its taps.

use dnn_layout::fixed_point::{Codomain, Multiplier};

use super::requantize::{Multipliers, Requantize, requantize};
use crate::simd::Words;

/// What becomes of the taps of some neighbouring channels.
pub trait TapFilter: Copy {
    /// What those channels need for [`Self::finish`].
    type Columns<V: Words>: Copy;

    fn columns<V: Words>(self, isa: V::Isa, channel: usize) -> Option<Self::Columns<V>>;
    /// The code that a tap in the padding sees.
    fn padding(self) -> u8;
    fn start<V: Words>(self, isa: V::Isa, channel: usize, taps: usize) -> Option<V>;
    /// `weight` is the position of the first channel's weight, if there are any.
    fn take<V: Words>(self, isa: V::Isa, sums: V, codes: V, weight: usize) -> Option<V>;
    /// `seen` taps were not in the padding.
    fn finish<V: Words>(self, columns: Self::Columns<V>, sums: V, seen: usize) -> V;
}

/// A depthwise convolution. The weights are all channels of one tap after another, with slack.
#[derive(Clone, Copy)]
pub struct WeightedTaps<R, const WEIGHTS: usize> {
    pub weights: &'static [i8; WEIGHTS],
    pub requantizer: R,
    pub zero_point: u8,
}

impl<R: Requantize, const WEIGHTS: usize> TapFilter for WeightedTaps<R, WEIGHTS> {
    type Columns<V: Words> = Multipliers<V>;

    #[cfg_attr(optimized, inline(always))]
    fn columns<V: Words>(self, isa: V::Isa, channel: usize) -> Option<Multipliers<V>> {
        self.requantizer.multipliers(isa, channel)
    }

    #[inline(always)]
    fn padding(self) -> u8 {
        self.zero_point
    }

    #[cfg_attr(optimized, inline(always))]
    fn start<V: Words>(self, isa: V::Isa, channel: usize, _: usize) -> Option<V> {
        self.requantizer.biases(isa, channel)
    }

    #[cfg_attr(optimized, inline(always))]
    fn take<V: Words>(self, isa: V::Isa, sums: V, codes: V, weight: usize) -> Option<V> {
        Some(sums.add_product(codes, V::load(isa, self.weights.get(weight..)?)?))
    }

    #[cfg_attr(optimized, inline(always))]
    fn finish<V: Words>(self, multipliers: Multipliers<V>, sums: V, _: usize) -> V {
        self.requantizer.codes(multipliers, sums)
    }
}

/// A filter without weights.
pub trait Pooling: Copy {
    /// The code that a tap in the padding sees, and that adds nothing to a sum.
    fn zero_point(self) -> u8;
    fn finish<V: Words>(self, isa: V::Isa, sums: V, seen: usize) -> V;

    #[cfg_attr(optimized, inline(always))]
    fn take<V: Words>(self, sums: V, codes: V) -> V {
        sums.add(codes)
    }
}

impl<P: Pooling> TapFilter for P {
    type Columns<V: Words> = V::Isa;

    #[inline(always)]
    fn columns<V: Words>(self, isa: V::Isa, _: usize) -> Option<V::Isa> {
        Some(isa)
    }

    #[inline(always)]
    fn padding(self) -> u8 {
        self.zero_point()
    }

    #[cfg_attr(optimized, inline(always))]
    fn start<V: Words>(self, isa: V::Isa, _: usize, taps: usize) -> Option<V> {
        Some(V::splat(isa, (taps as i32).wrapping_mul(-i32::from(self.zero_point()))))
    }

    #[cfg_attr(optimized, inline(always))]
    fn take<V: Words>(self, _: V::Isa, sums: V, codes: V, _: usize) -> Option<V> {
        Some(Pooling::take(self, sums, codes))
    }

    #[cfg_attr(optimized, inline(always))]
    fn finish<V: Words>(self, isa: V::Isa, sums: V, seen: usize) -> V {
        Pooling::finish(self, isa, sums, seen)
    }
}

/// The sum of the taps, times a multiplier.
#[derive(Clone, Copy)]
pub struct SumOfTaps {
    pub zero_point: u8,
    pub multiplier: Multiplier,
    pub codomain: Codomain,
}

impl Pooling for SumOfTaps {
    #[inline(always)]
    fn zero_point(self) -> u8 {
        self.zero_point
    }

    #[cfg_attr(optimized, inline(always))]
    fn finish<V: Words>(self, isa: V::Isa, sums: V, _: usize) -> V {
        requantize(isa, sums, self.multiplier, self.codomain)
    }
}

/// The mean of the taps that are not in the padding. Halves go away from the code 128.
#[derive(Clone, Copy)]
pub struct AverageOfTaps;

impl Pooling for AverageOfTaps {
    #[inline(always)]
    fn zero_point(self) -> u8 {
        128
    }

    #[cfg_attr(optimized, inline(always))]
    fn finish<V: Words>(self, isa: V::Isa, sums: V, seen: usize) -> V {
        let codomain = Codomain { zero_point: self.zero_point(), low: u8::MIN, high: u8::MAX };
        requantize(isa, sums, Multiplier::dividing_by(seen as u32), codomain)
    }
}

#[derive(Clone, Copy)]
pub struct MaxOfTaps;

impl Pooling for MaxOfTaps {
    #[inline(always)]
    fn zero_point(self) -> u8 {
        0
    }

    #[inline(always)]
    fn finish<V: Words>(self, _: V::Isa, largest: V, _: usize) -> V {
        largest
    }

    #[cfg_attr(optimized, inline(always))]
    fn take<V: Words>(self, largest: V, codes: V) -> V {
        largest.max(codes)
    }
}
