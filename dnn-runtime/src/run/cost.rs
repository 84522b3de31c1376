//! Decides, from a network's shape, how its batches and its loops over rows run. Every strategy
//! gives the same bits.
//!
//! Times are rough, in sixteenths of a 16-lane multiply-add, so one unit is one product.

use dnn_layout::{DenseLayout, L1_WEIGHTS, LINE, Tuning};

use crate::kernel::{SHORT_TILE, TALL_TILE, max, min};
use crate::simd::BATCHES;

/// The rows that share one pass over each panel of weights.
pub const MANY_ROWS: usize = 4 * TALL_TILE;
/// The rows in the smallest block that is copied from columns with vectors.
pub const BLOCK_ROWS: usize = 4;
/// The rows in a tile of [`Lanes`](crate::kernel::Lanes) on the widest vectors.
const LANE_ROWS: usize = SHORT_TILE * LINE;

/// The most floats of working memory that a batch puts on the stack to go faster.
const BATCH_STACK: usize = 64 << 10;
/// The same for a loop over rows, to run many at once, and to run a few.
const ROW_SLOTS_FOR_MANY: usize = 16 << 10;
const ROW_SLOTS_FOR_FEW: usize = 32 << 10;
/// Up to so many floats, an example clears its own memory, which the optimizer can then see.
const SLOTS_CHEAP_TO_CLEAR: usize = 2 << 10;

// The time for each value.
const ACTIVATION: usize = 6;
const CLEARING: usize = 2;
const PASS: usize = 3;
const FOLD: usize = 10;
const ROWS_TO_LANES: usize = 5;
const COLUMNS_TO_ROWS: usize = 24;
const CELL: usize = 4 * LINE;
const LOOKUP_IN_LANES: usize = 2 * LINE;

// The time whatever the width.
/// For a multiply-add into the same sum as the last.
const LATENCY: usize = 8 * LINE;
const CALL: usize = 20 * LINE;
const ROW: usize = 5 * LINE;
const KERNEL: usize = 3 * LINE;
const SHUFFLE_AND_ADD: usize = 2 * LINE;
const FOLD_OF_LANES: usize = 16 * LINE;

/// What a statement does for one example.
#[derive(Clone, Copy)]
pub enum Work<'a> {
    /// A layer with its activation.
    Dense(DenseLayout),
    /// The transpose of a layer, which has no kernel for lanes.
    Transposed(DenseLayout),
    /// Element-wise arithmetic or a copy, on runs of `len` neighbours.
    Pass {
        runs: usize,
        len: usize,
    },
    /// A copy of cells that are not neighbours, as those of a history are.
    Cells {
        len: usize,
    },
    /// A softmax, a norm or a reduction.
    Fold {
        len: usize,
    },
    /// The steps of a product of matrices: multiply-adds on runs of `len` neighbours.
    Products {
        runs: usize,
        len: usize,
    },
    /// An integer kernel, of which none runs in lanes: about so many lanes of multiply-adds, and the
    /// words of weights that the examples of a tile can share.
    Integer {
        time: usize,
        weights: usize,
    },
    Lookup {
        rows: usize,
        width: usize,
    },
    RowLoop {
        rows: usize,
        body: &'a CostModel,
    },
    Repeat {
        times: usize,
        body: &'a [Work<'a>],
    },
}

/// How the user holds a batch.
#[derive(Clone, Copy)]
pub enum Form {
    Rows,
    Columns,
}

#[derive(Clone, Copy)]
pub enum BatchStrategy {
    /// One example a lane, so that narrow layers waste none. With fewer than `min_rows` rows,
    /// single calls are faster than a tile.
    InLanes { min_rows: usize },
    /// Up to `max_rows` rows at a time, in multiples of `step`. With fewer than `min_rows` rows,
    /// single calls are faster.
    InRows { max_rows: usize, step: usize, min_rows: usize },
    /// One example after another.
    Singly,
}

impl BatchStrategy {
    const fn in_pairs(max_rows: usize) -> Self {
        Self::InRows { max_rows, step: SHORT_TILE, min_rows: SHORT_TILE }
    }

    /// How many of a batch's rows run in tiles. The others run singly.
    #[inline(always)]
    pub(super) fn together(self, rows: usize, lanes: usize) -> usize {
        match self {
            Self::InLanes { min_rows } => in_tiles(rows, SHORT_TILE * lanes, min_rows),
            Self::InRows { step, min_rows, .. } if rows >= min_rows => rows - rows % step,
            Self::InRows { .. } | Self::Singly => 0,
        }
    }

