//! Which numbers of its operand a slice, a transposition or a broadcast takes.

use std::rc::Rc;

/// The numbers at `start` plus one offset from each axis, in row-major order.
///
/// Equal views are equal values, as far as strides go: no axis has one entry, and neighbours that
/// one stride can cover are one axis.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct View {
    start: usize,
    axes: Vec<Axis>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Axis {
    Strided {
        count: usize,
        stride: isize,
    },
    /// Offsets that follow no stride.
    Listed(Rc<[usize]>),
}

impl Axis {
    pub fn strided(count: usize, stride: usize) -> Self {
        Self::Strided { count, stride: stride.cast_signed() }
    }

    pub fn count(&self) -> usize {
        match self {
            Self::Strided { count, .. } => *count,
            Self::Listed(offsets) => offsets.len(),
        }
    }

    pub fn stride(&self) -> Option<isize> {
        match *self {
            Self::Strided { stride, .. } => Some(stride),
            Self::Listed(_) => None,
        }
    }

    fn offset(&self, index: usize) -> isize {
        match self {
            Self::Strided { stride, .. } => index.cast_signed() * stride,
            Self::Listed(offsets) => offsets[index].cast_signed(),
        }
    }

    /// The least and the greatest offset.
    fn reach(&self) -> (isize, isize) {
        let widen = |(low, high): (isize, isize), at| (low.min(at), high.max(at));
        let first = (self.offset(0), self.offset(0));
        match self {
            Self::Strided { count, .. } => widen(first, self.offset(count - 1)),
            Self::Listed(offsets) => offsets.iter().map(|at| at.cast_signed()).fold(first, widen),
        }
    }
}

impl View {
    /// No axis may be empty.
    pub fn new(mut start: usize, axes: impl IntoIterator<Item = Axis>) -> Self {
        let mut merged: Vec<Axis> = Vec::new();
        for axis in axes {
            match (merged.last_mut(), &axis) {
                _ if axis.count() == 1 => start = start.wrapping_add_signed(axis.offset(0)),
                (
                    Some(Axis::Strided { count, stride }),
                    &Axis::Strided { count: more, stride: finer },
                ) if *stride == finer * more.cast_signed() => {
                    (*count, *stride) = (*count * more, finer);
                }
                _ => merged.push(axis),
            }
        }
        Self { start, axes: merged }
    }

    pub fn slice(start: usize, len: usize) -> Self {
        Self::new(start, [Axis::strided(len, 1)])
    }

    /// The first number, `len` times.
    pub fn splat(len: usize) -> Self {
        Self::strided(0, &[len], &[0])
    }

    /// `len` numbers that repeat a row of this `width`.
    pub fn tiled(width: usize, len: usize) -> Self {
        Self::strided(0, &[len / width, width], &[0, 1])
    }

    pub fn strided(start: usize, counts: &[usize], strides: &[usize]) -> Self {
        Self::new(start, counts.iter().zip(strides).map(|(&n, &stride)| Axis::strided(n, stride)))
    }

    /// The view of these positions, with as many strides as they follow. There is at least one.
    pub fn of_positions(mut positions: Vec<usize>) -> Self {
        let mut axes = Vec::new();
        while let [first, second, ..] = positions[..] {
            let stride = second.wrapping_sub(first);
            let jumps = (1..positions.len())
                .filter(|&at| positions[at].wrapping_sub(positions[at - 1]) != stride);
            let count = jumps.fold(positions.len(), greatest_common_divisor);
            if count == 1 {
                let least = positions.iter().copied().fold(first, usize::min);
                axes.push(Axis::Listed(positions.iter().map(|at| at - least).collect()));
                positions = vec![least];
            } else {
                axes.push(Axis::strided(count, stride));
                positions = positions.into_iter().step_by(count).collect();
            }
        }
        Self::new(positions[0], axes.into_iter().rev())
    }

    pub fn start(&self) -> usize {
        self.start
    }

    pub fn axes(&self) -> &[Axis] {
        &self.axes
    }

    #[expect(clippy::len_without_is_empty, reason = "no view is empty")]
    pub fn len(&self) -> usize {
        self.axes.iter().map(Axis::count).product()
    }

    /// The first and the last position that it reads, if none is negative.
    pub fn bounds(&self) -> Option<(usize, usize)> {
        let widen = |(low, high): (usize, usize), (down, up)| {
            Some((low.checked_add_signed(down)?, high.checked_add_signed(up)?))
        };
        self.axes.iter().map(Axis::reach).try_fold((self.start, self.start), widen)
    }

    /// The same view of an operand that lacks its first `skipped` numbers.
    pub fn without_first(&self, skipped: usize) -> Self {
        Self { start: self.start - skipped, axes: self.axes.clone() }
    }

