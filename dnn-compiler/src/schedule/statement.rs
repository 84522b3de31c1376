//! What a network runs: kernels, each with the places of its operands and of its results.

use std::rc::Rc;

use super::pattern::Pattern;
use crate::graph::{
    Binary, GateLayout, Layer, ParameterId, Product, Quantized, Reduction, RowFunction, Stencil,
    Taps, Unary,
};

/// Statements with their working memory.
#[derive(Clone, Debug, PartialEq)]
pub struct Routine {
    pub statements: Vec<Statement>,
    /// The length of all its slots together.
    pub slots: usize,
    /// Whether it is short enough for each statement to have code of its own.
    pub is_inlined: bool,
    /// What the step of a stream keeps in its state. Other routines have none.
    pub feedback: Vec<Feedback>,
    pub histories: Vec<History>,
}

/// A value that one step hands to the next, in a slot that nothing else uses.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Feedback {
    pub slot: Place,
    pub rest: Option<ParameterId>,
    /// Whether it is the bytes of codes.
    pub is_packed: bool,
}

/// A value that is read up to so many `steps` later.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct History {
    pub channels: usize,
    pub steps: usize,
    pub rest: Option<ParameterId>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Statement {
    pub kernel: Kernel,
    pub reads: Vec<Place>,
    pub writes: Vec<Place>,
}

/// Some neighbouring cells of a buffer.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Place {
    pub buffer: Buffer,
    /// The whole buffer's length.
    pub buffer_len: usize,
    pub start: usize,
    /// How far `start` moves on with each turn of the loop around the statement.
    pub advance: usize,
    /// The length of the value here.
    pub len: usize,
    /// Whether whole vectors may be read and written, past the value's end.
    pub is_padded: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Buffer {
    Input,
    Output(usize),
    /// Holds the slot's number until memory is planned, and then its offset.
    Slot(usize),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Kernel {
    /// A layer on one row, and a cheap activation.
    Dense(Layer, Option<Unary>),
    /// As `Dense`, in a loop, every other turn of which takes the weights backwards.
    BackAndForth(Layer, Option<Unary>),
    /// Gives each of a layer's packed columns the number of its output.
    Spread(Layer),
    /// The transpose of a layer, on a row that is spread.
    Transposed(Layer),
    /// As `Dense`, for blocks of steps. Reads its other inputs if the taps are not all, and last any addend.
    Convolution {
        layer: Layer,
        activation: Option<Unary>,
        taps: Option<HistoryTaps>,
        adds: bool,
    },
    /// Reads images whose lines need no padding, and then any addend.
    Stencil {
        stencil: Stencil,
        epilogue: Epilogue,
        /// The distance between the lines of its result.
        stride: usize,
    },
    /// Fills the cells around each of some lines.
    Margins {
        /// A float's bits.
        padding: u32,
        lines: usize,
        /// The cells before a line, in it and after it.
        lens: [usize; 3],
    },
    /// Appends to the history of this number.
    Remember(usize),
    Recall(HistoryTaps),
    /// Copies a value to the slot in which the next step finds it.
    Update,
    /// Applies a function in place.
    Activate(Unary),
    Elementwise(Formula),
    Rowwise(RowFunction),
    /// Joins a whole row.
    Reduce(Reduction),
    /// Joins the rows of each of some matrices.
    ReduceColumns {
        reduction: Reduction,
        rows: usize,
        columns: usize,
    },
    /// With each factor's strides from one matrix, one row and one column to the next.
    MatMul(Product, [[usize; 3]; 2]),
    /// Starts this many cells into its operand.
    Copy(usize, Pattern),
    /// The reverse of a copy, which adds to zeros.
    Scatter(usize, Pattern),
    /// Reads the indices, and then the table unless that is a parameter.
    Lookup {
        entries: usize,
        width: usize,
        table: Option<ParameterId>,
    },
    Integer(IntegerKernel),
    /// Runs a routine on each row. Its loads and stores match the places of this statement in turn.
    RowLoop {
        rows: usize,
        body: Routine,
    },
    /// Takes in one row of a matrix whose rows are this far apart.
    LoadRow(usize),
    /// Gives out one row.
    StoreRow,
    Repeat {
        times: usize,
        /// Whether places start from their last turn.
        is_backward: bool,
        body: Vec<Statement>,
    },
    /// Statements that get a function of their own.
    Block {
        body: Vec<Statement>,
        is_inlined: bool,
    },
}

/// Its places count cells, as all do, and its lengths count numbers.
#[derive(Clone, Debug, PartialEq)]
pub enum IntegerKernel {
    /// The first operand has `len` numbers, and any second is a row of `width`. A full filter has
    /// its padding in memory.
    Apply { op: Quantized, len: usize, width: usize },
    /// Copies its operand, or else a constant. `from` and `to` count bytes.
    Copy { constant: Option<Rc<[u8]>>, from: usize, to: usize, pattern: Pattern },
    /// Rounds floats to 16 bits, with a step that suits so many chunks.
    Round { len: usize, chunk: usize, chunks: usize },
    /// Reads rounded inputs, whose padding is in memory, and then their step.
    Int16 { stencil: Stencil, activation: Option<Unary> },
}

/// The cheap functions that a stencil applies before it adds any addend, and after that.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Epilogue {
    pub before: Option<Unary>,
    pub after: Option<Unary>,
}

