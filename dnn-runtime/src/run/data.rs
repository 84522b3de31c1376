//! The two forms in which users hold a batch.

use dnn_layout::LINE;

use crate::simd::{Isa, Vector};
use crate::simd::transpose::{self, Columns, ColumnsMut};

/// Examples and the places for their results. `row` counts examples, whatever the form.
pub trait Data<const INPUTS: usize, const OUTPUTS: usize> {
    /// The floats a row that [`with_rows`](Self::with_rows) puts on the stack.
    const BUFFER: usize;

    fn len(&self) -> usize;

    /// Reads one example a lane, from `row` on. Lanes past the last example hold zeros.
    fn read_lanes<V: Vector>(&self, isa: V::Isa, row: usize, x: &mut [V; INPUTS]);
    fn write_lanes<V: Vector>(&mut self, isa: V::Isa, row: usize, y: &[V; OUTPUTS]);

    /// Passes each example from `first` on to `forward`.
    fn singly(&mut self, first: usize, forward: impl Fn(&[f32; INPUTS]) -> [f32; OUTPUTS]);

    /// Passes the first `rows` examples to `run`, at most `ROWS` at a time.
    fn with_rows<V: Vector, const ROWS: usize>(
        &mut self,
        isa: V::Isa,
        rows: usize,
        run: impl FnMut(&[[f32; INPUTS]], &mut [[f32; OUTPUTS]]),
    );
}

/// One example a row.
pub struct ByRow<'a, const INPUTS: usize, const OUTPUTS: usize> {
    x: &'a [[f32; INPUTS]],
    y: &'a mut [[f32; OUTPUTS]],
}

impl<'a, const INPUTS: usize, const OUTPUTS: usize> ByRow<'a, INPUTS, OUTPUTS> {
    #[inline]
    #[track_caller]
    pub fn new(x: &'a [[f32; INPUTS]], y: &'a mut [[f32; OUTPUTS]]) -> Self {
        check_rows(x.len(), y.len());
        Self { x, y }
    }
}

#[inline]
#[track_caller]
pub fn check_rows(inputs: usize, outputs: usize) {
    assert!(inputs == outputs, "the batch has {inputs} input rows, but {outputs} output rows");
}

impl<const INPUTS: usize, const OUTPUTS: usize> Data<INPUTS, OUTPUTS>
    for ByRow<'_, INPUTS, OUTPUTS>
{
    const BUFFER: usize = 0;

    #[inline(always)]
    fn len(&self) -> usize {
        self.x.len()
    }

    #[cfg_attr(optimized, inline(always))]
    fn read_lanes<V: Vector>(&self, isa: V::Isa, row: usize, x: &mut [V; INPUTS]) {
        let (mut rows, mut padded);
        rows = &self.x[row..];
        if rows.len() < V::LANES {
            padded = [[0.0; INPUTS]; LINE];
            padded[..rows.len()].copy_from_slice(rows);
            rows = &padded;
        }
        transpose::to_columns(isa, rows, x);
    }

    #[cfg_attr(optimized, inline(always))]
    fn write_lanes<V: Vector>(&mut self, isa: V::Isa, row: usize, y: &[V; OUTPUTS]) {
        let rows = &mut self.y[row..];
        let mut padded = (rows.len() < V::LANES).then(|| [[0.0; OUTPUTS]; LINE]);
        transpose::to_rows(isa, y, padded.as_mut().map_or(&mut *rows, |padded| padded));
        if let Some(padded) = &padded {
            rows.copy_from_slice(&padded[..rows.len()]);
        }
    }

    #[inline(always)]
    fn singly(&mut self, first: usize, forward: impl Fn(&[f32; INPUTS]) -> [f32; OUTPUTS]) {
        for (x, y) in self.x.iter().zip(&mut *self.y).skip(first) {
            *y = forward(x);
        }
    }

    #[cfg_attr(optimized, inline(always))]
    fn with_rows<V: Vector, const ROWS: usize>(
        &mut self,
        _: V::Isa,
        rows: usize,
        mut run: impl FnMut(&[[f32; INPUTS]], &mut [[f32; OUTPUTS]]),
    ) {
        for (x, y) in self.x[..rows].chunks(ROWS).zip(self.y.chunks_mut(ROWS)) {
            run(x, y);
        }
    }
}

/// One slice a feature.
pub struct ByColumn<'a, 'y, const INPUTS: usize, const OUTPUTS: usize> {
    x: &'a [&'a [f32]; INPUTS],
    y: &'a mut [&'y mut [f32]; OUTPUTS],
}

