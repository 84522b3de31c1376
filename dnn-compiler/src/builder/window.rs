//! Makes a stream of a model that is written over a window of time steps.
//!
//! The steps take the place of the batch. So the graph is one step, and whatever would mix rows is
//! refused, but for the few operations that know time: those in [`steps`](super::steps),
//! [`sliding`](super::sliding) and [`sequence`](super::sequence).
//!
//! Padding, cropping and sliding change which steps a tensor has, which is its [`Span`]. At each
//! step of the span, a node has the tensor's entry for that step. Steps before the stream's first
//! are its [lead-in](super::lead_in), and those after the window's last may not reach an output.

use std::rc::Rc;

use super::fault::{Fault, Outcome, Result, Severity, mixes_rows, too_large};
use super::feedback::reads_state;
use super::integer::Integer;
use super::nodes::{Batch, TensorBuilder};
use super::shape::{Shape, size};
use super::tensor::{Data, Tensor};
use super::value_info::Dependence;
use crate::error::Refusal;
use crate::graph::{Binary, Op, Taps};
use crate::limits;

/// The steps of a tensor. The default is those of the inputs.
#[derive(Clone, Debug, Default)]
pub struct Span {
    /// How many steps after the inputs' first it starts.
    pub(super) start: i64,
    /// How many steps after the inputs' last it ends.
    pub(super) end: i64,
    /// The operator that made `end` positive.
    overhang: Option<Rc<str>>,
    /// Whether its start is counted from the end of a fixed window, as in `x[:, -4:]`. Such a crop
    /// may only match the length of another tensor, or it may mean just these last steps.
    pub(super) is_tail: bool,
}

impl PartialEq for Span {
    fn eq(&self, other: &Self) -> bool {
        (self.start, self.end) == (other.start, other.end)
    }
}

impl Span {
    /// It ends with the inputs.
    pub(super) fn longer_by(steps: i64) -> Result<Self> {
        Self::default().moved(steps.saturating_neg(), 0, &Rc::default())
    }

    /// With each end later by so many steps, which is the work of `subject`.
    fn moved(&self, start: i64, end: i64, subject: &Rc<str>) -> Result<Self> {
        let (start, end) = (self.start.saturating_add(start), self.end.saturating_add(end));
        if start.unsigned_abs().max(end.unsigned_abs()) > limits::STATE as u64 {
            let limit = limits::STATE;
            return Err(too_large(format!("it reaches over more than the limit of {limit} steps")));
        }
        let overhang = (end > 0).then(|| Rc::clone(self.overhang.as_ref().unwrap_or(subject)));
        Ok(Self { start, end, overhang, is_tail: self.is_tail })
    }

    /// The size of an axis that has `share` entries for each step.
    pub(super) fn length(&self, window: Option<usize>, share: i64) -> Integer {
        let more = self.end - self.start;
        match window {
            Some(steps) => ((steps as i64 + more) * share).into(),
            None => Integer::linear(share, more * share),
        }
    }

    /// Why a step past the window's last cannot be given.
    pub(super) fn overhang(&self) -> Option<Rc<Fault>> {
        let reason = reads_future("it pads after the last step, so a result needs later steps");
        Some(Fault::new(self.overhang.as_ref()?, reason, Severity::Usage))
    }
}

impl TensorBuilder {
    pub fn is_window(&self) -> bool {
        matches!(self.batch, Batch::Window(_))
    }

    /// The axis of `x` that is time, if it has one.
    pub fn time_axis(&self, x: &Tensor) -> Option<usize> {
        x.shape.batch.filter(|_| self.is_window())
    }

    pub fn is_time(&self, x: &Tensor, axis: usize) -> bool {
        self.time_axis(x) == Some(axis)
    }

    /// Names the operator whose work follows, since a fault of its may show only much later.
    pub fn begin(&self, subject: &str) {
        self.subject.replace(subject.into());
    }

    /// Refuses a result of that operator that no stream can compute.
    pub fn conclude(&self, x: &Tensor) -> Result<()> {
        match self.dependence(x) {
            _ if self.time_axis(x).is_none() => Ok(()),
            Dependence::Constants | Dependence::Inputs => Ok(()),
            Dependence::WindowEnd => {
                Err(reads_future("it gives the window's last step to its earlier steps"))
            }
            Dependence::Feedback => Err(reads_state()),
        }
    }