    pub fn positions(&self) -> Vec<usize> {
        let mut positions = vec![self.start; self.len()];
        let (all, mut block) = (positions.as_mut_slice(), 1);
        for axis in self.axes.iter().rev() {
            for index in (0..axis.count()).rev() {
                // Macros are built unoptimized, where an index is far faster than an iterator.
                let (offset, mut at) = (axis.offset(index), 0);
                while at < block {
                    all[index * block + at] = (all[at] as isize + offset) as usize;
                    at += 1;
                }
            }
            block *= axis.count();
        }
        positions
    }

    /// What it makes of these numbers.
    pub fn apply<T: Copy>(&self, numbers: &[T]) -> Vec<T> {
        if self.is_slice() {
            return numbers[self.start..][..self.len()].to_vec();
        }
        let (positions, mut picked) = (self.positions(), vec![numbers[0]; self.len()]);
        let (positions, results, mut at) = (positions.as_slice(), picked.as_mut_slice(), 0);
        while at < positions.len() {
            results[at] = numbers[positions[at]];
            at += 1;
        }
        picked
    }

    /// Whether it takes neighbours, in their order.
    pub fn is_slice(&self) -> bool {
        matches!(self.axes[..], [] | [Axis::Strided { stride: 1, .. }])
    }

    /// Whether it takes one number, perhaps many times.
    pub fn is_splat(&self) -> bool {
        matches!(self.axes[..], [] | [Axis::Strided { stride: 0, .. }])
    }

    /// Whether it repeats all of an operand of this length, from end to end.
    pub fn tiles(&self, len: usize) -> bool {
        self.len() >= len && *self == Self::tiled(len, self.len())
    }

    /// Whether it repeats each number of an operand of this length, in place.
    pub fn stretches(&self, len: usize) -> bool {
        self.len() >= len && *self == Self::strided(0, &[len, self.len() / len], &[1, 0])
    }

    /// Whether each number keeps its position within a row of this width.
    pub fn moves_whole_rows(&self, width: usize) -> bool {
        let Some((outer, row)) = self.split(self.len() / width) else { return false };
        let is_aligned = |axis: &Axis| match axis {
            Axis::Strided { stride, .. } => stride.unsigned_abs().is_multiple_of(width),
            Axis::Listed(offsets) => offsets.iter().all(|at| at.is_multiple_of(width)),
        };
        Self::new(0, row) == Self::slice(0, width)
            && self.start.is_multiple_of(width)
            && outer.iter().all(is_aligned)
    }

    /// The axes that choose one of `rows` equal rows, and the axes within a row.
    pub fn split(&self, mut rows: usize) -> Option<(Vec<Axis>, Vec<Axis>)> {
        let (mut outer, mut inner) = (Vec::new(), Vec::new());
        for axis in &self.axes {
            if rows == 1 {
                inner.push(axis.clone());
            } else if rows.is_multiple_of(axis.count()) {
                rows /= axis.count();
                outer.push(axis.clone());
            } else {
                let stride = axis.stride().filter(|_| axis.count().is_multiple_of(rows))?;
                let count = axis.count() / rows;
                outer.push(Axis::Strided { count: rows, stride: stride * count.cast_signed() });
                inner.push(Axis::Strided { count, stride });
                rows = 1;
            }
        }
        (rows == 1).then_some((outer, inner))
    }

    /// The distance from each of `rows` equal rows forward to the next, and the first row.
    pub fn rows(&self, rows: usize) -> Option<(usize, Self)> {
        let (outer, inner) = self.split(rows)?;
        let stride = match &outer[..] {
            [] => 0,
            [axis] => axis.stride()?.try_into().ok()?,
            [..] => return None,
        };
        Some((stride, Self::new(self.start, inner)))
    }

    /// The first of `rows` rows, if each takes the same from its own row of `width` numbers.
    pub fn within_rows(&self, rows: usize, width: usize) -> Option<Self> {
        let (stride, first) = self.rows(rows)?;
        ((rows == 1 || stride == width) && first.bounds()?.1 < width).then_some(first)
    }

    /// Its stride along each axis of this shape, if it has strides that go forward.
    pub fn strides<const N: usize>(&self, shape: [usize; N]) -> Option<[usize; N]> {
        let (mut strides, mut rest) = ([0; N], self.clone());
        for (stride, count) in strides.iter_mut().zip(shape) {
            (*stride, rest) = rest.rows(count)?;
        }
        Some(strides)
    }