impl<'a, 'y, const INPUTS: usize, const OUTPUTS: usize> ByColumn<'a, 'y, INPUTS, OUTPUTS> {
    #[inline]
    #[track_caller]
    pub fn new(x: &'a [&'a [f32]; INPUTS], y: &'a mut [&'y mut [f32]; OUTPUTS]) -> Self {
        let expected = x[0].len();
        let inputs = x.iter().enumerate().map(|(index, x)| ("input", index, x.len()));
        let outputs = y.iter().enumerate().map(|(index, y)| ("output", index, y.len()));
        if let Some((side, index, found)) = inputs.chain(outputs).find(|(.., n)| *n != expected) {
            panic!("input column 0 has {expected} values, but {side} column {index} has {found}");
        }
        Self { x, y }
    }

    fn read_row(&self, row: usize, x: &mut [f32; INPUTS]) {
        x.iter_mut().zip(self.x).for_each(|(x, column)| *x = column[row]);
    }

    fn write_row(&mut self, row: usize, y: &[f32; OUTPUTS]) {
        y.iter().zip(&mut *self.y).for_each(|(y, column)| column[row] = *y);
    }
}

impl<const INPUTS: usize, const OUTPUTS: usize> Data<INPUTS, OUTPUTS>
    for ByColumn<'_, '_, INPUTS, OUTPUTS>
{
    const BUFFER: usize = INPUTS + OUTPUTS;

    #[inline(always)]
    fn len(&self) -> usize {
        self.x[0].len()
    }

    #[cfg_attr(optimized, inline(always))]
    fn read_lanes<V: Vector>(&self, isa: V::Isa, row: usize, x: &mut [V; INPUTS]) {
        let count = self.len() - row;
        for (x, column) in x.iter_mut().zip(self.x) {
            if count >= V::LANES {
                *x = V::load(isa, &column[row..row + V::LANES]);
            } else {
                *x = V::splat(isa, 0.0);
                x.lanes_mut()[..count].copy_from_slice(&column[row..]);
            }
        }
    }

    #[cfg_attr(optimized, inline(always))]
    fn write_lanes<V: Vector>(&mut self, _: V::Isa, row: usize, y: &[V; OUTPUTS]) {
        let count = self.len() - row;
        for (y, column) in y.iter().zip(&mut *self.y) {
            if count >= V::LANES {
                y.store(&mut column[row..row + V::LANES]);
            } else {
                column[row..].copy_from_slice(&y.lanes()[..count]);
            }
        }
    }

    #[inline]
    fn singly(&mut self, first: usize, forward: impl Fn(&[f32; INPUTS]) -> [f32; OUTPUTS]) {
        let mut x = [0.0; INPUTS];
        for row in first..self.len() {
            self.read_row(row, &mut x);
            self.write_row(row, &forward(&x));
        }
    }

    #[cfg_attr(optimized, inline(always))]
    fn with_rows<V: Vector, const ROWS: usize>(
        &mut self,
        isa: V::Isa,
        rows: usize,
        mut run: impl FnMut(&[[f32; INPUTS]], &mut [[f32; OUTPUTS]]),
    ) {
        let (mut x, mut y) = ([[0.0; INPUTS]; ROWS], [[0.0; OUTPUTS]; ROWS]);
        for start in (0..rows).step_by(ROWS) {
            let count = ROWS.min(rows - start);
            let whole = count - count % V::LANES;
            for row in (0..whole).step_by(V::LANES) {
                let columns = At(self.x, start + row);
                isa.call(#[inline(always)] || transpose::to_rows::<V, INPUTS>(isa, &columns, &mut x[row..]));
            }
            for (row, x) in x[..count].iter_mut().enumerate().skip(whole) {
                self.read_row(start + row, x);
            }

            run(&x[..count], &mut y[..count]);

            for row in (0..whole).step_by(V::LANES) {
                let mut columns = At(&mut *self.y, start + row);
                isa.call(#[inline(always)] || transpose::to_columns::<V, OUTPUTS>(isa, &y[row..], &mut columns));
            }
            for (row, y) in y[..count].iter().enumerate().skip(whole) {
                self.write_row(start + row, y);
            }
        }
    }
}

/// Users' columns from some row on.
struct At<T>(T, usize);

impl<V: Vector, const N: usize> Columns<V> for At<&[&[f32]; N]> {
    #[cfg_attr(optimized, inline(always))]
    fn get(&self, isa: V::Isa, column: usize) -> V {
        V::load(isa, &self.0[column][self.1..self.1 + V::LANES])
    }
}

impl<V: Vector, const N: usize> ColumnsMut<V> for At<&mut [&mut [f32]; N]> {
    #[cfg_attr(optimized, inline(always))]
    fn set(&mut self, column: usize, values: V) {
        values.store(&mut self.0[column][self.1..self.1 + V::LANES]);
    }
}
