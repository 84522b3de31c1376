//! Where the integer kernels find their operands.
//!
//! They multiply words of 32 bits: four bytes of neighbouring inputs by four weights, or two 16-bit
//! numbers by two. A packed matrix has a column for each output and a row for each word of inputs.
//! It is cut into panels of [`WORD_PANEL`] columns, stored one after another, row by row.

use crate::LINE;

/// The bytes of a word, lowest first.
pub type Word = [u8; 4];

/// The columns in each panel. The last may have fewer.
pub const WORD_PANEL: usize = 4 * LINE;

/// The length of an array in which a whole vector can be read from each of the first `len` items.
#[must_use]
pub const fn with_slack(len: usize) -> usize {
    len + LINE - 1
}

/// The cells of working memory that so many bytes take.
#[must_use]
pub const fn byte_cells(len: usize) -> usize {
    with_slack(len).div_ceil(size_of::<f32>())
}

/// The cells that so many floats take once they are rounded to 16 bits. The last holds their step.
#[must_use]
pub const fn rounded_cells(len: usize) -> usize {
    len.div_ceil(2) + 1
}

/// The shape of a packed matrix.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct WordMatrix {
    /// The runs of neighbouring inputs that make one output: some lines, and some in each line.
    pub runs: [usize; 2],
    /// The words in each run. Weights of zero fill the last.
    pub words: usize,
    /// The width after the layer.
    pub outputs: usize,
    /// The outputs with any padding.
    pub columns: usize,
}

impl WordMatrix {
    /// The rows of the packed matrix: one for each word of inputs.
    #[must_use]
    pub const fn rows(&self) -> usize {
        self.runs[0] * self.runs[1] * self.words
    }

    /// The words of the packed matrix.
    #[must_use]
    pub const fn weights(&self) -> usize {
        with_slack(self.rows() * self.columns)
    }

    /// The position of an output's first word, and the distance to its next.
    #[inline(always)]
    #[must_use]
    pub const fn column(&self, output: usize) -> (usize, usize) {
        let before = output - output % WORD_PANEL;
        let remaining = self.columns - before;
        let stride = if remaining < WORD_PANEL { remaining } else { WORD_PANEL };
        (before * self.rows() + output % WORD_PANEL, stride)
    }
}

/// The inputs that a matrix is multiplied with, at each position of some images. A dense layer has
/// one position, whose strides lead to the next example.
#[derive(Clone, Copy, Debug)]
pub struct Patches {
    /// The weights.
    pub matrix: WordMatrix,
    /// The images, the lines in each, and the positions in each line.
    pub counts: [usize; 3],
    /// The bytes from each of those to the next.
    pub strides: [usize; 3],
    /// The bytes from a line of runs to the next, and from a run to the next.
    pub run_strides: [usize; 2],
    /// The bytes from one position's results to the next one's.
    pub result_stride: usize,
}

/// The taps of a filter that keeps channels apart. Each pair is for lines, and for positions.
#[derive(Clone, Copy, Debug)]
#[expect(missing_docs, reason = "they mean what they do in any convolution")]
pub struct Windows {
    pub images: usize,
    pub channels: usize,
    /// Of an image.
    pub sizes: [usize; 2],
    /// Of its result.
    pub places: [usize; 2],
    pub taps: [usize; 2],
    pub dilations: [usize; 2],
    pub strides: [usize; 2],
    /// Before the first entry.
    pub padding: [usize; 2],
}

/// The greatest Euclidean norm of the inputs of one sum once they are scaled, and of its weights.
/// After rounding, each input fits 16 bits, and the product of the norms fits 32.
pub const INT16_NORMS: [f32; 2] = [32_000.0, 65_000.0];

/// The most terms in a sum for which [`INT16_NORMS`] leave enough room.
pub const INT16_TERMS: usize = 1 << 20;
