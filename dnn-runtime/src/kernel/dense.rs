//! The dense layer. `dnn_layout` describes its weights and its order of summation.

use core::marker::PhantomData;

use dnn_layout::Shape;

use super::elementwise::activate;
use super::mode::narrowest;
use super::tiling::{Budget, SUMS, Tile, min};
use super::{Mode, Packing};
use crate::layer::Layer;
use crate::math::Unary;
use crate::simd::{Isa, Vector};

/// `y = activation(weights · x + bias)`.
#[cfg_attr(optimized, inline(always))]
pub fn dense<M: Mode, L: Layer, const X: usize, const Y: usize>(
    mode: M,
    layer: &L,
    activation: impl Unary,
    x: &[[M::Cell; X]],
    y: &mut [[M::Cell; Y]],
) {
    // A call costs little beside this much work, and small functions compile much faster.
    if const { L::SHAPE.inputs * L::SHAPE.outputs * M::GROUPS > 4096 } {
        mode.isa().call(
            #[inline(always)]
            move || run(mode, layer, activation, x, y),
        );
    } else {
        run(mode, layer, activation, x, y);
    }
}

#[cfg_attr(optimized, inline(always))]
fn run<M: Mode, L: Layer, F: Unary, const X: usize, const Y: usize>(
    mode: M,
    layer: &L,
    activation: F,
    x: &[[M::Cell; X]],
    y: &mut [[M::Cell; Y]],
) {
    let groups = min(x.len(), y.len());
    let (x, y) = (&x[..groups], &mut y[..groups]);
    narrowest!(mode, L::SHAPE.sums(), packing => {
        let kernel = Kernel::<M, _, L, F> { packing, layer, activation, mode: PhantomData };
        let (x, y) = kernel.sweep::<{ usize::MAX }, X, Y>(x, &mut *y);
        if const { M::RAGGED } {
            let (x, y) = kernel.sweep::<2, X, Y>(x, y);
            kernel.sweep::<1, X, Y>(x, y);
        }
    });
    if const { !F::BRIEF } {
        narrowest!(mode, L::SHAPE.outputs, packing => {
            activate(packing, activation, L::SHAPE.outputs, y);
        });
    }
}

struct Kernel<'a, M, P, L, F> {
    mode: PhantomData<M>,
    packing: P,
    layer: &'a L,
    activation: F,
}

/// The constants of one kind of tile: at most `GROUPS` tall, in a full panel or the narrower last
/// one, and of the panel's usual width or its narrower last one.
struct Cut<K, const GROUPS: usize, const LAST_PANEL: bool, const LAST_TILE: bool>(K);

impl<
    M: Mode,
    P: Packing,
    L: Layer,
    F,
    const GROUPS: usize,
    const LAST_PANEL: bool,
    const LAST_TILE: bool,
> Cut<Kernel<'_, M, P, L, F>, GROUPS, LAST_PANEL, LAST_TILE>
{
    const BUDGET: Budget =
        Budget { shape: L::SHAPE, cells: P::CELLS, registers: M::Isa::REGISTERS };
    const LARGEST: Tile = Self::BUDGET.largest(min(GROUPS, M::GROUPS));
    const FULL_PANELS: usize = L::SHAPE.sums() / L::SHAPE.panel();
    /// The columns before the last panel.
    const BEFORE: usize = Self::FULL_PANELS * L::SHAPE.panel();
    const STRIDE: usize =
        if LAST_PANEL { L::SHAPE.columns() - Self::BEFORE } else { L::SHAPE.panel() };
    /// The vectors of this panel that hold sums.
    const ACROSS: usize =
        if LAST_PANEL { L::SHAPE.sums() - Self::BEFORE } else { L::SHAPE.panel() }
            .div_ceil(P::CELLS);
    const USUAL: usize =
        if Self::ACROSS == 0 { 1 } else { Self::BUDGET.spread(Self::LARGEST, Self::ACROSS) };
    const VECTORS: usize = if LAST_TILE { Self::ACROSS % Self::USUAL } else { Self::USUAL };
}