    /// The rows that it takes at a time out of so many, or 0 if it does not run in rows. A short batch
    /// does not pay for clearing the memory of a long one.
    #[inline(always)]
    pub(super) const fn height(self, rows: usize) -> usize {
        match self {
            Self::InRows { max_rows: MANY_ROWS, .. } if rows <= 2 * TALL_TILE => TALL_TILE,
            Self::InRows { max_rows, .. } => max_rows,
            Self::InLanes { .. } | Self::Singly => 0,
        }
    }

    /// Whether that is its height for a batch of some length.
    pub(super) const fn may_take(self, height: usize) -> bool {
        self.height(0) == height || self.height(usize::MAX) == height
    }
}

/// All the rows, unless the last tile would have fewer than `min_rows`.
#[inline(always)]
pub(super) fn in_tiles(rows: usize, tile: usize, min_rows: usize) -> usize {
    if rows % tile < min_rows { rows - rows % tile } else { rows }
}

/// The time of one example, with one example a lane, in a batch of rows, and alone.
#[derive(Clone, Copy)]
struct Time {
    in_lanes: u64,
    in_rows: u64,
    alone: u64,
}

impl Time {
    const fn new(in_lanes: usize, in_rows: usize) -> Self {
        Self {
            in_lanes: in_lanes as u64,
            in_rows: (in_rows + KERNEL) as u64,
            alone: in_rows as u64,
        }
    }

    const fn plus(self, times: usize, other: Self) -> Self {
        const fn add(sum: u64, times: usize, term: u64) -> u64 {
            /// Long enough for any decision, and far from overflowing in one.
            const LONGEST: u64 = 1 << 48;
            min_time(sum.saturating_add(term.saturating_mul(times as u64)), LONGEST)
        }
        Self {
            in_lanes: add(self.in_lanes, times, other.in_lanes),
            in_rows: add(self.in_rows, times, other.in_rows),
            alone: add(self.alone, times, other.alone),
        }
    }
}

/// What one example, or one row of a loop, needs.
#[derive(Clone, Copy)]
pub struct CostModel {
    /// The floats of working memory.
    pub slots: usize,
    /// And for loops over rows: of one example, and of a batch.
    pub row_slots: usize,
    pub batch_row_slots: usize,
    /// The inputs and the outputs.
    ends: usize,
    weights: usize,
    /// Whether it can run with one example a lane: its kernels, and the slots of its loops over rows.
    allows_lanes: bool,
    /// Whether it is the body of a loop that leaves rows in their matrix, and so out of lanes.
    is_in_place: bool,
    /// Whether it is a step of a stream, which by itself spends most of its time waiting.
    waits_alone: bool,
    time: Time,
}

impl CostModel {
    pub const fn new(work: &[Work], slots: usize, ends: usize) -> Self {
        let time = Time { in_lanes: 0, in_rows: ROW as u64, alone: CALL as u64 };
        let mut model = Self {
            slots,
            row_slots: 0,
            batch_row_slots: 0,
            ends,
            weights: 0,
            allows_lanes: true,
            is_in_place: false,
            waits_alone: false,
            time,
        };
        model.add(1, work);
        model
    }

    /// For the body of a loop that leaves its rows in their matrix.
    pub const fn in_place(self) -> Self {
        Self { is_in_place: true, ..self }
    }

    /// The precompiled kernels take rows, and each call of one has a price.
    pub const fn unoptimized(self) -> Self {
        Self {
            allows_lanes: self.allows_lanes && !cfg!(precompiled),
            waits_alone: self.waits_alone || cfg!(precompiled),
            ..self
        }
    }

