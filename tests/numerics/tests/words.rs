//! Each operation on vectors of integers against 64-bit arithmetic, on every instruction set.

use dnn_runtime::__private::{Isa, Task, Words, on_every_isa};

/// The ends of the ranges of bytes, of halves and of words.
const ENDS: [u32; 12] = [
    0,
    1,
    0x7f7f_7f7f,
    0x8080_8080,
    0x7f80_807f,
    0x7fff_7fff,
    0x8000_8000,
    0x8000_7fff,
    0x4000_0000,
    0x7fff_ffff,
    0x8000_0000,
    0xffff_ffff,
];

fn halves(word: i32) -> [i64; 2] {
    [word as i16, (word >> 16) as i16].map(i64::from)
}

#[derive(Clone, Copy)]
struct Operations;

impl Task for Operations {
    type Output = ();

    fn run<I: Isa>(self, isa: I) {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..2_000 {
            let mut word = || *ENDS.get(random.usize(..16)).unwrap_or(&random.u32(..)) as i32;
            let lanes: [[i32; 3]; 16] = std::array::from_fn(|_| [word(), word(), word()]);
            isa.call(
                #[inline(always)]
                || check::<I::Words>(isa, &lanes),
            );
        }
    }
}

#[inline(always)]
fn check<V: Words>(isa: V::Isa, lanes: &[[i32; 3]; 16]) {
    let [sums, a, b] = [0, 1, 2].map(|at| V::from_fn(isa, |lane| lanes[lane][at]));
    let byte = V::splat(isa, 0xff);
    let results = [
        sums.dot_halves(a, b),
        sums.dot_bytes(a.unsigned_bytes(), b.signed_bytes()),
        sums.add_product(a.and(byte), b.shr(V::splat(isa, 24))),
        a.high_product(b.and(V::splat(isa, i32::MAX))),
    ];
    for (lane, &[sum, a, b]) in lanes[..V::LANES].iter().enumerate() {
        let bytes = a.to_le_bytes().into_iter().zip(b.to_le_bytes());
        let expected = [
            i64::from(sum) + halves(a)[0] * halves(b)[0] + halves(a)[1] * halves(b)[1],
            i64::from(sum) + bytes.map(|(a, b)| i64::from(a) * i64::from(b as i8)).sum::<i64>(),
            i64::from(sum) + i64::from(a as u8) * i64::from(b >> 24),
            (i64::from(a) * i64::from(b & i32::MAX) + (1 << 30)).div_euclid(1 << 31),
        ];
        let (actual, expected) = (results.map(|y| y.lane(lane)), expected.map(|y| y as i32));
        assert_eq!(actual, expected, "{sum:#x}, {a:#x} and {b:#x} on {}", V::Isa::NAME);
    }
}

#[test]
fn products_are_exact() {
    on_every_isa(Operations);
}
