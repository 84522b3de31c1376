//! Changes the resolution of an axis.

use super::fault::{Result, invalid, needs_floats};
use super::nodes::TensorBuilder;
use super::shape::Shape;
use super::tensor::Tensor;
use super::window::changes_rate;

impl TensorBuilder {
    /// `count` entries along `axis`. Each is taken from the place in `x` that `source` gives for
    /// its index, held within the axis. Between two entries it is interpolated linearly, so the
    /// nearest neighbour is a `source` that rounds.
    pub fn resize(
        &self,
        x: &Tensor,
        axis: usize,
        count: usize,
        source: impl Fn(usize) -> f32,
    ) -> Result<Tensor> {
        if self.is_time(x, axis) {
            return Err(changes_rate());
        }
        let last = x.shape.dims[axis].checked_sub(1).filter(|_| count > 0);
        let last = last.ok_or_else(|| invalid("it resizes from or to an empty axis"))?;
        let line = Shape::line(x.shape.rank(), axis, count);
        self.reserve(&line)?;
        let place = |index| source(index).max(0.0).min(last as f32);
        let places: Vec<f32> = (0..count).map(place).collect();
        let entries = |round: fn(f32) -> f32| {
            self.take(x, axis, places.iter().map(|&place| last.min(round(place) as usize)))
        };
        if places.iter().all(|place| place.fract() == 0.0) {
            return entries(f32::floor);
        }
        if x.kind.is_whole() {
            return Err(needs_floats());
        }
        let share = |round, weight: fn(f32) -> f32| {
            let weights: Vec<f32> = places.iter().map(|place| weight(place.fract())).collect();
            self.mul(&entries(round)?, &Tensor::floats(&weights).with_shape(line.clone()))
        };
        self.add(&share(f32::floor, |past| 1.0 - past)?, &share(f32::ceil, |past| past)?)
    }
}
