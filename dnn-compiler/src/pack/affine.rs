//! Finds a cheaper formula for the sum of two codes.
//!
//! As it is defined, a sum rounds five times. But it has only 65,536 pairs of operands, so a formula
//! that rounds once can be tried on all of them. For most scales there is one that never differs.

use dnn_layout::fixed_point::{Affine, Codomain, Multiplier};

use crate::graph::quantized::{Join, Pairwise};

/// How far each factor may be moved from the nearest integer, in the order of trying.
const NUDGES: [i64; 5] = [0, 1, -1, 2, -2];
const CODES: i64 = 1 << u8::BITS;

/// A formula that gives the same code for every pair, if one is found.
pub fn affine(pairwise: &Pairwise) -> Option<Affine> {
    let real = |by: Multiplier| {
        libm::ldexp(by.mantissa.into(), i32::from(by.left) - i32::from(by.right) - 31)
    };
    let slopes = match pairwise.join {
        Join::Sum([a, b]) => [real(a), real(b)],
        Join::Difference([a, b]) => [real(a), -real(b)],
        Join::Product => return None,
    };
    let slopes = slopes.map(|slope| slope * real(pairwise.multiplier));
    // No code is further from zero before it is clipped.
    let reach = CODES as f64 * (1.0 + slopes[0].abs() + slopes[1].abs()) + 2.0;
    let shift = u8::try_from(31 - libm::frexp(reach).1).ok().filter(|&shift| shift >= 16)?;
    let [a, b] = slopes.map(|slope| libm::ldexp(slope, shift.into()).round() as i64);

    let codes = Vec::from_iter((0..=u16::MAX).map(|pair| pairwise.apply(pair.to_be_bytes())));
    let Codomain { low, high, .. } = pairwise.codomain;
    let mut candidates =
        NUDGES.into_iter().flat_map(|first| NUDGES.map(|second| [a + first, b + second]));
    candidates.find_map(|factors| {
        let offset = offset(&codes, factors, shift, [low, high])?;
        let corners =
            [0, CODES - 1].map(|a| [0, CODES - 1].map(|b| a * factors[0] + b * factors[1]));
        let fits = corners.as_flattened().iter().all(|sum| i32::try_from(sum + offset).is_ok());
        fits.then(|| Affine {
            factors: factors.map(|x| x as i32),
            offset: offset as i32,
            shift,
            low,
            high,
        })
    })
}

/// One that gives all `codes`. Each pair bounds it from both sides, unless its code was clipped.
fn offset(codes: &[u8], [of_a, of_b]: [i64; 2], shift: u8, [low, high]: [u8; 2]) -> Option<i64> {
    let (mut least, mut most, mut pair) = (i64::from(i32::MIN) * 2, i64::from(i32::MAX) * 2, 0);
    while pair < CODES * CODES && least <= most {
        let code = codes[pair as usize];
        let bound = ((code as i64) << shift) - pair / CODES * of_a - pair % CODES * of_b;
        if code > low && bound > least {
            least = bound;
        }
        if code < high && bound + (1 << shift) <= most {
            most = bound + (1 << shift) - 1;
        }
        pair += 1;
    }
    (least <= most).then_some(least)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::graph::quantized::multiplier;

    #[test]
    fn most_sums_have_a_formula_that_gives_every_code() {
        let (mut random, mut found) = (fastrand::Rng::with_seed(1), 0);
        for turn in 0..20 {
            let terms = [0.5, random.f64() / 2.0].map(Pairwise::term);
            let zero_point = random.u8(..);
            let pairwise = Pairwise {
                join: if turn % 2 == 0 { Join::Sum(terms) } else { Join::Difference(terms) },
                zero_points: [random.u8(..), random.u8(..)],
                multiplier: multiplier(
                    (0.5 + 3.0 * random.f64()) / f64::from(1 << Pairwise::TERM_BITS),
                )
                .unwrap(),
                codomain: Codomain { zero_point, low: [0, zero_point][turn / 10], high: 255 },
            };
            let Some(Affine { factors, offset, shift, low, high }) = affine(&pairwise) else {
                continue;
            };
            for [a, b] in (0..=u16::MAX).map(u16::to_be_bytes) {
                let terms = [factors[0].wrapping_mul(a.into()), factors[1].wrapping_mul(b.into())];
                let code = terms.into_iter().fold(offset, i32::wrapping_add) >> shift;
                assert_eq!(code.clamp(low.into(), high.into()), i32::from(pairwise.apply([a, b])));
            }
            found += 1;
        }
        assert!(found >= 14, "{found}");
    }
}