    const fn add(&mut self, times: usize, mut work: &[Work]) {
        while let [first, rest @ ..] = work {
            work = rest;
            let (count, time) = match *first {
                Work::Dense(layout) => (1, self.dense(layout)),
                Work::Transposed(layout) => {
                    self.allows_lanes = false;
                    (1, self.dense(layout))
                }
                Work::Pass { runs, len } => (runs, Time::new(PASS * len, PASS * padded(len))),
                Work::Cells { len } => {
                    (len, Time { in_lanes: PASS as u64, in_rows: CELL as u64, alone: CELL as u64 })
                }
                Work::Fold { len } => {
                    (1, Time::new(FOLD * len, FOLD * padded(len) + FOLD_OF_LANES))
                }
                Work::Products { runs, len } => {
                    let in_rows = padded(len) as u64;
                    (runs, Time { in_lanes: len as u64, in_rows, alone: in_rows })
                }
                Work::Integer { time, weights } => {
                    (self.allows_lanes, self.weights) =
                        (false, self.weights.saturating_add(weights));
                    (time, Time { in_lanes: 1, in_rows: 1, alone: 1 })
                }
                Work::Lookup { rows, width } => {
                    (rows, Time::new(LOOKUP_IN_LANES * (width + 2), PASS * padded(width)))
                }
                Work::RowLoop { rows, body } => (rows, self.row_loop(rows, body)),
                Work::Repeat { times: again, body } => {
                    self.add(times.saturating_mul(again), body);
                    continue;
                }
            };
            self.time = self.time.plus(times.saturating_mul(count), time);
        }
    }

    const fn dense(&mut self, layout: DenseLayout) -> Time {
        let DenseLayout { outputs, partial_sums, steps, sums, skips_zeros, weights, .. } = layout;
        self.weights = self.weights.saturating_add(weights);
        self.waits_alone |= matches!(layout.tuning, Tuning::Blocks | Tuning::Latency);
        // In lanes, many partial sums cost further loads, or further passes.
        let reloads = partial_sums / 8;
        let in_lanes = steps * sums * (2 + reloads) / 2 + ACTIVATION * outputs;

        let columns = padded(sums);
        let products = if skips_zeros { steps * columns * 2 / 3 } else { steps * columns };
        let rounds = partial_sums.ilog2() as usize;
        let adding_up = if rounds > 0 { columns * 3 / 2 + SHUFFLE_AND_ADD * rounds } else { 0 };
        let mut time = Time::new(in_lanes, products + adding_up + ACTIVATION * padded(outputs));
        if matches!(layout.tuning, Tuning::Blocks) {
            time.alone = max(time.alone as usize, steps * LATENCY) as u64;
        }
        time
    }

    /// Makes room for a loop over `rows` rows, and gives the time of one.
    const fn row_loop(&mut self, rows: usize, body: &Self) -> Time {
        let strategy = body.loop_strategy(rows);
        let (alone, in_rows, time) = match strategy {
            BatchStrategy::InLanes { .. } => (LANE_ROWS, LANE_ROWS, body.time_in_lanes()),
            BatchStrategy::InRows { max_rows, .. } => {
                (min(rows.next_multiple_of(SHORT_TILE), max_rows), max_rows, body.time.in_rows)
            }
            BatchStrategy::Singly => (1, 1, body.time.in_rows),
        };
        let allows_lanes = body.fits_lanes_of_loop();
        let in_batch = if BATCHES && allows_lanes { LANE_ROWS } else { in_rows };
        self.row_slots = max(self.row_slots, alone * body.slots);
        self.batch_row_slots = max(self.batch_row_slots, in_batch * body.slots);
        self.allows_lanes &= allows_lanes;
        self.weights = self.weights.saturating_add(body.weights);
        Time { in_lanes: body.time.in_lanes + body.ends as u64, in_rows: time, alone: time }
    }

    /// With the transposition of rows into lanes and back.
    const fn time_in_lanes(&self) -> u64 {
        self.time.in_lanes + (ROWS_TO_LANES * self.ends) as u64
    }

    /// Rows win unless lanes save a twentieth of the time, since rows also serve short batches.
    const fn lanes_beat_rows(&self, lanes_used: usize, rows: usize) -> bool {
        let (in_lanes, in_rows) = (self.time_in_lanes(), self.time.in_rows);
        self.weights <= 2 * L1_WEIGHTS
            && 20 * in_lanes as u128 * (lanes_used as u128) < 19 * in_rows as u128 * rows as u128
    }

    /// Whether examples that run one after another should share their working memory.
    pub(super) const fn is_costly_to_clear(&self) -> bool {
        self.slots + self.row_slots > SLOTS_CHEAP_TO_CLEAR
    }

