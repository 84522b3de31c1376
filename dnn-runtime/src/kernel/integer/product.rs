//! The product of a packed matrix with the inputs at each position, for 8 and for 16 bits.
//!
//! Integer sums are the same in any order, so each target cuts them as suits its registers.

use core::hint::black_box;
use core::marker::PhantomData;

use bytemuck::must_cast_slice_mut;
use dnn_layout::integer::{Patches, WORD_PANEL, Word};

use super::Shape;
use super::bytes::Source;
use crate::bounds::{part, part_mut};
use crate::kernel::batch_layout::BatchLayout;
use crate::kernel::frame::{Frame, Operands, Place};
use crate::kernel::tiling::{IN_FLIGHT, SHORT_TILE, TALL_TILE, max, min};
use crate::simd::{Isa, Words};
use crate::unroll::unrolled;

/// The tallest tile, and the widest in vectors.
const MAX_HEIGHT: usize = 16;
const MAX_VECTORS: usize = 4;
/// The most running sums that one result is split into.
const MAX_CHAINS: usize = 4;

/// What differs between the two widths.
pub trait Arithmetic: Copy {
    /// Whether a word is four bytes, and not two halves.
    const HAS_BYTES: bool;
    /// What a sum becomes.
    type Result;
    /// What some neighbouring outputs need for that.
    type Columns<I: Isa>: Copy;

    /// What the sums of the outputs from `first` on start from.
    fn start<I: Isa>(self, isa: I, first: usize) -> Option<I::Words>;
    fn columns<I: Isa>(self, isa: I, first: usize) -> Option<Self::Columns<I>>;
    /// Fills `y` with the results of as many sums as it has room for. They are of one `example`.
    fn finish<I: Isa>(
        self,
        columns: Self::Columns<I>,
        sums: I::Words,
        example: usize,
        y: &mut [u8],
    ) -> Option<()>;
}

/// Multiplies each example of a frame. `arithmetic` is given the first of some neighbouring ones.
#[cfg_attr(optimized, inline(always))]
pub fn multiply<'f, B: BatchLayout, S: Shape<Patches>, A: Arithmetic, const N: usize>(
    batch: B,
    frame: &'f mut Frame,
    weights: &[Word; N],
    [x, y]: [Place; 2],
    arithmetic: impl Fn(Operands<'f>, usize) -> Option<A>,
) -> Option<()> {
    if const { B::EXAMPLES > 1 } {
        return None;
    }
    let (isa, groups) = (batch.isa(), frame.groups);
    let (operands, mut y) = frame.split::<f32>(y)?;
    macro_rules! run {
        ($rows:expr, $first:expr, $count:expr) => {
            Product::<S, A, N, $rows> {
                arithmetic: arithmetic(operands, $first)?,
                weights,
                x: x.bytes(operands, $first)?,
                y: must_cast_slice_mut(y.get($first)?),
                tiles: $count,
                shape: PhantomData,
            }
            .run(isa)?
        };
    }
    if const { B::GROUPS == 1 || !matches!(S::GEOMETRY.counts, [1, 1, 1]) } {
        for group in 0..groups {
            run!(1, group, 1);
        }
        return Some(());
    }
    // The examples of a dense layer take the place of positions.
    let rest = groups % TALL_TILE;
    if groups > rest {
        run!(TALL_TILE, 0, groups / TALL_TILE);
    }
    if rest > 0 {
        run!(SHORT_TILE, groups - rest, rest / SHORT_TILE);
    }
    rest.is_multiple_of(SHORT_TILE).then_some(())
}

/// One example or, of a dense layer, some `tiles` of `ROWS` examples.
struct Product<'a, S, A, const N: usize, const ROWS: usize> {
    arithmetic: A,
    weights: &'a [Word; N],
    x: &'a [u8],
    y: &'a mut [u8],
    tiles: usize,
    shape: PhantomData<S>,
}

impl<S: Shape<Patches>, A: Arithmetic, const N: usize, const ROWS: usize>
    Product<'_, S, A, N, ROWS>
{
    /// Each count of rows and each shape has one function.
    #[inline(always)]
    fn run<I: Isa>(mut self, isa: I) -> Option<()> {
        isa.call(
            #[inline(always)]
            move || {
                Tiles::<I, S, A, ROWS, LAST_TILE>::run(isa, &mut self)?;
                Tiles::<I, S, A, ROWS, WHOLE_PANELS>::run(isa, &mut self)?;
                Tiles::<I, S, A, ROWS, LAST_PANEL>::run(isa, &mut self)
            },
        )
    }
}

// The parts of a matrix: the whole panels, the whole tiles of the last panel, and the rest of that.
const WHOLE_PANELS: usize = 0;
const LAST_PANEL: usize = 1;
const LAST_TILE: usize = 2;

/// Columns of tiles of one size.
#[derive(Clone, Copy)]
struct Tiling {
    /// So many columns from this output on, each so many outputs wide.
    count: usize,
    first: usize,
    outputs: usize,
    /// A tile is so many positions by so many vectors.
    height: usize,
    vectors: usize,
    /// The running sums of each, which take the words in rotation.
    chains: usize,
}