impl<M: Mode, P: Packing, L: Layer, F: Unary> Kernel<'_, M, P, L, F> {
    const SHAPE: Shape = L::SHAPE;
    const WAYS: usize = L::SHAPE.ways();

    /// Computes as many groups as fill tiles up to `GROUPS` tall, and returns the others.
    #[cfg_attr(optimized, inline(always))]
    fn sweep<'x, 'y, const GROUPS: usize, const X: usize, const Y: usize>(
        &self,
        x: &'x [[P::Cell; X]],
        y: &'y mut [[P::Cell; Y]],
    ) -> (&'x [[P::Cell; X]], &'y mut [[P::Cell; Y]]) {
        let done = x.len() - x.len() % Cut::<Self, GROUPS, false, false>::LARGEST.groups;
        let ((x, x_left), (y, y_left)) = (x.split_at(done), y.split_at_mut(done));
        if const { Cut::<Self, GROUPS, false, false>::FULL_PANELS > 0 } {
            for panel in 0..Cut::<Self, GROUPS, false, false>::FULL_PANELS {
                self.panel::<GROUPS, false, X, Y>(panel * const { Self::SHAPE.panel() }, x, y);
            }
        }
        if const { Cut::<Self, GROUPS, true, false>::ACROSS > 0 } {
            self.panel::<GROUPS, true, X, Y>(Cut::<Self, GROUPS, true, false>::BEFORE, x, y);
        }
        (x_left, y_left)
    }

    #[cfg_attr(optimized, inline(always))]
    fn panel<const GROUPS: usize, const LAST: bool, const X: usize, const Y: usize>(
        &self,
        start: usize,
        x: &[[P::Cell; X]],
        y: &mut [[P::Cell; Y]],
    ) {
        let usual = Cut::<Self, GROUPS, LAST, false>::USUAL;
        let tiles = Cut::<Self, GROUPS, LAST, false>::ACROSS / usual;
        for tile in 0..tiles {
            self.tiles::<GROUPS, LAST, false, X, Y>(start, tile * usual * P::CELLS, x, y);
        }
        if const { Cut::<Self, GROUPS, LAST, true>::VECTORS > 0 } {
            self.tiles::<GROUPS, LAST, true, X, Y>(start, tiles * usual * P::CELLS, x, y);
        }
    }

    /// Computes the columns from `first` of the panel that starts at column `start`.
    #[cfg_attr(optimized, inline(always))]
    fn tiles<
        const GROUPS: usize,
        const LAST_PANEL: bool,
        const LAST_TILE: bool,
        const X: usize,
        const Y: usize,
    >(
        &self,
        start: usize,
        first: usize,
        x: &[[P::Cell; X]],
        y: &mut [[P::Cell; Y]],
    ) {
        let packing = self.packing;
        let groups = Cut::<Self, GROUPS, LAST_PANEL, LAST_TILE>::LARGEST.groups;
        let vectors = Cut::<Self, GROUPS, LAST_PANEL, LAST_TILE>::VECTORS;
        let stride = Cut::<Self, GROUPS, LAST_PANEL, LAST_TILE>::STRIDE;
        let steps = const { Self::SHAPE.steps() };
        let panel = &self.layer.weights()[start * steps..][..stride * steps];
        let bias = &self.layer.bias()[start + first..][..vectors * P::CELLS];

        for (x, y) in x.chunks_exact(groups).zip(y.chunks_exact_mut(groups)) {
            let mut sums = [packing.splat(0.0); SUMS];
            for vector in 0..vectors {
                let bias = packing.weights(&bias[vector * P::CELLS..][..P::CELLS]);
                for group in 0..groups {
                    sums[group * vectors + vector] = bias;
                }
            }

            macro_rules! step {
                ($step:expr, $partial:literal) => {{
                    let weights = &panel[$step * stride + first..][..vectors * P::CELLS];
                    self.step::<GROUPS, LAST_PANEL, LAST_TILE, $partial, X>(
                        &mut sums, x, $step, weights,
                    );
                }};
            }
            if const {
                Self::SHAPE.skips_zeros()
                    && min(GROUPS, M::GROUPS) == 1
                    && P::CELLS == P::Vector::LANES
            } {
                for word in 0..steps.div_ceil(64) {
                    let mut nonzero = self.nonzero(&x[0], word * 64);
                    while nonzero != 0 {
                        let input = min(word * 64 + nonzero.trailing_zeros() as usize, steps - 1);
                        nonzero &= nonzero - 1;
                        step!(input, false);
                    }
                }
            } else {
                for step in 0..const { Self::SHAPE.inputs / Self::WAYS } {
                    step!(step, false);
                }
                if const { Self::SHAPE.inputs % Self::WAYS != 0 } {
                    step!(steps - 1, true);
                }
            }

            for group in 0..groups {
                let sums = &mut sums[group * vectors..][..vectors];
                let mut count = vectors;
                for _ in 0..Self::WAYS.ilog2() {
                    for pair in 0..count.div_ceil(2) {
                        sums[pair] =
                            packing.add_pairs(sums[2 * pair], sums[min(2 * pair + 1, count - 1)]);
                    }
                    count = count.div_ceil(2);
                }
                for vector in 0..vectors.div_ceil(Self::WAYS) {
                    let sum =
                        if F::BRIEF { self.activation.apply(sums[vector]) } else { sums[vector] };
                    packing.write(
                        sum,
                        &mut y[group],
                        (start + first) / Self::WAYS + vector * P::CELLS,
                    );
                }
            }
        }
    }

    /// Adds the products of one step. In a `PARTIAL` step the inputs run out.
    #[cfg_attr(optimized, inline(always))]
    fn step<
        const GROUPS: usize,
        const LAST_PANEL: bool,
        const LAST_TILE: bool,
        const PARTIAL: bool,
        const X: usize,
    >(
        &self,
        sums: &mut [P::Vector; SUMS],
        x: &[[P::Cell; X]],
        step: usize,
        weights: &[L::Weight],
    ) {
        let packing = self.packing;
        let groups = Cut::<Self, GROUPS, LAST_PANEL, LAST_TILE>::LARGEST.groups;
        let vectors = Cut::<Self, GROUPS, LAST_PANEL, LAST_TILE>::VECTORS;
        let phases = const { Self::WAYS.div_ceil(P::CELLS) };
        let span = const { min(Self::WAYS, P::CELLS) };
        for index in 0..groups * vectors {
            // The outer loop is over whichever operand would not fit in the registers.
            let (group, vector) = if groups * phases >= vectors {
                (index / vectors, index % vectors)
            } else {
                (index % groups, index / groups)
            };
            let at = step * Self::WAYS + vector % phases * span;
            let inputs = if !PARTIAL || at + span <= Self::SHAPE.inputs {
                packing.repeat(&x[group][at..][..span])
            } else if at < Self::SHAPE.inputs {
                packing.repeat_padded(&x[group][at..Self::SHAPE.inputs], span)
            } else {
                continue;
            };
            let sum = &mut sums[group * vectors + vector];
            *sum = inputs.mul_add(packing.weights(&weights[vector * P::CELLS..][..P::CELLS]), *sum);
        }
    }

    /// A bit for each of the 64 inputs from `first` that is not zero.
    #[cfg_attr(optimized, inline(always))]
    fn nonzero<const X: usize>(&self, x: &[P::Cell; X], first: usize) -> u64 {
        let count = min(Self::SHAPE.inputs - first, 64);
        let mut bits = 0;
        for at in P::positions(64) {
            if at < count {
                bits |= self.packing.read(x, first + at).nonzero_lanes() << at;
            }
        }
        bits & (u64::MAX >> (64 - count))
    }
}
