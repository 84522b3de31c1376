//! Cuts a dense layer's sums into tiles that fit the registers.

use dnn_layout::DenseLayout;

/// The groups in a tile, where there are enough of them and of registers.
pub const TALL_TILE: usize = 6;
/// The groups in a tile otherwise.
pub const SHORT_TILE: usize = 2;
/// The groups in a tile of time steps, which makes 64 of them on the widest vectors.
pub const STEPS_TILE: usize = 4;
/// The multiply-adds that can be under way at once.
pub const IN_FLIGHT: usize = 8;
/// The most positions in a tile of a stencil.
const LINE_TILE: usize = 16;
/// The widest tile, in vectors.
const VECTORS: usize = 16;
/// The most sums that a tile holds.
const SUMS: usize = 24;

/// A layer, and the registers that its tiles must fit.
#[derive(Clone, Copy)]
pub struct Budget {
    pub layout: DenseLayout,
    /// The columns in a vector.
    pub cells: usize,
    pub registers: usize,
    /// Each example passes over its own zeros, so a tile is one example.
    pub skips: bool,
}

/// Tiles of one size. A layer has up to four: the last panel may be narrower than the others, and
/// so may the last tile of a panel.
#[derive(Clone, Copy)]
pub struct Tiling {
    pub inputs: usize,
    /// A tile is this many groups by this many vectors of neighbouring columns.
    pub groups: usize,
    pub vectors: usize,
    /// The panels, from this column of the layer on, each `stride` columns wide.
    pub panels: usize,
    pub first_panel: usize,
    pub stride: u16,
    /// The tiles in each panel, from this column of it on.
    pub tiles: usize,
    pub first_tile: usize,
}

/// A tile's first weight and its first output.
#[derive(Clone, Copy)]
pub struct Origin {
    pub weight: usize,
    pub output: usize,
}

impl Tiling {
    pub const fn is_empty(&self) -> bool {
        self.panels * self.tiles == 0
    }

    /// Tiles that are two panels wide, in place of ones that are one.
    pub const fn in_pairs(self) -> Self {
        Self { vectors: 2 * self.vectors, panels: self.panels / 2, ..self }
    }

    /// Where one of its tiles starts, if each is so many `columns` wide.
    #[inline(always)]
    pub const fn origin(
        &self,
        panel: usize,
        tile: usize,
        columns: usize,
        partials: usize,
    ) -> Origin {
        let start = self.first_panel + panel * max(self.stride as usize, columns);
        let first = self.first_tile + tile * columns;
        Origin {
            weight: start * self.inputs.div_ceil(partials) + first,
            output: (start + first) / partials,
        }
    }
}

impl Budget {
    /// For tiles in which one vector takes an output's partial sums in turn.
    pub const fn in_turn(mut self) -> Self {
        (self.cells, self.layout.partial_sums) = (self.layout.partial_sums, 1);
        self
    }

    /// The height of the tallest tiles that fit and divide `groups`.
    pub const fn groups(self, groups: usize) -> usize {
        if self.skips {
            1
        } else if self.fits(groups, self.unit()) {
            groups
        } else if groups > SHORT_TILE {
            self.groups(SHORT_TILE)
        } else {
            1
        }
    }

    /// The height at which tiles cover a line of so many `positions` soonest. The last tile may
    /// overlap the one before it. In a filter by channel, each sum has its own inputs.
    pub const fn height_for_line(self, positions: usize, has_own_inputs: bool) -> usize {
        /// A load takes about as long as a multiply-add, and is not quite free beside one.
        const fn time(groups: usize, vectors: usize, has_own_inputs: bool) -> usize {
            let loads = vectors + if has_own_inputs { groups * vectors } else { groups };
            if vectors == 0 { 0 } else { 8 * max(max(groups * vectors, loads), IN_FLIGHT) + loads }
        }
        let across = min(self.layout.sums, self.layout.panel).div_ceil(self.cells);
        let (mut best, mut least, mut count) = (1, usize::MAX, positions.div_ceil(LINE_TILE));
        // Each turn tries the shortest tiles of which so many cover the line.
        loop {
            let groups = positions.div_ceil(count);
            if groups == 1 || self.fits(groups, self.unit()) {
                let usual = self.spread(groups, across);
                let one = across / usual * time(groups, usual, has_own_inputs);
                let all = count.saturating_mul(one + time(groups, across % usual, has_own_inputs));
                if all < least {
                    (best, least) = (groups, all);
                }
            }
            if groups == 1 {
                return best;
            }
            count = positions.div_ceil(groups - 1);
        }
    }

    pub const fn tiling(self, groups: usize, last_panel: bool, last_tile: bool) -> Tiling {
        let (layout, groups) = (self.layout, self.groups(groups));
        let (full, rest) = (layout.sums / layout.panel, layout.sums % layout.panel);
        let (panels, first_panel, stride, sums) = match last_panel {
            false => (full, 0, layout.panel, layout.panel),
            true => {
                let first = full * layout.panel;
                (min(rest, 1), first, layout.columns - first, rest)
            }
        };
        let across = sums.div_ceil(self.cells);
        let usual = self.spread(groups, across);
        let (tiles, first_tile, vectors) = match last_tile {
            false => (across / usual, 0, usual),
            true => (min(across % usual, 1), across / usual * usual * self.cells, across % usual),
        };
        Tiling {
            inputs: layout.inputs,
            groups,
            vectors,
            panels,
            first_panel,
            stride: stride as u16,
            tiles,
            first_tile,
        }
    }

    /// The narrowest tile. All the partial sums of an output must be in one.
    const fn unit(self) -> usize {
        min(self.layout.partial_sums, self.layout.sums.div_ceil(self.cells))
    }

    /// The width at which the fewest tiles cover `across` vectors evenly.
    const fn spread(self, groups: usize, across: usize) -> usize {
        let mut tiles = max(across.div_ceil(max(SUMS / groups, self.unit())), 1);
        loop {
            let even = min(across.div_ceil(tiles).next_multiple_of(self.unit()), across);
            if even <= self.unit() || self.fits(groups, even) {
                return if even == 0 { 1 } else { even };
            }
            tiles += 1;
        }
    }

    /// Beside its sums, a step needs registers for all its inputs and one weight, or the reverse.
    const fn fits(self, groups: usize, vectors: usize) -> bool {
        let sums = groups * vectors * self.layout.chains;
        let inputs = groups * self.layout.partial_sums.div_ceil(self.cells);
        vectors <= VECTORS && sums <= SUMS && sums + min(inputs, vectors) < self.registers
    }
}

pub const fn min(a: usize, b: usize) -> usize {
    if a < b { a } else { b }
}

pub const fn max(a: usize, b: usize) -> usize {
    if a > b { a } else { b }
}