impl Tiling {
    const fn of<V: Words>(patches: &Patches, factor_registers: usize, part: usize) -> Self {
        let (outputs, positions) = (patches.matrix.outputs, patches.counts[2]);
        let (mut usual, mut vectors) = (1, 2);
        while vectors <= min(MAX_VECTORS, outputs.div_ceil(V::LANES).next_power_of_two()) {
            let (time, least) = (
                Self::quickest::<V>(positions, vectors, factor_registers).1,
                Self::quickest::<V>(positions, usual, factor_registers).1,
            );
            if time / vectors <= least / usual {
                usual = vectors;
            }
            vectors *= 2;
        }
        let (width, last_panel) = (usual * V::LANES, outputs - outputs % WORD_PANEL);
        let (count, first, outputs) = match part {
            WHOLE_PANELS => (last_panel / width, 0, width),
            LAST_PANEL => ((outputs - last_panel) / width, last_panel, width),
            _ => (min(outputs % width, 1), outputs - outputs % width, max(outputs % width, 1)),
        };
        let vectors = outputs.div_ceil(V::LANES);
        let height = Self::quickest::<V>(positions, vectors, factor_registers).0;
        let wanted = if V::LANES > 1 { IN_FLIGHT / (height * vectors) } else { 1 };
        let chains = max(min(min(wanted, MAX_CHAINS), patches.matrix.words), 1);
        Self { count, first, outputs, height, vectors, chains }
    }

    /// The height at which tiles cover a line soonest, and that time. The last may overlap another.
    const fn quickest<V: Words>(
        positions: usize,
        vectors: usize,
        factor_registers: usize,
    ) -> (usize, usize) {
        let (mut best, mut height) = ((1, usize::MAX), 1);
        while height <= min(positions, MAX_HEIGHT) {
            // Beside the sums there are all the weights and one input, or the reverse, and a product.
            let (sums, loads) = (height * vectors, height + vectors);
            if sums + factor_registers * (min(height, vectors) + 1) < V::REGISTERS {
                let multiplying =
                    if V::LANES > 1 && height > 1 { max(sums, IN_FLIGHT) } else { sums };
                let time =
                    positions.div_ceil(height) * (4 * multiplying + 4 * factor_registers * loads);
                if time < best.1 {
                    best = (height, time);
                }
            }
            height += 1;
        }
        best
    }
}

struct Tiles<I, S, A, const ROWS: usize, const PART: usize>(PhantomData<(I, S, A)>);

/// The sums of each position, and then those of further chains.
type Sums<I> = [[<I as Isa>::Words; MAX_VECTORS]; MAX_HEIGHT];

