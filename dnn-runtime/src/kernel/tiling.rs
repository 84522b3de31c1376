//! How much of a dense layer's result is held in registers at once.

use dnn_layout::Shape;

/// The most sums that any tile holds.
pub const SUMS: usize = 24;

/// A block of sums: some groups by some vectors of neighbouring columns.
#[derive(Clone, Copy)]
pub struct Tile {
    pub groups: usize,
    pub vectors: usize,
}

/// What a tile must fit.
#[derive(Clone, Copy)]
pub struct Budget {
    pub shape: Shape,
    /// The columns in a vector.
    pub cells: usize,
    pub registers: usize,
}

impl Budget {
    /// The vectors that one step's inputs fill.
    pub const fn phases(self) -> usize {
        self.shape.ways().div_ceil(self.cells)
    }

    /// The tallest tile of at most `groups` groups, made as wide as fits.
    pub const fn largest(self, mut groups: usize) -> Tile {
        // All the partial sums of an output must be in one tile.
        let all = self.shape.sums().div_ceil(self.cells);
        let least = min(self.shape.ways(), all);
        while groups > 1 && !self.fits(groups, least) {
            groups -= 1;
        }
        let mut vectors = least;
        while vectors < all && self.fits(groups, min(vectors + least, all)) {
            vectors += least;
        }
        Tile { groups, vectors }
    }

    /// The even width of the fewest tiles that cover `vectors` vectors.
    pub const fn spread(self, largest: Tile, vectors: usize) -> usize {
        let even = vectors.div_ceil(vectors.div_ceil(largest.vectors));
        min(even.next_multiple_of(self.shape.ways()), vectors)
    }

    /// Beside its sums, a step keeps all its inputs or all its weights, and one of the others.
    const fn fits(self, groups: usize, vectors: usize) -> bool {
        let sums = groups * vectors;
        sums <= SUMS && sums + min(groups * self.phases(), vectors) < self.registers
    }
}

pub const fn min(a: usize, b: usize) -> usize {
    if a < b { a } else { b }
}