    /// In a window, what mixes rows mixes steps.
    pub fn reworded(&self, reason: Refusal) -> Refusal {
        if self.is_window() && reason == mixes_rows() { reads_window() } else { reason }
    }

    /// An output's present step. `refuse` blames the output itself.
    pub fn present(&self, x: &Tensor, refuse: impl Fn(Refusal) -> Rc<Fault>) -> Outcome<Tensor> {
        if self.is_window() && self.dependence(x) == Dependence::Feedback {
            return Err(refuse(reads_state()));
        }
        if self.time_axis(x).is_none() {
            return Ok(x.clone());
        }
        let Span { start, end, .. } = x.shape.span;
        if let Some(fault) = x.shape.span.overhang() {
            return Err(fault);
        }
        if end < start.min(0) {
            let cause = "it leaves out the last steps of the window, so none of it is the present";
            return Err(refuse(Refusal::new(cause, "cut steps from the start, not from the end")));
        }
        let x = self.delayed(x, -end).map_err(refuse)?;
        Ok(x.with_shape(Shape::of(x.shape.dims.clone())))
    }

    /// The number of steps in `x`.
    pub(super) fn steps(&self, x: &Shape) -> Integer {
        x.batch.map_or(1.into(), |axis| self.sizes(x)[axis])
    }

    /// The same node, with each end of its span later by so many steps.
    pub(super) fn respanned(&self, x: &Tensor, start: i64, end: i64) -> Result<Tensor> {
        // Every operation that knows time comes through here.
        if x.shape.batch.is_some_and(|axis| x.shape.dims[axis] != 1) {
            return Err(Refusal::new(
                "it has several entries for each step along an axis that is time",
                "a stream runs at one rate: reshape so that time is an axis of its own",
            ));
        }
        let span = x.shape.span.moved(start, end, &self.subject.borrow())?;
        Ok(x.with_shape(Shape { span, ..x.shape.clone() }))
    }

    /// The same entries, each of which comes so many `steps` later.
    pub(super) fn delayed(&self, x: &Tensor, steps: i64) -> Result<Tensor> {
        if steps == 0 || self.dependence(x) == Dependence::Constants {
            return self.respanned(x, steps, steps);
        }
        let past = self.past(x, Taps { count: 1, dilation: 1, delay: size(steps)? })?;
        self.respanned(&past.with_shape(x.shape.clone()), steps, steps)
    }

    /// Delays tensors of one rank and one length until their entries come at the same steps.
    pub(super) fn synchronize(&self, tensors: Vec<Tensor>) -> Result<Vec<Tensor>> {
        let timed = tensors.iter().filter(|x| x.shape.batch.is_some());
        let varies = |x: &Tensor| self.dependence(x) > Dependence::Constants;
        let are_tails = timed.clone().filter(|x| varies(x)).all(|x| x.shape.span.is_tail);
        let latest = timed.max_by_key(|x| (varies(x), x.shape.span.end)).map(|x| x.shape.clone());
        let Some(mut latest @ Shape { batch: Some(axis), .. }) = latest else { return Ok(tensors) };
        latest.span.is_tail &= are_tails;
        let agree = |x: &Tensor| {
            if x.shape.batch.is_none() && x.shape.dims[axis] == 1 {
                return Ok(x.clone());
            }
            let x = match x.shape.batch {
                _ if self.sizes(&x.shape)[axis] != self.steps(&latest) => return Err(mixes_rows()),
                Some(own) if own != axis || x.shape.dims[axis] != latest.dims[axis] => {
                    return Err(mixes_rows());
                }
                Some(_) if x.shape.span == latest.span => x.clone(),
                Some(_) => self.delayed(x, latest.span.end - x.shape.span.end)?,
                None => self.one_of_equal_steps(x, axis)?,
            };
            Ok(x.with_shape(x.shape.clone().with_batch_of([&latest])))
        };
        tensors.iter().map(agree).collect()
    }

