//! Slicing that cannot panic.
//!
//! Where sizes are constants, the compiler removes bounds checks. Where they are not, a check would
//! leave a panic, and a source path, in every user's program. There the runtime slices with `?`.

/// Ends a computation that gives `None` only if the runtime has a bug.
#[inline(always)]
pub fn in_bounds(outcome: Option<()>) {
    debug_assert!(outcome.is_some(), "a kernel was given too little memory");
}

#[inline(always)]
pub fn part<T>(all: &[T], start: usize, count: usize) -> Option<&[T]> {
    all.get(start..)?.get(..count)
}

#[inline(always)]
pub fn part_mut<T>(all: &mut [T], start: usize, count: usize) -> Option<&mut [T]> {
    all.get_mut(start..)?.get_mut(..count)
}

/// As `&all[start..][..count]`, which `opt-level = "z"` leaves as two calls. It is for places where
/// the optimizer can remove the check.
#[inline(always)]
pub fn run_of<T>(all: &[T], start: usize, count: usize) -> &[T] {
    let Some(run) = part(all, start, count) else { unreachable!() };
    run
}

#[inline(always)]
pub fn run_of_mut<T>(all: &mut [T], start: usize, count: usize) -> &mut [T] {
    let Some(run) = part_mut(all, start, count) else { unreachable!() };
    run
}
