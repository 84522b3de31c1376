//! How many examples pass through the network together, and how they lie in memory.

use bytemuck::Pod;

use super::lane_layout::{ByExample, ByFeature, LaneLayout};
use super::tiling::{SHORT_TILE, min};
use crate::simd::{Isa, Vector};

pub trait BatchLayout: Copy {
    type Isa: Isa;
    /// One feature of a group: a float for each of its examples.
    type Cell: Pod;
    /// The lanes for values up to 4 wide, up to 8 wide, and wider.
    type X4: LaneLayout<Isa = Self::Isa, Cell = Self::Cell>;
    type X8: LaneLayout<Isa = Self::Isa, Cell = Self::Cell>;
    type X16: LaneLayout<Isa = Self::Isa, Cell = Self::Cell>;

    /// The examples in one group.
    const EXAMPLES: usize = size_of::<Self::Cell>() / size_of::<f32>();
    /// How many groups a dense layer works on at once.
    const GROUPS: usize;
    /// The number of groups in a frame is a multiple of this.
    const GROUP_STEP: usize;
    /// The consecutive time steps of one stream that a frame holds.
    const STEPS: usize = 1;

    fn isa(self) -> Self::Isa;
}

/// Binds `$lanes` to the narrowest layout that holds `$width` features. Narrow instructions are
/// quicker, divisions and shuffles above all.
macro_rules! narrowest {
    ($batch:ident: $layout:ident, $width:expr, $lanes:ident => $body:expr) => {{
        if const { $width <= 4 } {
            let $lanes = $layout::X4::new($batch.isa());
            $body
        } else if const { $width <= 8 } {
            let $lanes = $layout::X8::new($batch.isa());
            $body
        } else {
            let $lanes = $layout::X16::new($batch.isa());
            $body
        }
    }};
}
pub(super) use narrowest;

/// A group is one example.
#[derive(Clone, Copy)]
pub struct Rows<I, const GROUPS: usize>(pub I);

impl<I: Isa, const GROUPS: usize> BatchLayout for Rows<I, GROUPS> {
    type Isa = I;
    type Cell = f32;
    type X4 = ByFeature<I::X4>;
    type X8 = ByFeature<I::X8>;
    type X16 = ByFeature<I::X16>;
    const GROUPS: usize = GROUPS;
    const GROUP_STEP: usize = min(GROUPS, SHORT_TILE);

    #[inline(always)]
    fn isa(self) -> I {
        self.0
    }
}

/// A group is one example for each lane of a vector, so no lane is ever padding.
#[derive(Clone, Copy)]
pub struct Lanes<I>(pub I);

impl<I: Isa> BatchLayout for Lanes<I> {
    type Isa = I;
    type Cell = <I::X16 as Vector>::PerLane<f32>;
    type X4 = ByExample<I::X16>;
    type X8 = Self::X4;
    type X16 = Self::X4;
    const GROUPS: usize = SHORT_TILE;
    const GROUP_STEP: usize = SHORT_TILE;

    #[inline(always)]
    fn isa(self) -> I {
        self.0
    }
}

/// As [`Lanes`], but the examples are consecutive time steps of one stream.
#[derive(Clone, Copy)]
pub struct Steps<I, const GROUPS: usize>(pub I);

impl<I: Isa, const GROUPS: usize> BatchLayout for Steps<I, GROUPS> {
    type Isa = I;
    type Cell = <Lanes<I> as BatchLayout>::Cell;
    type X4 = ByExample<I::X16>;
    type X8 = Self::X4;
    type X16 = Self::X4;
    const GROUPS: usize = GROUPS;
    const GROUP_STEP: usize = GROUPS;
    const STEPS: usize = GROUPS * Self::EXAMPLES;

    #[inline(always)]
    fn isa(self) -> I {
        self.0
    }
}