    /// The first entry along `axis`, provided that the others repeat it.
    pub(super) fn one_of_equal_steps(&self, x: &Tensor, axis: usize) -> Result<Tensor> {
        fn repeats<T: PartialEq>(numbers: &[T], size: usize, inner: usize) -> bool {
            numbers.chunks(size * inner).all(|run| run[inner..] == run[..run.len() - inner])
        }
        let (size, inner) = (x.shape.dims[axis], x.shape.around(axis).1);
        let is_repeated = match &x.data {
            _ if size == 1 || x.shape.len() == 0 => true,
            Data::Floats(numbers) => repeats(numbers, size, inner),
            Data::Integers(numbers) => repeats(numbers, size, inner),
            &Data::Computed(mut value) => {
                let (graph, mut views) = (&self.network.borrow().graph, Vec::new());
                while let Op::View(view, source) = &graph[value].op {
                    views.push(view);
                    value = *source;
                }
                graph[value].len == 1 || {
                    self.reserve(&Shape::of([views.iter().map(|view| view.len()).sum()]))?;
                    let positions = views.pop().map(|innermost| innermost.positions());
                    let through =
                        |all| views.iter().rfold(all, |all: Vec<_>, view| view.apply(&all));
                    positions.is_some_and(|all| repeats(&through(all), size, inner))
                }
            }
        };
        if is_repeated { self.slice(x, axis, 0..1) } else { Err(mixes_rows()) }
    }

    /// `repeated` is `x` with some axes of size 1 made longer. If `x` has no time, and just one of
    /// those has become as long as a fixed window, that one is time.
    pub fn along_window(&self, x: &Tensor, repeated: Tensor) -> Result<Tensor> {
        let (Batch::Window(Some(steps)), shape) = (self.batch, &repeated.shape) else {
            return Ok(repeated);
        };
        let is_step = self.dependence(x) == Dependence::Inputs;
        let before = x.shape.with_rank(shape.rank()).dims;
        let grown =
            (0..shape.rank()).filter(|&axis| [before[axis], shape.dims[axis]] == [1, steps]);
        match grown.collect::<Vec<_>>()[..] {
            [axis] if shape.batch.is_none() && is_step => {
                let step = self.slice(&repeated, axis, 0..1)?;
                Ok(step.with_shape(Shape { batch: Some(axis), ..step.shape.clone() }))
            }
            _ => Ok(repeated),
        }
    }

    /// The shape with these `sizes`, provided that each step stays together.
    pub(super) fn reshaped_steps(
        &self,
        x: &Shape,
        time: usize,
        window: Option<usize>,
        sizes: &[Integer],
    ) -> Result<Shape> {
        let outer = Integer::from(x.around(time).0 as i64);
        Shape::of(vec![1; sizes.len()]).checked_volume()?;
        let steps = x.span.length(window, 1);
        let with_share = |axis: usize| {
            let share = sizes[axis].apply(Binary::Div, steps)?;
            let fits = share.fixed()? > 0
                && share.apply(Binary::Mul, steps)? == sizes[axis]
                && Integer::product(&sizes[..axis])? == outer;
            fits.then_some((axis, share))
        };
        let (axis, share) = (0..sizes.len()).find_map(with_share).ok_or_else(mixes_rows)?;
        let mut of_step = sizes.to_vec();
        of_step[axis] = share;
        let shape = self.shape_from(&of_step)?;
        shape.refuse_batch()?;
        Ok(Shape { batch: Some(axis), span: x.span.clone(), ..shape })
    }

    pub(super) fn dependence(&self, x: &Tensor) -> Dependence {
        let Data::Computed(value) = x.data else { return Dependence::Constants };
        self.info.borrow()[value.0].dependence
    }
}

const CAUSAL: &str = "a stream has only the present step and those before it: check that `time` \
                      names the right axis, and export a causal model";

pub(super) fn reads_future(cause: &str) -> Refusal {
    Refusal::new(cause, CAUSAL)
}

pub(super) fn reads_window() -> Refusal {
    Refusal::new("it depends on the whole window, on its length or on a position in it", CAUSAL)
}

pub fn changes_rate() -> Refusal {
    Refusal::new(
        "it does not give one step for each step that it takes",
        "a stream runs at one rate: export the parts before and after this one by themselves",
    )
}