    /// How a batch runs on vectors of `lanes` lanes.
    pub(super) const fn strategy(&self, lanes: usize, form: Form) -> BatchStrategy {
        // Whichever strategy does not match the form must transpose.
        let (transposed, lanes_win) = match form {
            Form::Rows => (0, self.lanes_beat_rows(1, 1)),
            Form::Columns => {
                let in_rows = self.time.in_rows + COLUMNS_TO_ROWS as u64 * self.ends as u64;
                (self.ends, self.time.in_lanes < in_rows)
            }
        };
        let rows_that_fit = BATCH_STACK / max(self.slots + transposed, 1);
        if lanes_win && self.fits_lanes(SHORT_TILE * lanes) {
            BatchStrategy::InLanes { min_rows: self.min_rows(SHORT_TILE * lanes) }
        } else if transposed > self.slots && matches!(rows_that_fit, BLOCK_ROWS..MANY_ROWS) {
            // Among so many columns, each visit to one misses the cache, so it takes whole blocks.
            BatchStrategy::in_pairs(min(rows_that_fit / BLOCK_ROWS, 3) * BLOCK_ROWS)
        } else if self.weights > L1_WEIGHTS && matches!(rows_that_fit, SHORT_TILE..TALL_TILE) {
            // As a recurrent layer over a long window does. Even two rows halve the loads.
            BatchStrategy::in_pairs(SHORT_TILE)
        } else {
            self.strategy_in_rows(transposed)
        }
    }

    /// Whether a tile of so many examples, one in each lane, may be kept on the stack.
    pub(super) const fn fits_lanes(&self, tile: usize) -> bool {
        self.allows_lanes && self.slots + self.ends <= BATCH_STACK / tile
    }

    const fn fits_lanes_of_loop(&self) -> bool {
        self.allows_lanes && self.slots <= ROW_SLOTS_FOR_MANY / LANE_ROWS
    }

    /// With fewer rows than this, single calls are faster than a `tile` of examples in lanes.
    pub(super) const fn min_rows(&self, tile: usize) -> usize {
        let time =
            tile as u64 * (self.time.in_lanes + (CLEARING * (self.slots + self.ends)) as u64);
        // A tile waits for as long as a single step does.
        max((time / self.time.alone) as usize + 1, 1 + self.waits_alone as usize)
    }

    /// How a batch runs without lanes, if each row takes `extra` floats beside its slots.
    pub(super) const fn strategy_in_rows(&self, extra: usize) -> BatchStrategy {
        let row = self.slots + extra;
        let max_rows = if row <= BATCH_STACK / MANY_ROWS { MANY_ROWS } else { TALL_TILE };
        if row > BATCH_STACK / TALL_TILE {
            BatchStrategy::Singly
        } else if self.weights > L1_WEIGHTS || self.waits_alone {
            BatchStrategy::in_pairs(max_rows)
        } else {
            BatchStrategy::InRows { max_rows, step: TALL_TILE, min_rows: 2 * TALL_TILE }
        }
    }

    /// How a loop runs that has this body, and `rows` rows in each example.
    pub(super) const fn loop_strategy(&self, rows: usize) -> BatchStrategy {
        let (step, min_rows) = (SHORT_TILE, 1);
        if !BATCHES || self.slots > ROW_SLOTS_FOR_FEW / TALL_TILE {
            BatchStrategy::Singly
        } else if self.fits_lanes_of_loop()
            && !self.is_in_place
            && self.lanes_beat_rows(rows.next_multiple_of(LANE_ROWS), rows)
        {
            BatchStrategy::InLanes { min_rows }
        } else if rows < TALL_TILE && self.weights <= LINE * LINE {
            // So few and so small, the rows become straight-line code.
            BatchStrategy::Singly
        } else {
            let max_rows =
                if self.slots <= ROW_SLOTS_FOR_FEW / MANY_ROWS { MANY_ROWS } else { TALL_TILE };
            BatchStrategy::InRows { max_rows, step, min_rows }
        }
    }

    /// The rows that a batch takes at a time on the widest vectors.
    #[cfg(feature = "rayon")]
    pub(super) const fn rows_at_once(&self) -> usize {
        match self.strategy(LINE, Form::Rows) {
            BatchStrategy::InLanes { .. } => LANE_ROWS,
            BatchStrategy::InRows { max_rows, .. } => max_rows,
            BatchStrategy::Singly => 1,
        }
    }

    /// The time of one example in a long batch. It is not zero.
    #[cfg(feature = "rayon")]
    pub(super) const fn time(&self) -> usize {
        min_time(min_time(self.time_in_lanes(), self.time.in_rows), u32::MAX as u64) as usize
    }
}

const fn padded(len: usize) -> usize {
    len.next_multiple_of(LINE)
}

const fn min_time(a: u64, b: u64) -> u64 {
    if a < b { a } else { b }
}
