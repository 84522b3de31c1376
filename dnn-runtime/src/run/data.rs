//! The two forms in which users hold a batch.

use crate::simd::Vector;
use crate::simd::transpose::{self, Columns, ColumnsMut};

/// Examples and the places for their results. `row` counts examples, whatever the form.
pub trait Data<const INPUTS: usize, const OUTPUTS: usize> {
    /// The floats a row that [`with_rows`](Self::with_rows) puts on the stack.
    const BUFFER: usize;

    fn len(&self) -> usize;
    fn input(&self, row: usize, feature: usize) -> f32;
    fn set_output(&mut self, row: usize, feature: usize, value: f32);

    /// Reads one example a lane, from `row` on.
    fn read_lanes<V: Vector>(&self, token: V::Token, row: usize, x: &mut [V; INPUTS]);
    fn write_lanes<V: Vector>(&mut self, token: V::Token, row: usize, y: &[V; OUTPUTS]);

    /// Passes each example from `first` on to `forward`.
    fn singly(&mut self, first: usize, forward: impl Fn(&[f32; INPUTS]) -> [f32; OUTPUTS]);

    /// Passes the examples to `run` as rows, at most `ROWS` at a time.
    fn with_rows<V: Vector, const ROWS: usize>(
        &mut self,
        token: V::Token,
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

    #[inline(always)]
    fn input(&self, row: usize, feature: usize) -> f32 {
        self.x[row][feature]
    }

    #[inline(always)]
    fn set_output(&mut self, row: usize, feature: usize, value: f32) {
        self.y[row][feature] = value;
    }

    #[cfg_attr(optimized, inline(always))]
    fn read_lanes<V: Vector>(&self, token: V::Token, row: usize, x: &mut [V; INPUTS]) {
        transpose::to_columns(token, &self.x[row..], x);
    }

    #[cfg_attr(optimized, inline(always))]
    fn write_lanes<V: Vector>(&mut self, token: V::Token, row: usize, y: &[V; OUTPUTS]) {
        transpose::to_rows(token, y, &mut self.y[row..]);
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
        _: V::Token,
        mut run: impl FnMut(&[[f32; INPUTS]], &mut [[f32; OUTPUTS]]),
    ) {
        for (x, y) in self.x.chunks(ROWS).zip(self.y.chunks_mut(ROWS)) {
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

    #[inline(always)]
    fn input(&self, row: usize, feature: usize) -> f32 {
        self.x[feature][row]
    }

    #[inline(always)]
    fn set_output(&mut self, row: usize, feature: usize, value: f32) {
        self.y[feature][row] = value;
    }

    #[cfg_attr(optimized, inline(always))]
    fn read_lanes<V: Vector>(&self, token: V::Token, row: usize, x: &mut [V; INPUTS]) {
        for (feature, x) in x.iter_mut().enumerate() {
            *x = At(self.x, row).get(token, feature);
        }
    }

    #[cfg_attr(optimized, inline(always))]
    fn write_lanes<V: Vector>(&mut self, _: V::Token, row: usize, y: &[V; OUTPUTS]) {
        for (feature, y) in y.iter().enumerate() {
            At(&mut *self.y, row).set(feature, *y);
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
        token: V::Token,
        mut run: impl FnMut(&[[f32; INPUTS]], &mut [[f32; OUTPUTS]]),
    ) {
        let (mut x, mut y) = ([[0.0; INPUTS]; ROWS], [[0.0; OUTPUTS]; ROWS]);
        for start in (0..self.len()).step_by(ROWS) {
            let count = ROWS.min(self.len() - start);
            let whole = count - count % V::LANES;
            for row in (0..whole).step_by(V::LANES) {
                let columns = At(self.x, start + row);
                transpose::to_rows::<V, INPUTS>(token, &columns, &mut x[row..]);
            }
            for (row, x) in x[..count].iter_mut().enumerate().skip(whole) {
                self.read_row(start + row, x);
            }

            run(&x[..count], &mut y[..count]);

            for row in (0..whole).step_by(V::LANES) {
                let mut columns = At(&mut *self.y, start + row);
                transpose::to_columns::<V, OUTPUTS>(token, &y[row..], &mut columns);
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
    fn get(&self, token: V::Token, column: usize) -> V {
        V::load(token, &self.0[column][self.1..self.1 + V::LANES])
    }
}

impl<V: Vector, const N: usize> ColumnsMut<V> for At<&mut [&mut [f32]; N]> {
    #[cfg_attr(optimized, inline(always))]
    fn set(&mut self, column: usize, values: V) {
        values.store(&mut self.0[column][self.1..self.1 + V::LANES]);
    }
}
