//! The two forms in which users hold a batch.

use dnn_layout::LINE;

use super::cost::Form;
use crate::bounds::{part, part_mut};
use crate::simd::transpose::{self, Columns, ColumnsMut, Strided};
use crate::simd::{Isa, Vector};

/// Examples and the places for their results. `row` counts examples, whatever the form.
pub trait Data<const INPUTS: usize, const OUTPUTS: usize> {
    const FORM: Form;

    fn len(&self) -> usize;

    /// Reads one example a lane, from `row` on. Lanes past the last example hold zeros.
    fn read_lanes<V: Vector>(&self, isa: V::Isa, row: usize, x: &mut [f32]) -> Option<()>;
    fn write_lanes<V: Vector>(&mut self, isa: V::Isa, row: usize, y: &[f32]) -> Option<()>;

    /// Passes `count` examples from `row` on to `run`, at most `ROWS` at a time.
    fn in_rows<I: Isa, const ROWS: usize>(
        &mut self,
        isa: I,
        row: usize,
        count: usize,
        run: impl FnMut(&[[f32; INPUTS]], &mut [[f32; OUTPUTS]]) -> Option<()>,
    ) -> Option<()>;
}

#[inline]
#[track_caller]
pub fn assert_equal_lengths((a, of_a): (usize, &str), (b, of_b): (usize, &str)) {
    assert!(a == b, "the batch has {a} {of_a}, but {b} {of_b}");
}

/// One example a row.
pub struct ByRow<'a, const INPUTS: usize, const OUTPUTS: usize> {
    pub x: &'a [[f32; INPUTS]],
    pub y: &'a mut [[f32; OUTPUTS]],
}

impl<'a, const INPUTS: usize, const OUTPUTS: usize> ByRow<'a, INPUTS, OUTPUTS> {
    #[inline]
    #[track_caller]
    pub fn new(x: &'a [[f32; INPUTS]], y: &'a mut [[f32; OUTPUTS]]) -> Self {
        assert_equal_lengths((x.len(), "input rows"), (y.len(), "output rows"));
        Self { x, y }
    }

    #[inline(always)]
    pub fn rows_from(&mut self, first: usize) -> Option<ByRow<'_, INPUTS, OUTPUTS>> {
        Some(ByRow { x: self.x.get(first..)?, y: self.y.get_mut(first..)? })
    }

    /// The first `rows` rows, and the others.
    #[cfg(feature = "rayon")]
    pub fn split_at(self, rows: usize) -> Option<(Self, Self)> {
        let (x, y) = (self.x.split_at_checked(rows)?, self.y.split_at_mut_checked(rows)?);
        Some((Self { x: x.0, y: y.0 }, Self { x: x.1, y: y.1 }))
    }
}

