//! Where a recurrent layer keeps the sums of its gates.

use crate::LINE;

/// The order of a recurrent layer's sums, which are the outputs of its two dense layers.
///
/// The cells are cut into runs of [`LINE`], and each run has its gates one after another. A last,
/// shorter run is padded to a power of two. So no gate's vector spans two vectors of sums, which a
/// processor could not read back until both had reached its cache.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct GateLayout {
    /// The sums for each cell.
    pub gates: usize,
    /// The layer's width.
    pub cells: usize,
}

impl GateLayout {
    /// The sums with their padding.
    #[must_use]
    pub const fn sums(self) -> usize {
        let rest = self.cells % LINE;
        let last = if rest == 0 || self.gates == 1 { rest } else { rest.next_power_of_two() };
        self.gates * (self.cells - rest + last)
    }

    /// The length of the run that has `cell`, with its padding.
    #[inline(always)]
    #[must_use]
    pub const fn run(self, cell: usize) -> usize {
        let rest = self.cells % LINE;
        if cell < self.cells - rest { LINE } else { rest.next_power_of_two() }
    }

    /// Where the sum of one gate of one cell is.
    #[inline(always)]
    #[must_use]
    pub const fn position(self, gate: usize, cell: usize) -> usize {
        (cell - cell % LINE) * self.gates + gate * self.run(cell) + cell % LINE
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_sum_has_a_place_of_its_own() {
        for (gates, cells) in (1..=4).flat_map(|gates| (1..50).map(move |cells| (gates, cells))) {
            let (layout, mut taken) = (GateLayout { gates, cells }, [false; 256]);
            for (gate, cell) in (0..gates).flat_map(|gate| (0..cells).map(move |at| (gate, at))) {
                let place = &mut taken[..layout.sums()][layout.position(gate, cell)];
                assert!(!core::mem::replace(place, true), "{layout:?}");
            }
        }
    }
}
