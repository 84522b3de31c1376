//! Moves cells without arithmetic.

use super::Mode;

/// Cuts room for a value of `groups` groups from the front of `scratch`.
#[cfg_attr(optimized, inline(always))]
pub fn take<'a, Cell, const N: usize>(
    scratch: &mut &'a mut [Cell],
    groups: usize,
) -> Option<&'a mut [[Cell; N]]> {
    let (taken, rest) = core::mem::take(scratch).split_at_mut_checked(N * groups)?;
    *scratch = rest;
    taken.as_chunks_mut().0.get_mut(..groups)
}

/// Copies `count` features from position `from` of `x` to position `to` of `y`.
#[cfg_attr(optimized, inline(always))]
pub fn copy<Cell: Copy, const X: usize, const Y: usize>(
    count: usize,
    (x, from): (&[[Cell; X]], usize),
    (y, to): (&mut [[Cell; Y]], usize),
) {
    for (x, y) in x.iter().zip(y) {
        // One copy would end in two moves that overlap, and a load that spans two recent stores
        // must wait for both to reach the cache.
        let (x, y) = (&x[from..][..count], &mut y[to..][..count]);
        let mut done = 0;
        for piece in [count & !7, count & 4, count & 2, count & 1] {
            y[done..][..piece].copy_from_slice(&x[done..][..piece]);
            done += piece;
        }
    }
}

/// Copies the features at `positions`.
#[cfg_attr(optimized, inline(always))]
pub fn gather<Cell: Copy, const N: usize, const X: usize, const Y: usize>(
    positions: &[u16; N],
    x: &[[Cell; X]],
    y: &mut [[Cell; Y]],
) {
    for (x, y) in x.iter().zip(y) {
        for (cell, &position) in y.iter_mut().zip(positions) {
            // The macro has checked the positions; `min` spares the code a panic.
            *cell = x[usize::from(position).min(X - 1)];
        }
    }
}

/// Copies the features that each example's `count` positions name, out of the `width` that
/// `table` has. Any other position gives NaN.
#[cfg_attr(optimized, inline(always))]
pub fn lookup<M: Mode, const T: usize, const P: usize, const Y: usize>(
    _: M,
    (table, width): (&[[M::Cell; T]], usize),
    (positions, count): (&[[M::Cell; P]], usize),
    y: &mut [[M::Cell; Y]],
) {
    for ((table, positions), y) in table.iter().zip(positions).zip(y) {
        for (positions, y) in positions[..count].iter().zip(y) {
            let examples = M::examples(positions).iter().zip(M::examples_mut(y));
            for (example, (&position, y)) in examples.enumerate() {
                let cell = table[..width].get(position as usize).filter(|_| position >= 0.0);
                *y = cell.map_or(f32::NAN, |cell| M::examples(cell)[example]);
            }
        }
    }
}
