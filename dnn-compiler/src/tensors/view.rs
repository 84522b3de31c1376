//! Where a tensor's numbers lie among a file's bytes.

use std::borrow::Cow;

use crate::numbers::{Element, swap_bytes};

#[derive(Debug)]
pub struct ByteView {
    pub element: Element,
    pub big_endian: bool,
    pub shape: Vec<usize>,
    /// In elements, one for each axis.
    pub strides: Vec<usize>,
    /// In elements.
    pub offset: usize,
}

impl ByteView {
    /// Little-endian numbers from the first byte on.
    pub fn row_major(element: Element, shape: Vec<usize>) -> Self {
        let mut strides = packed_strides(shape.iter().rev());
        strides.reverse();
        Self { element, big_endian: false, shape, strides, offset: 0 }
    }

    /// The number of elements, or `usize::MAX` if there are more.
    pub fn count(&self) -> usize {
        self.shape.iter().fold(1, |count, &length| count.saturating_mul(length))
    }

    /// How many bytes it takes to reach the end of the last element, at most `usize::MAX`.
    pub fn extent(&self) -> usize {
        if self.count() == 0 {
            return 0;
        }
        let last = self.axes().fold(self.offset, |last, (length, stride)| {
            last.saturating_add((length - 1).saturating_mul(stride))
        });
        last.saturating_add(1).saturating_mul(self.element.size())
    }

    /// The elements in row-major order and little-endian. `bytes` must reach the extent.
    pub fn pack<'a>(&self, bytes: &'a [u8]) -> Cow<'a, [u8]> {
        if self.count() == 0 {
            return Cow::Borrowed(&[]);
        }
        let size = self.element.size();
        let bytes = &bytes[self.offset * size..self.extent()];
        let mut packed = match size {
            _ if self.is_row_major() => Cow::Borrowed(bytes),
            1 => self.gather::<1>(bytes).into(),
            2 => self.gather::<2>(bytes).into(),
            4 => self.gather::<4>(bytes).into(),
            _ => self.gather::<8>(bytes).into(),
        };
        if self.big_endian {
            swap_bytes(packed.to_mut(), size);
        }
        packed
    }

    /// The length and stride of each axis, innermost first. Axes of length 1 are left out, since
    /// their strides mean nothing.
    fn axes(&self) -> impl Iterator<Item = (usize, usize)> {
        let axes = self.shape.iter().copied().zip(self.strides.iter().copied());
        axes.rev().filter(|&(length, _)| length != 1)
    }

    fn is_row_major(&self) -> bool {
        let (lengths, strides): (Vec<_>, Vec<_>) = self.axes().unzip();
        strides == packed_strides(&lengths)
    }

    fn gather<const SIZE: usize>(&self, bytes: &[u8]) -> Vec<u8> {
        let mut gathered = vec![0; self.count() * SIZE];
        let axes: Vec<_> = self.axes().collect();
        let (axes, source) = (axes.as_slice(), bytes.as_chunks::<SIZE>().0);
        let target = gathered.as_chunks_mut::<SIZE>().0;
        let mut indices = vec![0; axes.len()];
        let (indices, count) = (indices.as_mut_slice(), target.len());

        target[0] = source[0];
        let (mut from, mut to) = (0, 1);
        while to < count {
            // The indices advance as an odometer does.
            let mut axis = 0;
            while indices[axis] + 1 == axes[axis].0 {
                from -= indices[axis] * axes[axis].1;
                indices[axis] = 0;
                axis += 1;
            }
            indices[axis] += 1;
            from += axes[axis].1;
            target[to] = source[from];
            to += 1;
        }
        gathered
    }
}

/// The strides that leave no gaps between axes of these lengths, innermost first.
pub fn packed_strides<'a>(lengths: impl IntoIterator<Item = &'a usize>) -> Vec<usize> {
    let next = |stride: &mut usize, &length| {
        Some(std::mem::replace(stride, stride.saturating_mul(length)))
    };
    lengths.into_iter().scan(1, next).collect()
}
