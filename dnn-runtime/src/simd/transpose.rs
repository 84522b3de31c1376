//! Turns rows into columns and back, `LANES` rows at a time.
//!
//! A perfect shuffle of `n` floats moves the one at `k` to `2k mod (n - 1)`. So `log2(LANES)`
//! shuffles transpose `LANES` rows of any width, and as many inverse shuffles undo that. Rows
//! wider than a vector are taken in square blocks, of which the last overlaps the one before.

use dnn_layout::LINE;

use super::Vector;
use crate::bounds::{part, part_mut};
use crate::unroll::{short_loop, sixteen};

/// Columns to read, each as one vector.
pub trait Columns<V: Vector> {
    fn get(&self, isa: V::Isa, column: usize) -> Option<V>;
}

/// Columns to write, each as one vector.
pub trait ColumnsMut<V> {
    fn set(&mut self, column: usize, values: V) -> Option<()>;
}

/// Rows or columns that start `stride` floats apart.
pub struct Strided<T> {
    pub floats: T,
    pub stride: usize,
}

impl<V: Vector> Columns<V> for Strided<&[f32]> {
    #[cfg_attr(optimized, inline(always))]
    fn get(&self, isa: V::Isa, column: usize) -> Option<V> {
        Some(V::load(isa, part(self.floats, column * self.stride, V::LANES)?))
    }
}

impl<V: Vector> ColumnsMut<V> for Strided<&mut [f32]> {
    #[cfg_attr(optimized, inline(always))]
    fn set(&mut self, column: usize, values: V) -> Option<()> {
        values.store(part_mut(self.floats, column * self.stride, V::LANES)?);
        Some(())
    }
}

/// Whether rows of `N` floats that are `stride` apart can be transposed where they are.
#[inline(always)]
pub const fn accepts<V: Vector, const N: usize>(stride: usize) -> bool {
    N >= V::LANES || stride == N
}

/// The vectors in a block.
#[inline(always)]
const fn side<V: Vector, const N: usize>() -> usize {
    if N < V::LANES { N } else { V::LANES }
}

/// Writes the columns of `V::LANES` rows of `N` floats, whose stride it [`accepts`].
#[cfg_attr(optimized, inline(always))]
pub fn to_columns<V: Vector, const N: usize>(
    isa: V::Isa,
    Strided { floats, stride }: Strided<&[f32]>,
    columns: &mut impl ColumnsMut<V>,
) -> Option<()> {
    let (rows, count) = (floats.get(..(V::LANES - 1) * stride + N)?, side::<V, N>());
    let step = if N < V::LANES { V::LANES } else { stride };
    for block in 0..N.div_ceil(count) {
        let first = (block * count).min(N - count);
        let mut vectors = sixteen(V::splat(isa, 0.0));
        short_loop!(index < side::<V, N>() => {
            vectors[index] = V::load(isa, part(rows, first + index * step, V::LANES)?);
        });
        vectors = shuffle::<V, N, 1>(shuffle::<V, N, 2>(vectors));
        vectors = shuffle::<V, N, 4>(shuffle::<V, N, 8>(vectors));
        short_loop!(index < side::<V, N>() => columns.set(first + index, vectors[index])?);
    }
    Some(())
}

/// Writes `V::LANES` rows of `N` floats, whose stride it [`accepts`], given their columns.
#[cfg_attr(optimized, inline(always))]
pub fn to_rows<V: Vector, const N: usize>(
    isa: V::Isa,
    columns: &impl Columns<V>,
    Strided { floats, stride }: Strided<&mut [f32]>,
) -> Option<()> {
    let (rows, count) = (floats.get_mut(..(V::LANES - 1) * stride + N)?, side::<V, N>());
    let step = if N < V::LANES { V::LANES } else { stride };
    for block in 0..N.div_ceil(count) {
        let first = (block * count).min(N - count);
        let mut vectors = sixteen(V::splat(isa, 0.0));
        short_loop!(index < side::<V, N>() => vectors[index] = columns.get(isa, first + index)?);
        vectors = unshuffle::<V, N, 1>(unshuffle::<V, N, 2>(vectors));
        vectors = unshuffle::<V, N, 4>(unshuffle::<V, N, 8>(vectors));
        short_loop!(index < side::<V, N>() => {
            vectors[index].store(part_mut(rows, first + index * step, V::LANES)?);
        });
    }
    Some(())
}

/// Interleaves the two halves of a block, if vectors are wider than `ROUND`.
#[cfg_attr(optimized, inline(always))]
fn shuffle<V: Vector, const N: usize, const ROUND: usize>(block: [V; LINE]) -> [V; LINE] {
    let mut shuffled = block;
    if const { ROUND < V::LANES && N > 1 } {
        let count = side::<V, N>();
        short_loop!(index < side::<V, N>() => {
            let mut second = block[(count + index) / 2];
            if count % 2 == 1 {
                // The second half starts in the middle of a vector.
                second = second.swap_lanes(V::LANES / 2);
            }
            let (low, high) = block[index / 2].interleave(second);
            shuffled[index] = if index % 2 == 0 { low } else { high };
        });
    }
    shuffled
}

/// Puts the even floats of a block before the odd ones, if vectors are wider than `ROUND`.
#[cfg_attr(optimized, inline(always))]
fn unshuffle<V: Vector, const N: usize, const ROUND: usize>(block: [V; LINE]) -> [V; LINE] {
    let mut sorted = block;
    if const { ROUND < V::LANES && N > 1 } {
        let count = side::<V, N>();
        short_loop!(index < side::<V, N>() => {
            let mut second = block[(2 * index + 1) % count];
            if 2 * index + 1 == count {
                // The even floats end in the middle of this vector.
                second = second.swap_lanes(1);
            }
            let (even, odd) = block[2 * index % count].deinterleave(second);
            sorted[index] = if 2 * index < count { even } else { odd };
        });
    }
    sorted
}
