//! How many examples pass through the network together, and how they lie in memory.

use super::packing::{ByExample, ByFeature, Packing};
use crate::simd::{Isa, Vector};

pub trait Mode: Copy {
    type Isa: Isa;
    /// One feature of a group.
    type Cell: Copy;
    /// The packing for values up to 4 wide, up to 8 wide, and wider.
    type X4: Packing<Isa = Self::Isa, Cell = Self::Cell>;
    type X8: Packing<Isa = Self::Isa, Cell = Self::Cell>;
    type X16: Packing<Isa = Self::Isa, Cell = Self::Cell>;

    /// How many groups a dense layer works on at once.
    const GROUPS: usize;
    /// A value may have any number of groups, and not just `GROUPS`.
    const RAGGED: bool;

    fn isa(self) -> Self::Isa;
    /// The examples' values in one cell.
    fn examples(cell: &Self::Cell) -> &[f32];
    fn examples_mut(cell: &mut Self::Cell) -> &mut [f32];
}

/// Binds `$packing` to the narrowest packing that holds `$width` features. Narrow instructions
/// are quicker, divisions and shuffles above all.
macro_rules! narrowest {
    ($mode:expr, $width:expr, $packing:ident => $body:expr) => {{
        if const { $width <= 4 } {
            let $packing = M::X4::new($mode.isa());
            $body
        } else if const { $width <= 8 } {
            let $packing = M::X8::new($mode.isa());
            $body
        } else {
            let $packing = M::X16::new($mode.isa());
            $body
        }
    }};
}
pub(super) use narrowest;

/// A group is one example.
#[derive(Clone, Copy)]
pub struct Rows<I, const GROUPS: usize>(pub I);

impl<I: Isa, const GROUPS: usize> Mode for Rows<I, GROUPS> {
    type Isa = I;
    type Cell = f32;
    type X4 = ByFeature<I::X4>;
    type X8 = ByFeature<I::X8>;
    type X16 = ByFeature<I::X16>;
    const GROUPS: usize = GROUPS;
    const RAGGED: bool = GROUPS > 1;

    #[inline(always)]
    fn isa(self) -> I {
        self.0
    }

    #[inline(always)]
    fn examples(cell: &f32) -> &[f32] {
        cell.lanes()
    }

    #[inline(always)]
    fn examples_mut(cell: &mut f32) -> &mut [f32] {
        cell.lanes_mut()
    }
}

/// A group is one example for each lane of a vector, so no lane is ever padding.
#[derive(Clone, Copy)]
pub struct Lanes<I, const GROUPS: usize>(pub I);

impl<I: Isa, const GROUPS: usize> Mode for Lanes<I, GROUPS> {
    type Isa = I;
    type Cell = I::X16;
    type X4 = ByExample<I::X16>;
    type X8 = Self::X4;
    type X16 = Self::X4;
    const GROUPS: usize = GROUPS;
    const RAGGED: bool = false;

    #[inline(always)]
    fn isa(self) -> I {
        self.0
    }

    #[inline(always)]
    fn examples(cell: &I::X16) -> &[f32] {
        cell.lanes()
    }

    #[inline(always)]
    fn examples_mut(cell: &mut I::X16) -> &mut [f32] {
        cell.lanes_mut()
    }
}
