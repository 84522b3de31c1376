//! Kernels for a user's crate that is not optimized.
//!
//! A generic kernel is compiled in that crate, where a vector operation takes a hundred times as
//! long as it should. These take their sizes as arguments, so they are compiled here, and optimized
//! if the user's dependencies are. They give the same bits.
//!
//! Each function that the user's crate calls is `inline(never)` in a debug build. In other builds
//! it is `inline`, which leaves it uncompiled.

mod dense;
mod formula;
mod functions;
mod moves;
#[cfg_attr(all(precompiled, not(optimized)), path = "bare.rs")]
#[cfg_attr(any(not(precompiled), optimized), path = "tiles.rs")]
mod products;
mod stencil;

pub use dense::{Dense, History};
pub use formula::{Described, evaluate};
pub use functions::{EachRow, MapInPlace, Rows, ZipInPlace, activate};
pub use moves::{Walked, copy, fill_margins, load_feedback, remember, store_feedback};
pub use stencil::{Filter, Stencil};

use super::batch_layout::BatchLayout;
use crate::simd::Isa;

/// The cells of a buffer into which the inputs of a convolution are gathered.
pub const PATCHES: usize = 1 << 12;

/// Whether these kernels run the frames of a layout. Processors without fused multiply-add are too
/// few to compile them for.
pub const fn serves<B: BatchLayout>() -> bool {
    cfg!(precompiled) && B::EXAMPLES == 1 && B::Isa::FUSES
}

/// Evaluates `$body` in a function for the instruction set of `$level`, whose token is `$isa` and
/// whose type is `I`. The body sees only the variables that are listed with their types.
macro_rules! vectorized {
    ($level:ident, <$($generic:ident: $bound:path)?> |$isa:ident $(, $name:ident: $kind:ty)*| $body:block) => {{
        struct Body<'a $(, $generic)?>($($kind,)* core::marker::PhantomData<&'a ()>);

        impl<'a $(, $generic: $bound)?> $crate::simd::Task for Body<'a $(, $generic)?> {
            type Output = ();

            #[inline(always)]
            fn run<I: $crate::simd::Isa>(self, $isa: I) {
                let Self($($name,)* _) = self;
                if const { I::FUSES } {
                    $isa.call(#[inline(always)] move || $body);
                }
            }
        }

        $crate::simd::Dispatch::dispatch($level, Body($($name,)* core::marker::PhantomData))
    }};
}
use vectorized;

/// Implements a trait through which compiled code can take a nested type apart.
macro_rules! describe {
    ($trait:ident::$method:ident -> $part:ident: $([$($generics:tt)*] $whole:ty: $fields:pat => $value:expr;)*) => {$(
        impl<$($generics)*> $trait for $whole {
            #[inline]
            fn $method(&self) -> $part<'_> {
                let $fields = self;
                $value
            }
        }
    )*};
}
use describe;
