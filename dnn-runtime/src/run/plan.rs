//! Decides, from a network's shape, how its batches run. Every plan gives the same bits.

use dnn_layout::{LINE, Shape};

/// The most floats of working memory that a batch puts on the stack to go faster.
const STACK: usize = 64 << 10;
/// The weights that fit in L1, where a lone example reads them as fast as it multiplies.
const L1: usize = 8 << 10;

/// The groups in a tile of [`Lanes`](crate::kernel::Lanes).
pub const LANE_GROUPS: usize = 2;
/// The rows that a dense layer works on at once.
pub const FEW_ROWS: usize = 6;
/// The rows that share one pass over each panel of weights.
pub const MANY_ROWS: usize = 24;

/// How the user holds a batch.
#[derive(Clone, Copy)]
pub enum Form {
    Rows,
    Columns,
}

#[derive(Clone, Copy)]
pub enum Plan {
    /// One example a lane, so that narrow layers waste none. A tile pays from `least` rows.
    Lanes { least: usize },
    /// Up to `most` rows at a time, in multiples of `unit`, if there are at `least` so many.
    Rows { most: usize, unit: usize, least: usize },
    /// One example after another.
    Singly,
}

/// What one example needs. Times are rough, in sixteenths of a 16-lane multiply-add.
#[derive(Clone, Copy)]
pub struct Needs {
    scratch: usize,
    /// The inputs and the outputs.
    ends: usize,
    weights: usize,
    time_in_lanes: usize,
    time_in_rows: usize,
    time_alone: usize,
}

impl Needs {
    pub const fn new(layers: &[Shape], scratch: usize, ends: usize) -> Self {
        const ACTIVATION: usize = 6;

        let mut needs = Self {
            scratch,
            ends,
            weights: 0,
            time_in_lanes: 0,
            time_in_rows: 5 * LINE,
            time_alone: 20 * LINE,
        };
        let mut index = 0;
        while index < layers.len() {
            let Shape { outputs, ways, steps, sums, skips_zeros, .. } = layers[index];
            // In lanes, many partial sums leave no registers for reusing what was loaded.
            let reloads = if ways >= 8 { ways / 8 } else { 0 };
            needs.time_in_lanes += steps * sums * (2 + reloads) / 2 + ACTIVATION * outputs;

            let columns = sums.next_multiple_of(LINE);
            let products = steps * columns * if skips_zeros { 2 } else { 3 } / 3;
            let adding_up =
                if ways > 1 { columns * 3 / 2 + 2 * LINE * ways.ilog2() as usize } else { 0 };
            let in_rows = products + adding_up + ACTIVATION * outputs.next_multiple_of(LINE);
            needs.time_in_rows += in_rows + 3 * LINE;
            needs.time_alone += in_rows;
            needs.weights += layers[index].weights;
            index += 1;
        }
        needs
    }

    /// The plan for vectors of `lanes` lanes.
    pub const fn plan(self, lanes: usize, form: Form) -> Plan {
        // Whichever plan does not match the form must transpose. Rows win a tie, since they also
        // serve short batches.
        let (row, lanes_win) = match form {
            Form::Rows => {
                let in_lanes = self.time_in_lanes + 5 * self.ends;
                (self.scratch, self.weights <= 2 * L1 && 20 * in_lanes < 19 * self.time_in_rows)
            }
            Form::Columns => {
                (self.scratch + self.ends, self.time_in_lanes < self.time_in_rows + 24 * self.ends)
            }
        };
        let tile = LANE_GROUPS * lanes;
        if lanes_win && (self.scratch + self.ends) * tile <= STACK {
            // A tile's working memory must be cleared too.
            let time = tile * (self.time_in_lanes + 2 * (self.scratch + self.ends));
            Plan::Lanes { least: time / self.time_alone + 1 }
        } else if row * FEW_ROWS <= STACK {
            let most = if row * MANY_ROWS <= STACK { MANY_ROWS } else { FEW_ROWS };
            match self.weights > L1 {
                true => Plan::Rows { most, unit: 2, least: 2 },
                false => Plan::Rows { most, unit: FEW_ROWS, least: 2 * FEW_ROWS },
            }
        } else {
            Plan::Singly
        }
    }

    /// The rows that fill a tile on the widest vectors.
    #[cfg(feature = "rayon")]
    pub const fn tile(self) -> usize {
        match self.plan(LINE, Form::Rows) {
            Plan::Lanes { .. } => LANE_GROUPS * LINE,
            Plan::Rows { most, .. } => most,
            Plan::Singly => 1,
        }
    }

    /// The time of one example in a long batch.
    #[cfg(feature = "rayon")]
    pub const fn time(self) -> usize {
        let Self { time_in_lanes, time_in_rows, ends, .. } = self;
        ends + if time_in_lanes < time_in_rows { time_in_lanes } else { time_in_rows }
    }
}
