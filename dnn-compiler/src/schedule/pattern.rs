//! The loops that copy a view, with the fastest kernel innermost.

use std::rc::Rc;

use crate::graph::Axis;

/// The runtime has a type of the same name for each.
#[derive(Clone, Debug, PartialEq)]
pub enum Pattern {
    Run(usize),
    Fill(usize),
    Transpose { rows: usize, columns: usize, x_stride: usize, y_stride: usize },
    Each { count: usize, x_stride: isize, y_stride: usize, inner: Box<Self> },
    Pick { offsets: Rc<[usize]>, y_stride: usize, inner: Box<Self> },
}

impl Pattern {
    /// Copies rows to places that are `row_stride` apart. The `outer` axes choose the row.
    pub fn of(outer: Vec<Axis>, inner: Vec<Axis>, row_stride: usize) -> Self {
        let mut axes = with_strides(outer, row_stride);
        axes.extend(with_strides(inner, 1));
        let innermost = Self::innermost(&mut axes);
        Self::around(axes, innermost)
    }

    /// The same for one row, without fills and transpositions.
    pub fn of_runs(axes: Vec<Axis>) -> Self {
        let mut axes = with_strides(axes, 1);
        let run = axes.pop_if(|(axis, _)| axis.stride() == Some(1));
        Self::around(axes, Self::Run(run.map_or(1, |(axis, _)| axis.count())))
    }

    fn around(axes: Vec<(Axis, usize)>, innermost: Self) -> Self {
        axes.into_iter().rfold(innermost, |inner, (axis, y_stride)| {
            let inner = Box::new(inner);
            match axis {
                Axis::Strided { count, stride } => {
                    Self::Each { count, x_stride: stride, y_stride, inner }
                }
                Axis::Listed(offsets) => Self::Pick { offsets, y_stride, inner },
            }
        })
    }

    /// Takes the axes that one kernel can cover.
    fn innermost(axes: &mut Vec<(Axis, usize)>) -> Self {
        let Some(&(Axis::Strided { count, stride }, 1)) = axes.last() else { return Self::Run(1) };
        let neighbours = axes.iter().position(|(axis, _)| axis.stride() == Some(1));
        let pattern = match (stride, neighbours) {
            (1, _) => Self::Run(count),
            (0, _) => Self::Fill(count),
            (2.., Some(position)) => {
                let (columns, y_stride) = axes.remove(position);
                let x_stride = stride.cast_unsigned();
                Self::Transpose { rows: count, columns: columns.count(), x_stride, y_stride }
            }
            _ => return Self::Run(1),
        };
        axes.pop();
        pattern
    }

    /// How many runs of neighbours it moves, and their length. Shuffles count as a second move.
    pub fn runs(&self) -> (usize, usize) {
        let (count, inner) = match self {
            Self::Run(len) | Self::Fill(len) => return (1, *len),
            Self::Transpose { rows, columns, .. } => {
                return (2 * rows.min(columns), *rows.max(columns));
            }
            Self::Each { count, inner, .. } => (*count, inner),
            Self::Pick { offsets, inner, .. } => (offsets.len(), inner),
        };
        let (runs, len) = inner.runs();
        (count * runs, len)
    }
}

/// Each axis with its stride in a result whose last axis has this one.
fn with_strides(axes: Vec<Axis>, last: usize) -> Vec<(Axis, usize)> {
    let mut stride = last * axes.iter().map(Axis::count).product::<usize>();
    let with_stride = |axis: Axis| {
        stride /= axis.count();
        (axis, stride)
    };
    axes.into_iter().map(with_stride).collect()
}
