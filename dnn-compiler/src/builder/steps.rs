//! Pads, crops and picks the steps of a [window](super::window).

use super::fault::{Fault, Result, Severity, invalid, mixes_rows};
use super::integer::Integer;
use super::nodes::TensorBuilder;
use super::shape::{Shape, size};
use super::tensor::{Tensor, Type};
use super::value_info::Dependence;
use super::window::{changes_rate, reads_window};
use crate::error::Refusal;
use crate::graph::Taps;

/// A place between two steps, by the number of steps on one side of it.
#[derive(Clone, Copy)]
enum Place {
    FromStart(i64),
    FromEnd(i64),
}

impl TensorBuilder {
    /// `x` with so many more steps at each end, which have the constant `value`. A negative count
    /// takes steps away.
    pub fn pad_steps(
        &self,
        x: &Tensor,
        [before, after]: [i64; 2],
        value: &Tensor,
    ) -> Result<Tensor> {
        // Padding that comes after the window's last step reaches no output, and needs no value.
        let x = self.delayed(x, if after > 0 { -x.shape.span.end.min(0) } else { 0 })?;
        let padded = if before > 0 { self.led_by(&x, value)? } else { x };
        self.settled(self.respanned(&padded, before.saturating_neg(), after)?)
    }

    /// `x`, which is `value` at every step before its span.
    fn led_by(&self, x: &Tensor, value: &Tensor) -> Result<Tensor> {
        if self.dependence(value) > Dependence::Constants {
            return Err(pads_with_data());
        }
        let value = self.expand(value, Shape::of(x.shape.dims.clone()))?;
        let numbers = self.known_lead_in(&value)?.ok_or_else(pads_with_data)?;
        if x.shape.span.start < 0 && self.known_lead_in(x)?.as_ref() == Some(&numbers) {
            return Ok(x.clone());
        }
        let x = self.without_lead_in(x)?;
        let masked = match x.shape.span.start {
            0 => x,
            start => self.select(&self.has_begun(start)?, &x, &value)?,
        };
        self.with_lead_in(&masked, numbers)
    }

    /// The same entries, of which none comes before the stream's first step.
    pub(super) fn without_lead_in(&self, x: &Tensor) -> Result<Tensor> {
        if x.shape.span.is_tail {
            return Err(Refusal::new(
                "it starts a fixed number of steps before the present, so anew at each step",
                "if the crop before it only drops the first steps, count those: `x[:, 4:]`",
            ));
        }
        let early = -x.shape.span.start.min(0);
        if early > 0 && x.shape.span.end + early > 0 {
            return Err(Refusal::new(
                "it starts from a tensor that padding has made longer than the window",
                "pad each convolution by itself, by just as much as it takes away",
            ));
        }
        self.delayed(x, early)
    }

    /// A scalar that is true once so many `steps` have passed.
    pub(super) fn has_begun(&self, steps: i64) -> Result<Tensor> {
        let taps = Taps { count: 1, dilation: 1, delay: size(steps)? };
        let past = self.history(&Tensor::float(1.0), taps, None)?;
        Ok(past.with_shape(Shape::of([])).with_kind(Type::Bool))
    }

    /// Joins the part at `steps`, which has time along `axis`, and constants around it.
    pub(super) fn concat_steps(
        &self,
        parts: &[Tensor],
        steps: usize,
        axis: usize,
    ) -> Result<Tensor> {
        let mut x = parts[steps].clone();
        for at in (0..steps).rev().chain(steps + 1..parts.len()) {
            let (part, count) = (&parts[at], parts[at].shape.dims[axis] as i64);
            if part.shape.batch.is_some() {
                return Err(changes_rate());
            }
            if part.shape.with_size(axis, 1).dims != x.shape.dims {
                return Err(invalid("it joins tensors whose shapes differ"));
            } else if self.dependence(part) > Dependence::Constants {
                return Err(pads_with_data());
            } else if count > 0 {
                let pads = if at < steps { [count, 0] } else { [0, count] };
                x = self.pad_steps(&x, pads, &self.one_of_equal_steps(part, axis)?)?;
            }
        }
        Ok(x)
    }

    /// The steps from `start` up to `end`, which count from the end if they are negative.
    pub fn slice_steps(&self, x: &Tensor, start: Integer, end: Integer) -> Result<Tensor> {
        use Place::{FromEnd, FromStart};
        let steps = self.steps(&x.shape);
        let places = (place(start, steps)?, place(end, steps)?);
        let crop = |front: i64, back: i64| self.pad_steps(x, [-front, -back], &x.like(0));
        let Some(steps) = steps.fixed() else {
            return match places {
                (FromStart(front), FromEnd(back)) => crop(front, back),
                (FromEnd(first), FromEnd(back)) => self.last_steps(x, first - back, back),
                (FromStart(front), FromStart(end)) => self.early_steps(x, end - front),
                (FromEnd(_), FromStart(_)) => Err(mixes_rows()),
            };
        };
        let [front, end] = [places.0, places.1].map(|place| match place {
            FromStart(count) => count.min(steps),
            FromEnd(count) => (steps - count).max(0),
        });
        match (end - front, places.1) {
            (..=0, _) => self.early_steps(x, 0),
            (1, FromStart(_)) if end < steps => self.early_steps(x, 1),
            _ => {
                let mut kept = crop(front, steps - end)?;
                let span = &mut kept.shape.span;
                span.is_tail |=
                    matches!(places.0, FromEnd(_)) && front > 0 && span.start > span.end;
                Ok(kept)
            }
        }
    }

