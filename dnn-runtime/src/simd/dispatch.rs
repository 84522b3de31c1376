//! Chooses an instruction set, once a call.

use fearless_simd::Level;

use super::Isa;
use super::scalar::Scalar;

/// Work that can be compiled for any instruction set.
pub trait Task {
    type Output;

    fn run<I: Isa>(self, isa: I) -> Self::Output;
}

/// A choice of instruction set: [`Best`], or in tests a given one.
pub trait Dispatch: Copy {
    fn dispatch<T: Task>(self, task: T) -> T::Output;
}

impl<I: Isa> Dispatch for I {
    #[inline(always)]
    fn dispatch<T: Task>(self, task: T) -> T::Output {
        task.run(self)
    }
}

/// The best instruction set of this processor or, without `std`, of the build's target.
#[derive(Clone, Copy)]
pub struct Best;

impl Dispatch for Best {
    #[inline(always)]
    fn dispatch<T: Task>(self, task: T) -> T::Output {
        level().dispatch(task)
    }
}

#[inline(always)]
fn level() -> Level {
    Level::try_detect().unwrap_or(Level::baseline())
}

/// Declares a target's instruction sets, best first.
macro_rules! instruction_sets {
    ($($token:ident, $name:literal, $registers:literal, $batches:literal, $fuses:literal, $lanes:literal, $x8:ident, $x16:ident, $words:ident, $detect:expr;)*) => {
        $(impl Isa for fearless_simd::$token {
            const NAME: &str = $name;
            const REGISTERS: usize = $registers;
            const BATCHES: bool = $batches;
            const FUSES: bool = $fuses;
            type X4 = fearless_simd::f32x4<Self>;
            type X8 = fearless_simd::$x8<Self>;
            type X16 = fearless_simd::$x16<Self>;
            type Words = fearless_simd::$words<Self>;

            #[inline(always)]
            fn level(self) -> Option<Level> {
                Some(fearless_simd::Simd::level(self))
            }

            #[inline(never)]
            fn call<R>(self, body: impl FnOnce() -> R) -> R {
                fearless_simd::Simd::vectorize(self, body)
            }
        })*

        /// Whether any of the target's instruction sets has kernels for batches.
        pub const BATCHES: bool = false $(|| $batches)*;

        /// The most lanes in a vector of any of them.
        pub const MOST_LANES: usize = [$($lanes,)* 1][0];

        impl Dispatch for Level {
            #[inline(always)]
            fn dispatch<T: Task>(self, task: T) -> T::Output {
                $(if let Some(isa) = $detect(self) {
                    return task.run(isa);
                })*
                // Where SIMD is certain, scalar kernels would only cost compile time.
                if cfg!(any(all(x86_simd, target_feature = "sse2"), all(target_arch = "aarch64", target_feature = "neon"))) {
                    unreachable!("the target's own instruction set is always detected")
                }
                task.run(Scalar)
            }
        }

        /// Runs `task` on each instruction set that this processor has, best first.
        pub fn on_every_isa<T: Task<Output = ()> + Copy>(task: T) {
            $(if let Some(isa) = $detect(level()) {
                task.run(isa);
            })*
            task.run(Scalar);
        }
    };
}

// SSE4.2 adds nothing that the kernels need, so those processors run the SSE2 code. They are too
// few to justify batch kernels, which would add a third to every x86 user's compile time.
#[cfg(x86_simd)]
instruction_sets! {
    Avx512, "AVX-512", 32, true, true, 16, f32x8, f32x16, i32x16, avx512;
    Avx2, "AVX2", 16, true, true, 8, f32x8, f32x8, i32x8, Level::as_avx2;
    Sse2, "SSE2", 16, false, false, 4, f32x4, f32x4, i32x4, Level::as_sse2;
}

#[cfg(all(target_arch = "aarch64", target_feature = "neon"))]
instruction_sets! {
    Neon, "NEON", 32, true, true, 4, f32x4, f32x4, i32x4, Level::as_neon;
}

#[cfg(all(target_arch = "wasm32", target_feature = "simd128"))]
instruction_sets! {
    WasmSimd128, "wasm SIMD", 16, true, false, 4, f32x4, f32x4, i32x4, Level::as_wasm_simd128;
}

#[cfg(not(any(
    x86_simd,
    all(target_arch = "aarch64", target_feature = "neon"),
    all(target_arch = "wasm32", target_feature = "simd128"),
)))]
instruction_sets! {}

/// Honours the switch that `fearless_simd` documents for its own dispatch.
#[cfg(x86_simd)]
#[inline(always)]
fn avx512(level: Level) -> Option<fearless_simd::Avx512> {
    level.as_avx512().filter(|_| !cfg!(disable_dispatch_avx512))
}

/// The name of the instruction set that networks run on here.
///
/// ```
/// let names = ["AVX-512", "AVX2", "SSE2", "NEON", "wasm SIMD", "scalar"];
/// assert!(names.contains(&dnn_runtime::instruction_set()));
/// ```
#[must_use]
pub fn instruction_set() -> &'static str {
    struct Name;

    impl Task for Name {
        type Output = &'static str;

        fn run<I: Isa>(self, _: I) -> &'static str {
            I::NAME
        }
    }

    Best.dispatch(Name)
}
