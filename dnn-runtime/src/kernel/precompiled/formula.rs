//! Interprets a formula: one function after another, on a piece of a row at a time.

use dnn_layout::{GateLayout, LINE};

use super::functions::{MapInPlace, ZipInPlace};
use crate::bounds::{in_bounds, part_mut};
use crate::kernel::elementwise::{Constants, Gate, Map, Operand, Select, Splat, Uniform, Zip};
use crate::kernel::frame::{Frame, Operands, Place};
use crate::simd::Level;

/// The cells that pass through a formula together.
const PIECE: usize = 8 * LINE;

pub trait Described {
    fn term(&self) -> Term<'_>;
}

/// The outermost part of a formula.
pub enum Term<'a> {
    Operand(usize),
    Splat(usize),
    Gate { operand: usize, gate: usize, layout: GateLayout },
    Uniform(f32),
    Constants(&'a [f32]),
    Map(&'a dyn MapInPlace, &'a dyn Described),
    Zip(&'a dyn ZipInPlace, &'a dyn Described, &'a dyn Described),
    Select(&'a dyn Described, &'a dyn Described, &'a dyn Described),
}

super::describe! {
    Described::term -> Term:
    [const INDEX: usize, const LEN: usize] Operand<INDEX, LEN>: _ => Term::Operand(INDEX);
    [const INDEX: usize] Splat<INDEX>: _ => Term::Splat(INDEX);
    [const INDEX: usize, const GATE: usize, const GATES: usize, const CELLS: usize] Gate<INDEX, GATE, GATES, CELLS>:
        _ => Term::Gate { operand: INDEX, gate: GATE, layout: GateLayout { gates: GATES, cells: CELLS } };
    [] Uniform: Uniform(number) => Term::Uniform(*number);
    [const N: usize] Constants<'_, N>: Constants(numbers) => Term::Constants(*numbers);
    [F: MapInPlace, X: Described] Map<F, X>: Map(function, x) => Term::Map(function, x);
    [F: ZipInPlace, A: Described, B: Described] Zip<F, A, B>: Zip(function, a, b) => Term::Zip(function, a, b);
    [C: Described, A: Described, B: Described] Select<C, A, B>: Select(condition, a, b) => Term::Select(condition, a, b);
}

/// Computes `len` cells of each group of `y`, of which so many are `writable`.
#[cfg_attr(precompiled, inline(never))]
#[cfg_attr(not(precompiled), inline)]
pub fn evaluate(
    level: Level,
    frame: &mut Frame,
    formula: &dyn Described,
    [len, writable]: [usize; 2],
    x: &[Option<Place>],
    y: Option<Place>,
) {
    let mut run = || {
        let groups = frame.groups;
        let (operands, mut y) = frame.split::<f32>(y?)?;
        for group in 0..groups {
            for start in (0..len).step_by(PIECE) {
                let piece = Piece { level, operands, x, group, start, len: PIECE.min(len - start) };
                let room = piece.padded().min(writable - start);
                piece.fill(formula, part_mut(y.get(group)?, start, room)?)?;
            }
        }
        Some(())
    };
    in_bounds(run());
}

/// Some cells of one group.
struct Piece<'a> {
    level: Level,
    operands: Operands<'a>,
    x: &'a [Option<Place>],
    group: usize,
    start: usize,
    len: usize,
}

impl Piece<'_> {
    #[inline]
    fn padded(&self) -> usize {
        self.len.next_multiple_of(LINE)
    }

    #[inline]
    fn operand(&self, index: usize) -> Option<&[f32]> {
        self.operands.get((*self.x.get(index)?)?)?.get(self.group)
    }

    /// Writes the piece to `y`, whose further cells are padding.
    #[inline]
    fn fill(&self, formula: &dyn Described, y: &mut [f32]) -> Option<()> {
        match formula.term() {
            Term::Operand(index) => copy_start(self.operand(index)?.get(self.start..)?, y),
            Term::Constants(numbers) => copy_start(numbers.get(self.start..)?, y),
            Term::Splat(index) => y.fill(*self.operand(index)?.first()?),
            Term::Uniform(number) => y.fill(number),
            Term::Gate { operand, gate, layout } => {
                let sums = self.operand(operand)?;
                for (y, cell) in y.chunks_mut(LINE).zip((self.start..).step_by(LINE)) {
                    copy_start(sums.get(layout.position(gate, cell)..)?, y);
                }
            }
            Term::Map(function, x) => {
                self.fill(x, y)?;
                function.map_in_place(self.level, y);
            }
            Term::Zip(function, a, b) => {
                let mut second = [0.0; PIECE];
                self.fill(a, y)?;
                self.fill(b, second.get_mut(..self.padded())?)?;
                function.zip_in_place(self.level, y, &second);
            }
            Term::Select(condition, a, b) => {
                let [mut holds, mut otherwise] = [[0.0; PIECE]; 2];
                self.fill(a, y)?;
                self.fill(condition, holds.get_mut(..self.padded())?)?;
                self.fill(b, otherwise.get_mut(..self.padded())?)?;
                for ((y, holds), otherwise) in y.iter_mut().zip(holds).zip(otherwise) {
                    *y = if holds != 0.0 { *y } else { otherwise };
                }
            }
        }
        Some(())
    }
}

/// Copies as many cells as both have.
#[inline]
fn copy_start(x: &[f32], y: &mut [f32]) {
    let count = x.len().min(y.len());
    y[..count].copy_from_slice(&x[..count]);
}
