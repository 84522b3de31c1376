//! What the promise of identical bits rests on, in each vector of each instruction set.

use dnn_numerics::lanewise::{self, OfFirst};
use dnn_numerics::{FUSED, VectorCheck, assert_digest, on_every_vector, same_bits, uniform};
use dnn_runtime::__private::{self as rt, Binary, Isa, Task, Vector, on_every_isa};

/// `fearless_simd` leaves both open, and any 1.x may be in use.
#[test]
fn bounds_keep_nan_and_multiply_add_fuses_where_promised() {
    #[derive(Clone, Copy)]
    struct Promises;

    impl VectorCheck for Promises {
        #[inline(always)]
        fn check<V: Vector>(isa: V::Isa) {
            // Hidden from the optimizer, so that the processor's own instructions answer.
            let splat = |value| std::hint::black_box(V::splat(isa, value));
            let name = V::Isa::NAME;
            for y in [splat(f32::NAN).at_least(splat(0.0)), splat(f32::NAN).at_most(splat(0.0))] {
                assert!(y.lanes().iter().all(|y| y.is_nan()), "{name}");
            }

            let x = splat(1.0 + f32::EPSILON);
            let fused = FUSED.contains(&name);
            let lost = if fused { f32::EPSILON * f32::EPSILON } else { 0.0 };
            assert_eq!(x.mul_add(x, -(x * x)).lanes(), splat(lost).lanes(), "{name}");
            assert_eq!(V::Isa::FUSES, fused, "{name}");
        }
    }

    on_every_vector::<Promises>();
}

/// Ordinary values, among which some are unusual, or too large for the sine's usual path.
fn mixed_values(seed: u64) -> Vec<f32> {
    let mut random = fastrand::Rng::with_seed(seed);
    let scales = [1e-40, 1e4, 2e6, 1e30, f32::INFINITY, f32::NAN];
    let value = |_| uniform(&mut random) * scales.get(random.u32(..40) as usize).unwrap_or(&6.0);
    (0..1024).map(value).collect()
}

/// Each pair alone in its vector must give what it gives among others, at every width.
struct Independence<'a, F>(F, &'a [f32], &'a [f32]);

impl<F: Binary> Task for &Independence<'_, F> {
    type Output = ();

    fn run<I: Isa>(self, isa: I) {
        let Independence(function, a, b) = *self;
        let fill = |x: &[f32]| x.iter().flat_map(|&x| vec![x; I::X4::LANES]).collect::<Vec<_>>();
        let alone = lanewise::apply::<I::X4>(isa, function, &fill(a), &fill(b));
        for together in [
            lanewise::apply::<I::X4>(isa, function, a, b),
            lanewise::apply::<I::X8>(isa, function, a, b),
            lanewise::apply::<I::X16>(isa, function, a, b),
        ] {
            assert!(same_bits(&fill(&together), &alone), "{}", I::NAME);
        }
    }
}

#[track_caller]
fn assert_bits(digest: u32, function: impl Binary) {
    let (a, b) = (mixed_values(1), mixed_values(2));
    on_every_isa(&Independence(function, &a, &b));
    assert_digest(digest, [lanewise::binary(function, &a, &b)]);
}

#[test]
fn sin() {
    assert_bits(0x1219_b542, OfFirst(rt::Sin));
}

#[test]
fn cos() {
    assert_bits(0xeb32_1340, OfFirst(rt::Cos));
}

#[test]
fn atan() {
    assert_bits(0x1436_b512, OfFirst(rt::Atan));
}

#[test]
fn erf() {
    assert_bits(0x4d4a_1650, OfFirst(rt::Erf));
}

#[test]
fn erfc() {
    assert_bits(0x1f29_f7a2, OfFirst(rt::Erfc));
}

#[test]
fn pow() {
    assert_bits(0x8216_b291, rt::Pow);
}
