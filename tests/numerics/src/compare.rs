//! Holds a network to the reference.

use dnn_runtime::__private::Program;

use crate::entry_points::entry_points;
use crate::{Reference, report};

/// The instruction sets with fused multiply-add, which promise the same bits.
pub const FUSED: [&str; 3] = ["AVX-512", "AVX2", "NEON"];

/// Empty, and on both sides of each tile's size under every plan and instruction set.
const LENGTHS: [usize; 26] =
    [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 11, 12, 13, 15, 16, 17, 23, 24, 25, 31, 32, 33, 47, 48, 49, 77];
const ROWS: usize = LENGTHS[LENGTHS.len() - 1];

/// So many inputs are mostly zeros in some rows.
const SPARSE_FROM: usize = 132;

const UNUSUAL: [f32; 7] = [f32::NAN, f32::INFINITY, f32::NEG_INFINITY, 1e15, -1e15, 1e-40, -0.0];

/// For each instruction set, its name and its outputs for the same seeded rows.
pub type Outcome = Vec<(&'static str, Vec<f32>)>;

/// From -1 to 1, with the same bits on every target.
pub fn uniform(random: &mut fastrand::Rng) -> f32 {
    random.i32(-1 << 23..1 << 23) as f32 / (1 << 23) as f32
}

/// Bit for bit, the sign of zero and the payload of NaN aside.
pub fn same_bits(a: &[f32], b: &[f32]) -> bool {
    a.len() == b.len() && a.iter().zip(b).all(|(a, b)| a == b || (a.is_nan() && b.is_nan()))
}

/// Within `tolerance`, with NaN and infinities in the same places.
#[track_caller]
pub fn assert_close(actual: &[f32], expected: &[f64], tolerance: f64, what: &str) {
    assert_eq!(actual.len(), expected.len(), "{what}");
    for (index, (&a, &e)) in actual.iter().zip(expected).enumerate() {
        let a = f64::from(a);
        let close = a == e || (a - e).abs() <= tolerance || (a.is_nan() && e.is_nan());
        assert!(close, "{what}: value {index} is {a}, not {e}");
    }
}

#[track_caller]
pub(crate) fn assert_fused_agree(outcome: &Outcome, what: &str) {
    let fused: Vec<_> = outcome.iter().filter(|(isa, _)| FUSED.contains(isa)).collect();
    for pair in fused.windows(2) {
        let ((first, a), (second, b)) = (pair[0], pair[1]);
        assert!(same_bits(a, b), "{what}: {first} and {second} differ");
    }
}

/// AVX2, AVX-512 and NEON promise the same bits. No processor has all three, so they meet here.
#[track_caller]
pub fn assert_digest<const N: usize>(expected: u32, outcomes: [Outcome; N]) {
    for (index, (isa, _)) in outcomes[0].iter().enumerate() {
        let outputs = outcomes.iter().flat_map(|outcome| &outcome[index].1);
        let bits = outputs.map(|y| if y.is_nan() { 1 } else { (y + 0.0).to_bits() });
        let digest = bits
            .fold(0u32, |digest, bits| (digest.rotate_left(5) ^ bits).wrapping_mul(0x0100_0193));
        assert!(digest == expected || !FUSED.contains(isa), "{isa} gives {digest:#010x}");
        report(&format!("covered: {isa}"));
    }
}

/// What [`compare!`](crate::compare!) calls.
pub fn compare<N, const I: usize, const O: usize>(
    chain: &str,
    build: impl FnOnce(&[f32]) -> Box<N>,
) -> Outcome
where
    N: Program<I, O>,
{
    let mut random = fastrand::Rng::with_seed(2027);
    let reference = Reference::new(chain, &mut random);
    let mut rows = vec![[0.0; I]; ROWS];
    rows.as_flattened_mut().fill_with(|| 2.0 * uniform(&mut random));
    if I >= SPARSE_FROM {
        // A batch goes by its first row, so dense rows too meet the kernel for zeros.
        for row in rows.iter_mut().step_by(3) {
            let kept = |at: usize| at + 1 == I || at.is_multiple_of(37);
            row.iter_mut().enumerate().filter(|(at, _)| !kept(*at)).for_each(|(_, x)| *x = 0.0);
        }
    }
    // Ordinary rows lie between these, so a leak from one example to the next would show.
    for (row, value) in rows.iter_mut().skip(4).step_by(5).zip(UNUSUAL.iter().cycle()) {
        row[random.u32(..I as u32) as usize] = *value;
    }

    let outcome = entry_points(chain, &*build(&reference.params), &rows, &LENGTHS);

    for (index, row) in rows.iter().enumerate() {
        let (expected, largest) = reference.run(row);
        for (isa, outputs) in &outcome {
            let what = format!("{chain} on {isa}, row {index}");
            assert_close(&outputs[index * O..][..O], &expected, 1e-5 * largest, &what);
        }
    }
    outcome
}