impl<I: Isa, S: Shape<Patches>, A: Arithmetic, const ROWS: usize, const PART: usize>
    Tiles<I, S, A, ROWS, PART>
{
    const PATCHES: Patches = match (S::GEOMETRY, ROWS) {
        (patches, 1) => patches,
        (patches @ Patches { strides: [.., stride], .. }, _) => {
            Patches { counts: [1, 1, ROWS], strides: [ROWS * stride, 0, stride], ..patches }
        }
    };
    const TILING: Tiling = Tiling::of::<I::Words>(
        &Self::PATCHES,
        if A::HAS_BYTES { I::Words::BYTE_REGISTERS } else { 1 },
        PART,
    );
    /// The distance between the rows of a panel.
    const STRIDE: usize = Self::PATCHES.matrix.column(Self::TILING.first).1;

    /// Takes each column over all positions before the next, so that its weights stay in the cache.
    #[cfg_attr(optimized, inline(always))]
    fn run<const N: usize>(isa: I, product: &mut Product<S, A, N, ROWS>) -> Option<()> {
        if const { Self::TILING.count > 0 } {
            let Patches {
                matrix, counts: [images, lines, positions], strides, result_stride, ..
            } = Self::PATCHES;
            let Tiling { count, first, outputs, height, vectors, .. } = Self::TILING;
            let images = if ROWS > 1 { product.tiles } else { images };
            for output in (0..count).map(|column| first + column * outputs) {
                let len = (matrix.rows() - 1) * Self::STRIDE + vectors * I::Words::LANES;
                let weights = part(product.weights, matrix.column(output).0, len)?;
                for line in 0..images * lines {
                    for tile in 0..positions.div_ceil(height) {
                        let position = (tile * height).min(positions - height);
                        let start = line / lines * strides[0] + line % lines * strides[1];
                        let x = product.x.get(start + position * strides[2]..)?;
                        let sums = Self::sums(isa, product.arithmetic, output, x, weights)?;
                        let row = line * positions + position;
                        let y = product
                            .y
                            .get_mut(row * result_stride + output * size_of::<A::Result>()..)?;
                        Self::finish(isa, product.arithmetic, &sums, (row, output), y)?;
                    }
                }
            }
        }
        Some(())
    }

    #[cfg_attr(optimized, inline(always))]
    fn sums(isa: I, arithmetic: A, output: usize, x: &[u8], weights: &[Word]) -> Option<Sums<I>> {
        let Patches { matrix, strides, run_strides, .. } = Self::PATCHES;
        let (Tiling { height, chains, .. }, [lines, runs]) = (Self::TILING, matrix.runs);
        let mut sums = [[I::Words::splat(isa, 0); MAX_VECTORS]; MAX_HEIGHT];
        unrolled!(vector < Self::TILING.vectors, at most 4 => {
            let start = arithmetic.start(isa, output + vector * I::Words::LANES)?;
            unrolled!(position < Self::TILING.height, at most 16 => sums[position][vector] = start);
        });
        let run_len = (height - 1) * strides[2] + matrix.words * size_of::<Word>();
        let x = x.get(..(lines - 1) * run_strides[0] + (runs - 1) * run_strides[1] + run_len)?;
        // Given the counts, LLVM would keep the inputs that positions share, and spill the sums.
        let is_rolled = I::Words::LANES > 1 && height > 1;
        let hidden =
            |count: usize| if is_rolled && count > 1 { black_box(count).min(count) } else { count };
        let turns = hidden(matrix.words / chains);
        for line in 0..hidden(lines) {
            for run in 0..hidden(runs) {
                let x = part(x, line * run_strides[0] + run * run_strides[1], run_len)?;
                let weights = weights.get((line * runs + run) * matrix.words * Self::STRIDE..)?;
                for turn in 0..turns {
                    unrolled!(chain < Self::TILING.chains, at most 4 => {
                        Self::step(isa, &mut sums, chain, turn * chains + chain, x, weights)?
                    });
                }
                unrolled!(chain < Self::PATCHES.matrix.words % Self::TILING.chains, at most 4 => {
                    Self::step(isa, &mut sums, chain, matrix.words - 1 - chain, x, weights)?
                });
            }
        }
        unrolled!(row < Self::TILING.height * (Self::TILING.chains - 1), at most 16 => {
            unrolled!(vector < Self::TILING.vectors, at most 4 => {
                sums[row % height][vector] = sums[row % height][vector].add(sums[height + row][vector])
            })
        });
        Some(sums)
    }

    /// Adds the products of one word of each position with its row of weights.
    #[cfg_attr(optimized, inline(always))]
    fn step(
        isa: I,
        sums: &mut Sums<I>,
        chain: usize,
        word: usize,
        x: &[u8],
        weights: &[Word],
    ) -> Option<()> {
        let (lanes, Tiling { height, vectors, .. }) = (I::Words::LANES, Self::TILING);
        let weights = part(weights, word * Self::STRIDE, vectors * lanes)?;
        let mut factors = [[I::Words::splat(isa, 0); 2]; MAX_VECTORS];
        unrolled!(vector < Self::TILING.vectors, at most 4 => {
            let words = I::Words::load_words(isa, weights.get(vector * lanes..)?)?;
            factors[vector] = if const { A::HAS_BYTES } { words.signed_bytes() } else { [words; 2] };
        });
        unrolled!(position < Self::TILING.height, at most 16 => {
            let word = x.get(position * Self::PATCHES.strides[2] + word * size_of::<Word>()..)?;
            let x = I::Words::splat(isa, i32::from_le_bytes(*word.first_chunk()?));
            Self::multiply_add(&mut sums[chain * height + position], x, &factors)
        });
        Some(())
    }

    #[cfg_attr(optimized, inline(always))]
    fn multiply_add(
        sums: &mut [I::Words; MAX_VECTORS],
        x: I::Words,
        factors: &[[I::Words; 2]; MAX_VECTORS],
    ) {
        if const { A::HAS_BYTES } {
            let x = x.unsigned_bytes();
            unrolled!(at < Self::TILING.vectors, at most 4 => sums[at] = sums[at].dot_bytes(x, factors[at]));
        } else {
            unrolled!(at < Self::TILING.vectors, at most 4 => sums[at] = sums[at].dot_halves(x, factors[at][0]));
        }
    }

    #[cfg_attr(optimized, inline(always))]
    fn finish(
        isa: I,
        arithmetic: A,
        sums: &Sums<I>,
        (row, output): (usize, usize),
        y: &mut [u8],
    ) -> Option<()> {
        let (Tiling { height, outputs, vectors, .. }, stride) =
            (Self::TILING, Self::PATCHES.result_stride);
        let (lanes, size) = (I::Words::LANES, size_of::<A::Result>());
        // Bytes are stored by whole vectors, and the last may reach into the next position. So the
        // last outputs come first, here and among the parts.
        let outputs = if A::HAS_BYTES { vectors * lanes } else { outputs };
        let y = y.get_mut(..(height - 1) * stride + outputs * size)?;
        unrolled!(turn < Self::TILING.vectors, at most 4 => {
            let vector = vectors - 1 - turn;
            let (first, columns) = (vector * lanes, arithmetic.columns(isa, output + vector * lanes)?);
            unrolled!(position < Self::TILING.height, at most 16 => {
                let y = part_mut(y, position * stride + first * size, min(lanes, outputs - first) * size)?;
                let example = if ROWS > 1 { row + position } else { 0 };
                arithmetic.finish::<I>(columns, sums[position][vector], example, y)?
            })
        });
        Some(())
    }
}