impl<const INPUTS: usize, const OUTPUTS: usize> Data<INPUTS, OUTPUTS>
    for ByRow<'_, INPUTS, OUTPUTS>
{
    const FORM: Form = Form::Rows;

    #[inline(always)]
    fn len(&self) -> usize {
        self.x.len()
    }

    #[cfg_attr(optimized, inline(always))]
    fn read_lanes<V: Vector>(&self, isa: V::Isa, row: usize, x: &mut [f32]) -> Option<()> {
        let (mut rows, mut padded);
        rows = self.x.get(row..)?;
        if rows.len() < V::LANES {
            padded = [[0.0; INPUTS]; LINE];
            padded[..rows.len()].copy_from_slice(rows);
            rows = &padded;
        }
        transpose::to_columns::<V, INPUTS>(
            isa,
            packed(rows),
            &mut Strided { floats: x, stride: V::LANES },
        )
    }

    #[cfg_attr(optimized, inline(always))]
    fn write_lanes<V: Vector>(&mut self, isa: V::Isa, row: usize, y: &[f32]) -> Option<()> {
        let rows = self.y.get_mut(row..)?;
        let mut padded = if rows.len() < V::LANES { Some([[0.0; OUTPUTS]; LINE]) } else { None };
        let whole = padded.as_mut().map_or(&mut *rows, |padded| padded);
        transpose::to_rows::<V, OUTPUTS>(
            isa,
            &Strided { floats: y, stride: V::LANES },
            packed_mut(whole),
        )?;
        if let Some(padded) = &padded {
            rows.copy_from_slice(padded.get(..rows.len())?);
        }
        Some(())
    }

    #[inline(always)]
    fn in_rows<I: Isa, const ROWS: usize>(
        &mut self,
        _: I,
        row: usize,
        count: usize,
        mut run: impl FnMut(&[[f32; INPUTS]], &mut [[f32; OUTPUTS]]) -> Option<()>,
    ) -> Option<()> {
        let (x, y) = (part(self.x, row, count)?, part_mut(self.y, row, count)?);
        x.chunks(ROWS).zip(y.chunks_mut(ROWS)).try_for_each(|(x, y)| run(x, y))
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

    /// Fills `rows` from `row` on, in the largest blocks that fit.
    fn read_rows<I: Isa>(&self, isa: I, row: usize, rows: &mut [[f32; INPUTS]]) -> Option<()> {
        let mut done = self.read_blocks::<I::X8>(isa, row, rows)?;
        done += self.read_blocks::<I::X4>(isa, row + done, rows.get_mut(done..)?)?;
        for (x, row) in rows.iter_mut().zip(row..).skip(done) {
            for (x, column) in x.iter_mut().zip(self.x) {
                *x = *column.get(row)?;
            }
        }
        Some(())
    }

    /// Returns how many of `rows` made whole blocks.
    #[inline(always)]
    fn read_blocks<V: Vector>(
        &self,
        isa: V::Isa,
        row: usize,
        rows: &mut [[f32; INPUTS]],
    ) -> Option<usize> {
        let mut done = 0;
        for block in rows.chunks_exact_mut(V::LANES) {
            isa.call(
                #[inline(always)]
                || transpose::to_rows::<V, INPUTS>(isa, &At(self.x, row + done), packed_mut(block)),
            )?;
            done += V::LANES;
        }
        Some(done)
    }

    fn write_rows<I: Isa>(&mut self, isa: I, row: usize, rows: &[[f32; OUTPUTS]]) -> Option<()> {
        let mut done = self.write_blocks::<I::X8>(isa, row, rows)?;
        done += self.write_blocks::<I::X4>(isa, row + done, rows.get(done..)?)?;
        for (y, row) in rows.iter().zip(row..).skip(done) {
            for (y, column) in y.iter().zip(&mut *self.y) {
                *column.get_mut(row)? = *y;
            }
        }
        Some(())
    }

    #[inline(always)]
    fn write_blocks<V: Vector>(
        &mut self,
        isa: V::Isa,
        row: usize,
        rows: &[[f32; OUTPUTS]],
    ) -> Option<usize> {
        let mut done = 0;
        for block in rows.chunks_exact(V::LANES) {
            let columns = &mut At(&mut *self.y, row + done);
            isa.call(
                #[inline(always)]
                || transpose::to_columns::<V, OUTPUTS>(isa, packed(block), columns),
            )?;
            done += V::LANES;
        }
        Some(done)
    }
}

impl<const INPUTS: usize, const OUTPUTS: usize> Data<INPUTS, OUTPUTS>
    for ByColumn<'_, '_, INPUTS, OUTPUTS>
{
    const FORM: Form = Form::Columns;

    #[inline(always)]
    fn len(&self) -> usize {
        self.x[0].len()
    }

    #[cfg_attr(optimized, inline(always))]
    fn read_lanes<V: Vector>(&self, _: V::Isa, row: usize, x: &mut [f32]) -> Option<()> {
        for (x, column) in x.chunks_exact_mut(V::LANES).zip(self.x) {
            let column = column.get(row..)?;
            if column.len() >= V::LANES {
                x.copy_from_slice(&column[..V::LANES]);
            } else {
                x.fill(0.0);
                x[..column.len()].copy_from_slice(column);
            }
        }
        Some(())
    }

    #[cfg_attr(optimized, inline(always))]
    fn write_lanes<V: Vector>(&mut self, _: V::Isa, row: usize, y: &[f32]) -> Option<()> {
        for (y, column) in y.chunks_exact(V::LANES).zip(&mut *self.y) {
            let column = column.get_mut(row..)?;
            if column.len() >= V::LANES {
                column[..V::LANES].copy_from_slice(y);
            } else {
                column.copy_from_slice(&y[..column.len()]);
            }
        }
        Some(())
    }

    #[inline]
    fn in_rows<I: Isa, const ROWS: usize>(
        &mut self,
        isa: I,
        row: usize,
        count: usize,
        mut run: impl FnMut(&[[f32; INPUTS]], &mut [[f32; OUTPUTS]]) -> Option<()>,
    ) -> Option<()> {
        let mut x = const { [[0.0; INPUTS]; ROWS] };
        let mut y = const { [[0.0; OUTPUTS]; ROWS] };
        for done in (0..count).step_by(ROWS) {
            let rows = ROWS.min(count - done);
            self.read_rows(isa, row + done, &mut x[..rows])?;
            run(&x[..rows], &mut y[..rows])?;
            self.write_rows(isa, row + done, &y[..rows])?;
        }
        Some(())
    }
}

#[inline(always)]
fn packed<const N: usize>(rows: &[[f32; N]]) -> Strided<&[f32]> {
    Strided { floats: rows.as_flattened(), stride: N }
}

#[inline(always)]
fn packed_mut<const N: usize>(rows: &mut [[f32; N]]) -> Strided<&mut [f32]> {
    Strided { floats: rows.as_flattened_mut(), stride: N }
}

/// Users' columns from some row on.
struct At<T>(T, usize);

impl<V: Vector, const N: usize> Columns<V> for At<&[&[f32]; N]> {
    #[cfg_attr(optimized, inline(always))]
    fn get(&self, isa: V::Isa, column: usize) -> Option<V> {
        Some(V::load(isa, part(self.0.get(column)?, self.1, V::LANES)?))
    }
}

impl<V: Vector, const N: usize> ColumnsMut<V> for At<&mut [&mut [f32]; N]> {
    #[cfg_attr(optimized, inline(always))]
    fn set(&mut self, column: usize, values: V) -> Option<()> {
        values.store(part_mut(self.0.get_mut(column)?, self.1, V::LANES)?);
        Some(())
    }
}
