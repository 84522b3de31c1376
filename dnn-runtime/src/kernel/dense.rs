//! The dense layer. `dnn_layout` describes its weights and its order of summation.

use core::hint::black_box;
use core::marker::PhantomData;

use super::Mode;
use super::catalogue::{self, Parts};
use super::sweep::Operands;
use crate::layer::Layer;
use crate::math::Unary;

/// `y = activation(weights · x + bias)`. The code of `activation` is repeated for each register,
/// so it should be an instruction or two.
#[cfg_attr(optimized, inline(always))]
pub fn dense<M: Mode, L: Layer, F: Unary, const X: usize, const Y: usize>(
    mode: M,
    layer: &L,
    activation: F,
    x: &[[M::Cell; X]],
    y: &mut [[M::Cell; Y]],
) {
    // Weights that the compiler can see become constants, which it loads less well in a batch.
    let layer = if M::GROUPS > 1 { black_box(layer) } else { layer };
    let whole = x.len() - x.len() % Cut::<M, L, F, false>::GROUPS;
    Cut::<M, L, F, false>::run(mode, layer, activation, &x[..whole], y);
    if const { M::RAGGED && Cut::<M, L, F, false>::GROUPS > 2 } && whole < x.len() {
        Cut::<M, L, F, true>::run(
            mode,
            layer,
            activation,
            &x[whole..],
            y.get_mut(whole..).unwrap_or_default(),
        );
    }
}

/// A layer cut into tiles, which are as tall as the mode's or, for the `REST`, two groups tall.
struct Cut<M, L, F, const REST: bool>(PhantomData<(M, L, F)>);

impl<M: Mode, L: Layer, F: Unary, const REST: bool> Cut<M, L, F, REST> {
    const PARTS: Parts<M::X16, L::Weight, F> = {
        let groups = if REST { 2 } else { M::GROUPS };
        match L::SHAPE.sums {
            ..=4 => catalogue::parts::<M::X4, _, _>(L::SHAPE, groups),
            5..=8 => catalogue::parts::<M::X8, _, _>(L::SHAPE, groups),
            _ => catalogue::parts::<M::X16, _, _>(L::SHAPE, groups),
        }
    };
    const GROUPS: usize = Self::PARTS[0].tiling.groups;

    #[cfg_attr(optimized, inline(always))]
    fn run<const X: usize, const Y: usize>(
        mode: M,
        layer: &L,
        activation: F,
        x: &[[M::Cell; X]],
        y: &mut [[M::Cell; Y]],
    ) {
        // Not a loop: the compiler must see each kernel as a constant in order to inline it.
        macro_rules! run {
            ($($part:literal)*) => {$(
                if const { !Self::PARTS[$part].tiling.is_empty() } {
                    let operands = Operands {
                        weights: layer.weights(),
                        bias: layer.bias(),
                        groups: x.len(),
                        x: (x.as_flattened(), X),
                        y: (y.as_flattened_mut(), Y),
                    };
                    let tiling = const { &Self::PARTS[$part].tiling };
                    (const { Self::PARTS[$part].kernel })(mode.isa(), activation, tiling, operands);
                }
            )*};
        }
        run!(0 1 2 3);
    }
}
