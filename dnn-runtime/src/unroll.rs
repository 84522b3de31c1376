//! Loops over registers.
//!
//! An array of vectors stays in registers only if every index into it is a constant.

/// Runs the body for each index below a constant count, where the optimizer might judge a loop too
/// large to unroll. Each copy costs compile time, so the count has a bound.
macro_rules! unrolled {
    ($index:ident < $count:expr, at most 4 => $body:expr) => {
        $crate::unroll::unrolled!($index < $count, in 0 1 2 3 => $body)
    };
    ($index:ident < $count:expr, at most 8 => $body:expr) => {
        $crate::unroll::unrolled!($index < $count, in 0 1 2 3 4 5 6 7 => $body)
    };
    ($index:ident < $count:expr, at most 16 => $body:expr) => {
        $crate::unroll::unrolled!($index < $count, in 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 => $body)
    };
    ($index:ident < $count:expr, in $($number:literal)* => $body:expr) => {{
        const { assert!($count <= [$($number),*].len()) };
        $(if const { $number < $count } {
            let $index: usize = $number;
            $body;
        })*
    }};
}
pub(crate) use unrolled;

/// A loop of at most 16 turns, which the optimizer unrolls by itself unless it optimizes for size.
macro_rules! short_loop {
    ($index:ident < $count:expr => $body:expr) => {{
        #[cfg(for_size)]
        $crate::unroll::unrolled!($index < $count, at most 16 => $body);
        #[cfg(not(for_size))]
        #[allow(clippy::needless_range_loop, reason = "the other form has no iterator")]
        for $index in 0..$count {
            $body;
        }
    }};
}
pub(crate) use short_loop;

/// As `[x; 16]`, which would be compiled as a loop. So would a list of more than four equal items.
#[inline(always)]
pub fn sixteen<T: Copy>(x: T) -> [T; 16] {
    let four = [x, x, x, x];
    let Some(&all) = [four, four, four, four].as_flattened().first_chunk() else { unreachable!() };
    all
}

/// As `[x; N]`, for a short array that should stay in registers when optimizing for size.
#[inline(always)]
pub fn copies<T: Copy, const N: usize>(x: T) -> [T; N] {
    #[cfg(for_size)]
    if let Some(&copies) = sixteen(x).first_chunk() {
        return copies;
    }
    [x; N]
}