/// Taps of the history of this number.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct HistoryTaps {
    pub history: usize,
    pub channels: usize,
    pub taps: Taps,
}

/// A function of each element. Its operands are the statement's, by their positions.
#[derive(Clone, Debug, PartialEq)]
pub enum Formula {
    Operand(usize),
    /// The first number of an operand, everywhere.
    Splat(usize),
    /// One gate of an operand.
    Gate {
        operand: usize,
        gate: usize,
        layout: GateLayout,
    },
    /// A float's bits, everywhere.
    Uniform(u32),
    Parameter(ParameterId),
    /// The number at this position in a parameter, everywhere.
    Entry(ParameterId, usize),
    Unary(Unary, Box<Self>),
    Binary(Binary, Box<[Self; 2]>),
    Select(Box<[Self; 3]>),
}

impl Routine {
    /// The values that a stream must keep from one step to the next.
    pub fn remembered(&self) -> usize {
        let histories = self.histories.iter().map(|history| history.channels * history.steps);
        histories.chain(self.feedback.iter().map(|feedback| feedback.slot.len)).sum()
    }

    /// Its slots, with those of one row of its largest loop.
    pub fn most_memory(&self) -> usize {
        self.slots + largest_row(&self.statements)
    }
}

fn largest_row(statements: &[Statement]) -> usize {
    let slots = |statement: &Statement| {
        if let Kernel::Repeat { body, .. } | Kernel::Block { body, .. } = &statement.kernel {
            return largest_row(body);
        }
        if let Kernel::RowLoop { body, .. } = &statement.kernel { body.slots } else { 0 }
    };
    statements.iter().map(slots).max().unwrap_or(0)
}

impl Place {
    /// A whole buffer.
    pub fn whole(buffer: Buffer, len: usize) -> Self {
        let is_padded = matches!(buffer, Buffer::Slot(_));
        Self { buffer, buffer_len: len, start: 0, advance: 0, len, is_padded }
    }

    /// `len` cells of it, from `start` on.
    pub fn part(self, start: usize, len: usize) -> Self {
        Self { start: self.start + start, len, is_padded: false, ..self }
    }
}

impl Statement {
    pub fn places_mut(&mut self) -> impl Iterator<Item = &mut Place> {
        self.reads.iter_mut().chain(&mut self.writes)
    }

    /// Whether it needs the counter of the loop around it.
    pub fn advances(&self) -> bool {
        matches!(self.kernel, Kernel::BackAndForth(..))
            || self.reads.iter().chain(&self.writes).any(|place| place.advance > 0)
    }

    /// Whether it moves a row into the body of a loop, or out of it.
    pub fn is_port(&self) -> bool {
        matches!(self.kernel, Kernel::LoadRow(_) | Kernel::StoreRow)
    }

    /// Whether it is a port whose rows stay in their matrix, as the body's input or output.
    pub fn is_in_place(&self) -> bool {
        let mut places = self.reads.iter().chain(&self.writes);
        self.is_port() && places.any(|place| !matches!(place.buffer, Buffer::Slot(_)))
    }

    /// Whether it and the `next` are parts of one convolution, and so share a call.
    pub fn leads_into(&self, next: &Self) -> bool {
        matches!(
            (&self.kernel, &next.kernel),
            (Kernel::Remember(_), Kernel::Convolution { .. })
                | (Kernel::Convolution { .. }, Kernel::Activate(_))
        )
    }

    /// Whether it copies a finished result to its output.
    pub fn only_delivers(&self) -> bool {
        let is_whole_output =
            |to: &Place| matches!(to.buffer, Buffer::Output(_)) && to.len == to.buffer_len;
        matches!(self.kernel, Kernel::Copy(_, Pattern::Run(_)))
            && self.writes.iter().all(is_whole_output)
    }

    /// A statement that has no places, apart from those of the statements in it.
    pub fn around(kernel: Kernel) -> Self {
        Self { kernel, reads: Vec::new(), writes: Vec::new() }
    }
}

impl Formula {
    /// How many functions it applies.
    pub fn size(&self) -> usize {
        match self {
            Self::Operand(_)
            | Self::Splat(_)
            | Self::Gate { .. }
            | Self::Uniform(_)
            | Self::Parameter(_)
            | Self::Entry(..) => 0,
            Self::Unary(_, x) => 1 + x.size(),
            Self::Binary(_, operands) => 1 + operands.iter().map(Self::size).sum::<usize>(),
            Self::Select(operands) => 1 + operands.iter().map(Self::size).sum::<usize>(),
        }
    }
}
