//! The derivatives of convolutions and of pooling.

use super::tape::{Along, Tape, unbiased};
use crate::graph::{Axis, Binary, Filter, Op, Reduction, Slide, Stencil, Value, View};

impl Tape<'_> {
    pub fn stencil_tangent(
        &mut self,
        stencil: Stencil,
        [x, y]: [Value; 2],
        change: Value,
    ) -> Value {
        if stencil.filter != Filter::Pool(Reduction::Max) {
            return self.linear_stencil(stencil, change);
        }
        let is_taken = self.first_largest(&stencil, [x, y]);
        let patches = self.patches(&stencil, change, 0.0);
        let terms = self.select(is_taken, patches, 0.0);
        self.reduce(Reduction::Sum, taps(&stencil), terms)
    }

    pub fn stencil_gradient(
        &mut self,
        stencil: Stencil,
        [x, y]: [Value; 2],
        gradient: Value,
    ) -> Value {
        let by_patches = match stencil.filter {
            Filter::Full(layer) => {
                self.push(Op::Transposed(unbiased(layer), gradient), patch_view(&stencil).len())
            }
            Filter::Pool(Reduction::Max) => {
                let is_taken = self.first_largest(&stencil, [x, y]);
                let repeated = self.broadcast(taps(&stencil), gradient);
                self.select(is_taken, repeated, 0.0)
            }
            Filter::Depthwise(_) | Filter::Pool(_) => return self.mirrored(stencil, gradient),
        };
        let [lines, positions] = padded_sizes(&stencil);
        let len = stencil.images * lines * positions * stencil.channels;
        let padded = self.scatter(&patch_view(&stencil), by_patches, len);
        let pads = stencil.slides.map(|slide| slide.pads[0]);
        self.view(grid(&stencil, [lines, positions], pads, stencil.sizes, [1, 1]), padded)
    }

    fn linear_stencil(&mut self, stencil: Stencil, x: Value) -> Value {
        let op = Op::Stencil(stencil, x);
        let op = op.layer().map_or(op.clone(), |layer| op.with_layer(unbiased(layer)));
        self.push(op, stencil.result_len())
    }

    /// The transpose of a filter that keeps its channels apart has the same taps in reverse. So it
    /// is the same filter, on a mirrored image with zeros between its places.
    fn mirrored(&mut self, stencil: Stencil, gradient: Value) -> Value {
        let (Stencil { images, channels, slides, .. }, padded) = (stencil, padded_sizes(&stencil));
        let sizes = [0, 1].map(|axis| padded[axis] - slides[axis].reach());
        let backwards = slides.map(|slide| -slide.stride.cast_signed());
        let places = grid(&stencil, sizes, sizes.map(|size| size - 1), stencil.places(), backwards);
        let spread = self.scatter(&places, gradient, images * sizes[0] * sizes[1] * channels);

        let whole = slides.map(|slide| Slide { stride: 1, pads: [slide.reach(); 2], ..slide });
        let result = self.linear_stencil(Stencil { sizes, slides: whole, ..stencil }, spread);
        let first = [0, 1].map(|axis| padded[axis] - 1 - slides[axis].pads[0]);
        self.view(grid(&stencil, padded, first, stencil.sizes, [-1, -1]), result)
    }

    /// For each tap of each place of a max pooling, whether it is the first that gave the result.
    fn first_largest(&mut self, stencil: &Stencil, [x, y]: [Value; 2]) -> Value {
        let (taps, patches) = (taps(stencil), self.patches(stencil, x, f32::NEG_INFINITY));
        let largest = self.broadcast(taps, y);
        let is_largest = self.binary(Binary::Equal, patches, largest);
        let countdown =
            (1..=taps.length).rev().flat_map(|rank| vec![rank as f32; taps.inner]).collect();
        let (ranks, patch) = (self.constant(countdown), taps.length * taps.inner);
        let ranks = self.view(View::tiled(patch, self.len(patches)), ranks);
        let ranks = self.mul(is_largest, ranks);
        let first = self.across(Reduction::Max, taps, ranks);
        self.binary(Binary::Equal, ranks, first)
    }

    /// The taps of each place, one after another.
    fn patches(&mut self, stencil: &Stencil, mut x: Value, padding: f32) -> Value {
        let Stencil { images, sizes: [lines, _], channels, slides: [across, along], .. } = *stencil;
        let line = padded_sizes(stencil)[1] * channels;
        for (rows, entry, pads) in
            [(images * lines, channels, along.pads), (images, line, across.pads)]
        {
            let [before, after] =
                pads.map(|count| (count > 0).then(|| self.number(padding, rows * count * entry)));
            let parts: Vec<Value> = [before, Some(x), after].into_iter().flatten().collect();
            let len = parts.iter().map(|&part| self.len(part)).sum();
            x = self.push(Op::Concat { rows, parts }, len);
        }
        self.view(patch_view(stencil), x)
    }
}

fn padded_sizes(stencil: &Stencil) -> [usize; 2] {
    [0, 1].map(|axis| stencil.slides[axis].padded(stencil.sizes[axis]))
}

/// The axis of a pooling's patches that it reduces.
fn taps(stencil: &Stencil) -> Along {
    Along { length: stencil.terms(), inner: stencil.channels }
}

/// The patches in the padded images.
fn patch_view(stencil: &Stencil) -> View {
    let Stencil { images, channels, slides: [across, along], .. } = *stencil;
    let places = stencil.places();
    let [lines, positions] = padded_sizes(stencil);
    let line = positions * channels;
    View::strided(
        0,
        &[images, places[0], places[1], across.taps, along.taps, channels],
        &[
            lines * line,
            across.stride * line,
            along.stride * channels,
            across.dilation * line,
            along.dilation * channels,
            1,
        ],
    )
}

/// In images of these `sizes`, so many lines and positions from the `first` on, `steps` apart.
fn grid(
    stencil: &Stencil,
    sizes: [usize; 2],
    first: [usize; 2],
    counts: [usize; 2],
    steps: [isize; 2],
) -> View {
    let entries = [sizes[1] * stencil.channels, stencil.channels];
    let [across, along] = [0, 1].map(|axis| Axis::Strided {
        count: counts[axis],
        stride: steps[axis] * entries[axis].cast_signed(),
    });
    let images = Axis::strided(stencil.images, sizes[0] * entries[0]);
    View::new(
        first[0] * entries[0] + first[1] * entries[1],
        [images, across, along, Axis::strided(stencil.channels, 1)],
    )
}
