//! Decides, from a network's shape, how its batches run.

use dnn_layout::{LINE, Shape};

/// The most floats of working memory that a batch puts on the stack to go faster.
const STACK: usize = 48 << 10;

/// The groups in a tile of [`Lanes`](crate::kernel::Lanes).
pub const LANE_GROUPS: usize = 2;
/// The rows that a dense layer works on at once.
pub const FEW_ROWS: usize = 6;
/// The rows that share one pass over each panel of weights.
pub const MANY_ROWS: usize = 24;

#[derive(Clone, Copy, PartialEq)]
pub enum Plan {
    /// One example a lane, so that narrow layers waste none.
    Lanes,
    /// Tiles of this many rows.
    Rows(usize),
    /// One example after another.
    Singly,
}

impl Plan {
    /// One example needs `scratch` floats, and `ends` more in lanes or `buffer` more in rows.
    pub const fn new(
        layers: &[Shape],
        scratch: usize,
        ends: usize,
        buffer: usize,
        lanes: usize,
    ) -> Self {
        let cells = scratch + buffer;
        if lanes == 1 {
            Self::Singly
        } else if weights(layers) <= 16 << 10
            && option_env!("ROWS").is_none()
            && (scratch + ends) * LANE_GROUPS * lanes <= STACK
        {
            Self::Lanes
        } else if cells * MANY_ROWS <= STACK {
            Self::Rows(MANY_ROWS)
        } else if cells * FEW_ROWS <= STACK {
            Self::Rows(FEW_ROWS)
        } else {
            Self::Singly
        }
    }
}

pub const fn weights(layers: &[Shape]) -> usize {
    match layers {
        [] => 0,
        [layer] => layer.inputs * layer.outputs,
        _ => {
            let (first, second) = layers.split_at(layers.len() / 2);
            weights(first) + weights(second)
        }
    }
}

/// The fewest rows for which a partly empty tile of lanes beats running them one by one.
pub const fn worth_a_tile(layers: &[Shape], lanes: usize) -> usize {
    // In multiply-adds of whole vectors. A lone example also waits for each layer's result.
    let tile = LANE_GROUPS * (weights(layers) + 16 * LINE);
    let alone = weights(layers) / lanes + 2 * LINE * (layers.len() + 1);
    tile / alone + 1
}

/// Roughly the time of one example in a batch, in multiply-adds.
#[cfg(feature = "rayon")]
pub const fn work(layers: &[Shape], scratch: usize) -> usize {
    weights(layers) + 4 * scratch
}