    /// If `x` is just the last steps of a fixed window, those as an axis like any other.
    pub fn tail(&self, x: &Tensor) -> Option<Tensor> {
        let steps = self.steps(&x.shape).fixed().filter(|_| x.shape.span.is_tail)?;
        self.last_steps(x, steps, 0).ok()
    }

    /// The last steps of `x` as an axis like any other, and the constant `indices` into those.
    pub fn pick_steps(&self, x: &Tensor, indices: &Tensor) -> Result<(Tensor, Tensor)> {
        if !indices.is_constant() {
            return Err(mixes_rows());
        }
        let steps = self.steps(&x.shape);
        let from_end = |&index: &Integer| match (place(index, steps).ok()?, steps.fixed()) {
            (Place::FromEnd(count), steps) => {
                (1..=steps.unwrap_or(count)).contains(&count).then_some(count)
            }
            (Place::FromStart(count), steps) => (steps == Some(count + 1)).then_some(1),
        };
        let (x, indices_from_end) =
            match indices.sizes()?.iter().map(from_end).collect::<Option<Vec<_>>>() {
                Some(counts) => {
                    (self.last_steps(x, counts.iter().copied().max().unwrap_or(1), 0)?, counts)
                }
                None => (self.early_steps(x, 1)?, vec![1; indices.shape.len()]),
            };
        let negative = Tensor::integers(indices_from_end.into_iter().map(|count| -count));
        Ok((x, negative.with_shape(indices.shape.clone())))
    }

    /// A fixed window that has shrunk to one step is just that step.
    pub(super) fn settled(&self, x: Tensor) -> Result<Tensor> {
        match self.time_axis(&x).and_then(|_| self.steps(&x.shape).fixed()) {
            Some(..=0) => Err(invalid("it leaves no step of the window")),
            Some(1) => self.last_steps(&x, 1, 0),
            _ => Ok(x),
        }
    }

    /// The `count` steps before the `skipped` last ones, as an axis like any other.
    pub(super) fn last_steps(&self, x: &Tensor, count: i64, skipped: i64) -> Result<Tensor> {
        let (axis, shape) = timeless(x, count)?;
        if count <= 0 {
            return Ok(Tensor::empty(x.kind, shape));
        }
        let x = self.respanned(x, 0, -skipped)?;
        if let Some(fault) = x.shape.span.overhang() {
            return self.refused(x.kind, shape, fault);
        }
        let taps = Taps { count: size(count)?, dilation: 1, delay: size(-x.shape.span.end)? };
        let (outer, inner) = shape.around(axis);
        let past = self.past(&x, taps)?.with_shape(Shape::of([taps.count, outer, inner]));
        let steps = self.transpose(&past, &[1, 0, 2])?.with_shape(shape);
        Ok(self.copy(&steps, self.dependence(&x).max(Dependence::WindowEnd))?.0)
    }

    /// Steps that are counted from the start. Only their shape may be used, as `zeros_like` does.
    fn early_steps(&self, x: &Tensor, count: i64) -> Result<Tensor> {
        let (_, shape) = timeless(x, count)?;
        if count <= 0 {
            return Ok(Tensor::empty(x.kind, shape));
        }
        let mut reason = reads_window();
        reason.help += "; or if it loops over the steps, export one step, and use `state`";
        self.refused(x.kind, shape, Fault::new(&self.subject.borrow(), reason, Severity::Usage))
    }
}

/// Where an index points among so many `steps`. A window of open length is taken to be long.
fn place(index: Integer, steps: Integer) -> Result<Place> {
    // Exporters write the largest integer of some type for an open end.
    const OPEN: i64 = i32::MAX as i64;
    let bounded = |count: i64| count.clamp(0, OPEN);
    Ok(match index.line() {
        (0, OPEN..) => Place::FromEnd(0),
        (0, index) if index <= -OPEN => Place::FromStart(0),
        (0, index @ 0..) => Place::FromStart(index),
        (0, index) => Place::FromEnd(-index),
        (1, offset) => Place::FromEnd(bounded(steps.offset.saturating_sub(offset))),
        (-1, offset) => Place::FromStart(bounded(steps.offset.saturating_add(offset))),
        _ => return Err(mixes_rows()),
    })
}

/// The axis that is time in `x`, and the shape in which it is any axis of this size.
fn timeless(x: &Tensor, count: i64) -> Result<(usize, Shape)> {
    let axis = x.shape.batch.ok_or_else(mixes_rows)?;
    let shape = Shape::of(x.shape.with_size(axis, size(count.max(0))?).dims);
    shape.checked_volume()?;
    Ok((axis, shape))
}

pub fn pads_with_data() -> Refusal {
    Refusal::new(
        "it pads along time with something other than a constant",
        "pad with zeros; or if an input holds earlier steps, use `state` without `time`",
    )
}
