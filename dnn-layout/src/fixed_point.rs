//! The arithmetic of quantized networks, rounded as TensorFlow Lite Micro rounds it.

/// `a · b / 2³¹`, with halves rounded up. They must not both be `i32::MIN`.
#[inline(always)]
#[must_use]
pub const fn high_product(a: i32, b: i32) -> i32 {
    ((a as i64 * b as i64 + (1 << 30)) >> 31) as i32
}

/// `x / 2^bits`, with halves rounded away from zero. From 33 bits on it is zero.
#[inline(always)]
#[must_use]
pub const fn rounding_shift(x: i32, bits: u32) -> i32 {
    match bits {
        0 => x,
        1..=32 => (((x.unsigned_abs() >> (bits - 1)) + 1) >> 1).cast_signed() * x.signum(),
        _ => 0,
    }
}

/// A factor that is not negative, in the form that integers can be multiplied by.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Multiplier {
    /// It has 31 bits after the point.
    pub mantissa: i32,
    /// The shift before the multiplication, of at most 31 bits.
    pub left: u8,
    /// The shift after it.
    pub right: u8,
}

impl Multiplier {
    /// Divides a sum of `count` bytes, and rounds just as exact arithmetic would. The count is from
    /// 1 to [`LONGEST_AVERAGE`].
    #[inline(always)]
    #[must_use]
    pub const fn dividing_by(count: u32) -> Self {
        /// With these spare bits, the first rounding cannot move a quotient onto a half.
        const LEFT: u32 = 4;
        let bits = (count | 1).ilog2();
        let (bits, count) = (if count.is_power_of_two() { bits } else { bits + 1 }, count as u64);
        let mantissa = (1u64 << (30 + bits)).div_ceil(if count == 0 { 1 } else { count });
        Self { mantissa: mantissa as i32, left: LEFT as u8, right: (LEFT + bits - 1) as u8 }
    }

    /// The product, which is rounded twice.
    #[inline(always)]
    #[must_use]
    pub const fn apply(self, x: i32) -> i32 {
        rounding_shift(
            high_product(x.wrapping_shl(self.left as u32), self.mantissa),
            self.right as u32,
        )
    }
}

/// The most bytes that [`Multiplier::dividing_by`] can average.
pub const LONGEST_AVERAGE: usize = 1 << 18;

/// The byte that stands for zero in a result, and the least and the greatest that it may have.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "the type's documentation covers its fields")]
pub struct Codomain {
    pub zero_point: u8,
    pub low: u8,
    pub high: u8,
}

/// Two codes times their factors, plus the offset, shifted right and clipped. The sum may wrap
/// around on its way.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "the type's documentation covers its fields")]
pub struct Affine {
    pub factors: [i32; 2],
    pub offset: i32,
    pub shift: u8,
    pub low: u8,
    pub high: u8,
}

/// The optional steps of requantizing that a layer needs. Kernels leave out the others.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Steps {
    /// A multiplier shifts left, or right by fewer than two bits.
    pub enlarges: bool,
    /// A code may be below the zero point.
    pub is_signed: bool,
    /// The codomain lacks some bytes.
    pub clips: bool,
}

impl Steps {
    /// Right for any multiplier and codomain.
    pub const ALL: Self = Self { enlarges: true, is_signed: true, clips: true };

    /// For the channels of one layer.
    #[inline(always)]
    #[must_use]
    pub fn of(multipliers: &[Multiplier], Codomain { zero_point, low, high }: Codomain) -> Self {
        let enlarges = |by: &Multiplier| by.left > 0 || by.right < 2;
        Self {
            enlarges: multipliers.iter().any(enlarges),
            is_signed: low < zero_point,
            clips: low > u8::MIN || high < u8::MAX,
        }
    }
}

/// `1 / (1 + x)` for `x` from 0 to 1, with 31 bits after the point, as a number with 30.
#[inline]
#[must_use]
pub const fn reciprocal_of_one_plus(x: i32) -> i32 {
    // Newton's method for the reciprocal of half the sum, with 29 bits after the point. It starts
    // from the line 48/17 - 32/17 · half.
    let (half, mut turns) = ((x >> 1) + (1 << 30), 3);
    let mut estimate = 1_515_870_810 + high_product(half, -1_010_580_540);
    while turns > 0 {
        estimate += high_product(estimate, (1 << 29) - high_product(half, estimate)) << 2;
        turns -= 1;
    }
    estimate
}

/// The most classes whose exponentials [`softmax`] can add up.
pub const LONGEST_SOFTMAX: usize = (1 << 12) - 1;

/// Gives each class its probability in 256ths. `exponentials` has an entry for each distance below
/// the largest score, with 31 bits after the point, and may leave out the zeros at its end.
#[inline]
pub fn softmax(exponentials: &[i32], scores: &[u8], probabilities: &mut [u8]) {
    const WHOLE_BITS: u32 = 12;
    let largest = scores.iter().fold(0, |largest, &score| score.max(largest));
    let exponential = |score: u8| *exponentials.get(usize::from(largest - score)).unwrap_or(&0);
    let sum: i32 = scores.iter().map(|&score| rounding_shift(exponential(score), WHOLE_BITS)).sum();
    let zeros = sum.leading_zeros();
    let fraction = sum.wrapping_shl(zeros) & i32::MAX;
    let factor = reciprocal_of_one_plus(fraction).saturating_mul(2);
    for (probability, &score) in probabilities.iter_mut().zip(scores) {
        let share = high_product(factor, exponential(score));
        *probability = rounding_shift(share, WHOLE_BITS + 31 - u8::BITS - zeros).min(255) as u8;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn averages_round_halves_away_from_zero() {
        let longest = LONGEST_AVERAGE as i32;
        for count in (1..300).chain([4095, 4096, 4097, longest - 2, longest - 1, longest]) {
            let multiplier = Multiplier::dividing_by(count.cast_unsigned());
            let near_halves =
                (-128..127).flat_map(|whole| [-1, 0, 1].map(|off| whole * count + count / 2 + off));
            for sum in near_halves.chain([-128 * count, 127 * count]) {
                assert_eq!(
                    multiplier.apply(sum),
                    (sum + sum.signum() * (count / 2)) / count,
                    "{sum} / {count}"
                );
            }
        }
    }
}
