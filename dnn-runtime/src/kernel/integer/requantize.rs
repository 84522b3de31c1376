//! Takes 32-bit sums back to codes.

use dnn_layout::fixed_point::{Codomain, Multiplier, Steps};

use crate::simd::Words;

/// What each output of a layer has of its own, with slack.
#[repr(C, align(64))]
pub struct Channels<const N: usize> {
    /// With the input's zero point taken in, so that sums can be of the codes as they are.
    pub biases: [i32; N],
    pub mantissas: [i32; N],
    pub lefts: [u8; N],
    pub rights: [u8; N],
}

/// Takes a layer's sums to its codes. The flags are those of [`Steps`].
#[derive(Clone, Copy)]
pub struct Requantizer<
    const N: usize,
    const ENLARGES: bool,
    const IS_SIGNED: bool,
    const CLIPS: bool,
> {
    pub channels: &'static Channels<N>,
    pub codomain: Codomain,
}

/// A [`Requantizer`], whatever its constants.
pub trait Requantize: Copy {
    /// Of the channels from `first` on.
    fn biases<V: Words>(self, isa: V::Isa, first: usize) -> Option<V>;
    fn multipliers<V: Words>(self, isa: V::Isa, first: usize) -> Option<Multipliers<V>>;
    fn codes<V: Words>(self, multipliers: Multipliers<V>, sums: V) -> V;
}

impl<const N: usize, const ENLARGES: bool, const IS_SIGNED: bool, const CLIPS: bool> Requantize
    for Requantizer<N, ENLARGES, IS_SIGNED, CLIPS>
{
    #[cfg_attr(optimized, inline(always))]
    fn biases<V: Words>(self, isa: V::Isa, first: usize) -> Option<V> {
        V::load(isa, self.channels.biases.get(first..)?)
    }

    #[cfg_attr(optimized, inline(always))]
    fn multipliers<V: Words>(self, isa: V::Isa, first: usize) -> Option<Multipliers<V>> {
        let Channels { mantissas, lefts, rights, .. } = self.channels;
        Some(Multipliers {
            isa,
            mantissa: V::load(isa, mantissas.get(first..)?)?,
            left: V::load(isa, lefts.get(first..)?)?,
            right: V::load(isa, rights.get(first..)?)?,
        })
    }

    #[cfg_attr(optimized, inline(always))]
    fn codes<V: Words>(self, multipliers: Multipliers<V>, sums: V) -> V {
        let steps = Steps { enlarges: ENLARGES, is_signed: IS_SIGNED, clips: CLIPS };
        multipliers.codes(sums, self.codomain, steps)
    }
}

/// The codes of some sums that have one multiplier.
#[cfg_attr(optimized, inline(always))]
pub fn requantize<V: Words>(isa: V::Isa, sums: V, by: Multiplier, codomain: Codomain) -> V {
    Multipliers::splat(isa, by).codes(sums, codomain, Steps::of(&[by], codomain))
}

/// As [`Multiplier::apply`].
#[cfg_attr(optimized, inline(always))]
pub fn scale<V: Words>(isa: V::Isa, x: V, by: Multiplier) -> V {
    Multipliers::splat(isa, by).apply(x, 0, Steps::ALL)
}

/// A [`Multiplier`] for each lane.
#[derive(Clone, Copy)]
pub struct Multipliers<V: Words> {
    isa: V::Isa,
    mantissa: V,
    left: V,
    right: V,
}

impl<V: Words> Multipliers<V> {
    #[cfg_attr(optimized, inline(always))]
    fn splat(isa: V::Isa, Multiplier { mantissa, left, right }: Multiplier) -> Self {
        let (left, right) = (V::splat(isa, left.into()), V::splat(isa, right.into()));
        Self { isa, mantissa: V::splat(isa, mantissa), left, right }
    }

    /// As [`Multiplier::apply`], plus a byte.
    #[cfg_attr(optimized, inline(always))]
    fn apply(self, x: V, addend: u8, steps: Steps) -> V {
        let (Self { isa, mantissa, left, right }, one) = (self, V::splat(self.isa, 1));
        let (x, last) = if steps.enlarges { (x.shl(left), right.min(one)) } else { (x, one) };
        let mut product = x.high_product(mantissa);
        if steps.is_signed {
            // A negative number that is halfway between two results rounds down.
            product = product.sub(product.shr(V::splat(isa, 31)).and(last));
        }
        // The half is added before the last bit goes, where it cannot overflow.
        let (twice, addend) = (product.shr(right.sub(last)), V::splat(isa, addend.into()));
        match steps.enlarges {
            true => twice.add(last).shr(last).add(addend),
            false => twice.add(addend.add(addend).add(one)).shr(one),
        }
    }

    #[cfg_attr(optimized, inline(always))]
    fn codes(self, sums: V, Codomain { zero_point, low, high }: Codomain, steps: Steps) -> V {
        let (low, high) = if steps.clips { (low, high) } else { (u8::MIN, u8::MAX) };
        let codes = self.apply(sums, zero_point, steps);
        codes.max(V::splat(self.isa, low.into())).min(V::splat(self.isa, high.into()))
    }
}