    /// This view of the result of `inner`, as one view with strides, if they allow it.
    pub fn after(&self, inner: &Self) -> Option<Self> {
        // A position in the inner result is a number with a digit for each inner axis. Strides
        // carry over if no step along our axes ever makes one digit carry into the next.
        let mut digits = Vec::new();
        let (mut place, mut start) = (1, inner.start);
        for axis in inner.axes.iter().rev() {
            let (base, stride) = (axis.count(), axis.stride()?);
            let first = (self.start / place % base).cast_signed();
            start = start.wrapping_add_signed(first * stride);
            digits.push(Digit { place, base, stride, least: first, greatest: first });
            place *= base;
        }
        let mut axes = Vec::new();
        for axis in self.axes.iter().rev() {
            let (mut count, stride) = (axis.count(), axis.stride()?);
            let mut step = stride.unsigned_abs();
            while step > 0 && count > 1 {
                let digit = digits.iter_mut().find(|digit| step < digit.place * digit.base)?;
                let units = step.is_multiple_of(digit.place).then_some(step / digit.place)?;
                let here =
                    if (count - 1) * units < digit.base { count } else { digit.base / units };
                if !count.is_multiple_of(here) || here < count && here * units != digit.base {
                    return None;
                }
                let units = units.cast_signed() * stride.signum();
                let end = if units < 0 { &mut digit.least } else { &mut digit.greatest };
                *end += (here - 1).cast_signed() * units;
                axes.push(Axis::Strided { count: here, stride: units * digit.stride });
                (count, step) = (count / here, step * here);
            }
            axes.push(Axis::strided(count, 0));
        }
        let carries = |digit: &Digit| digit.least < 0 || digit.greatest >= digit.base.cast_signed();
        (!digits.iter().any(carries)).then(|| Self::new(start, axes.into_iter().rev()))
    }
}

/// An inner axis while views are composed, and the indices along it that are reached.
struct Digit {
    place: usize,
    base: usize,
    stride: isize,
    least: isize,
    greatest: isize,
}

fn greatest_common_divisor(a: usize, b: usize) -> usize {
    if b == 0 { a } else { greatest_common_divisor(b, a % b) }
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;

    use super::*;

    /// Slices, reverses, repeats and transposes the axes of a tensor of `len` numbers.
    fn random_view(random: &mut Rng, len: usize) -> View {
        let (mut axes, mut start, mut place) = (Vec::new(), 0, 1);
        while place < len {
            let sizes = (2..=len / place).filter(|size| (len / place).is_multiple_of(*size));
            let size = random.choice(sizes.collect::<Vec<_>>()).unwrap();
            let (first, step) = (random.usize(..size) * random.usize(..2), random.usize(1..3));
            let (count, stride) = match random.u8(..6) {
                0 => (first + 1, -1),
                1 => (2, 0),
                2 => ((size - first).div_ceil(step), step.cast_signed()),
                _ => (size - first, 1),
            };
            axes.push(Axis::Strided { count, stride: stride * place.cast_signed() });
            (start, place) = (start + first * place, place * size);
        }
        random.shuffle(&mut axes);
        View::new(start, axes)
    }

    #[test]
    fn composed_views_take_what_both_would() {
        let (random, mut composed) = (&mut Rng::with_seed(1), 0);
        for _ in 0..5_000 {
            let inner = random_view(random, 120);
            let outer = random_view(random, inner.len());
            if let Some(both) = outer.after(&inner) {
                assert_eq!(
                    both.positions(),
                    outer.apply(&inner.positions()),
                    "{outer:?} {inner:?}"
                );
                composed += 1;
            }
        }
        assert!(composed > 1_500, "only {composed} pairs were composed");
    }

    #[test]
    fn positions_give_back_their_strides_and_bounds() {
        let random = &mut Rng::with_seed(2);
        for _ in 0..2_000 {
            let view = random_view(random, 120);
            let mut positions = view.positions();
            assert_eq!(View::of_positions(positions.clone()), view);

            positions.truncate(random.usize(1..=positions.len()));
            positions.rotate_left(1);
            let listed = View::of_positions(positions.clone());
            assert_eq!(listed.positions(), positions);
            let (least, greatest) = (positions.iter().min(), positions.iter().max());
            assert_eq!(listed.bounds(), least.copied().zip(greatest.copied()));
        }
    }

    #[test]
    fn rows_are_the_first_row_moved_on() {
        let (random, mut found) = (&mut Rng::with_seed(3), 0);
        for _ in 0..2_000 {
            let (view, rows) = (random_view(random, 120), random.usize(2..7));
            let Some((stride, first)) = view.rows(rows) else { continue };
            let row = |row: usize| first.positions().into_iter().map(move |at| at + row * stride);
            assert_eq!((0..rows).flat_map(row).collect::<Vec<_>>(), view.positions());
            found += 1;
        }
        assert!(found > 200, "only {found} views had rows");
    }
}
