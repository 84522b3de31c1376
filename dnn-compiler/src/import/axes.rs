//! The sizes that a model declares for its inputs, and which axis is the batch or time.

use std::collections::HashSet;

use super::state_hint::Slots;
use crate::builder::Batch;
use crate::builder::fault::{Result, too_large};
use crate::builder::shape::Shape;
use crate::builder::tensor::Type;
use crate::error::Refusal;
use crate::limits;
use crate::table::Encoding;
use crate::text::{listed, literal, quoted};

/// An input or an output as the file declares it.
pub struct Declared<'m> {
    pub name: &'m str,
    pub kind: Result<Type>,
    /// Absent if the file gives no shape. A symbolic size is `None`.
    pub sizes: Option<Vec<Option<usize>>>,
    /// The names of the sizes, most of which are empty.
    pub symbols: Vec<&'m [u8]>,
    /// The recurrent states that it starts or ends, if the front end can tell.
    pub states: Slots,
    /// Present if the file has integers here. The front end converts them, so `kind` is floats.
    pub encoding: Option<Encoding>,
    /// What `shapes` says.
    given: Option<Vec<usize>>,
}

/// How the axes of a model's inputs are read.
pub enum Axes {
    /// The first is the batch.
    Batched(Batch),
    /// An example is the whole tensors.
    Whole,
    Window(Window),
}

/// The time axis of the inputs.
pub struct Window {
    axis: usize,
    /// Absent if it is symbolic.
    steps: Option<usize>,
    /// The inputs that have it.
    timed: HashSet<String>,
    /// Whether no axis is a batch.
    is_whole: bool,
}

impl<'m> Declared<'m> {
    pub fn new(name: &'m str, kind: Result<Type>, sizes: Option<Vec<Option<usize>>>) -> Self {
        Self {
            name,
            kind,
            sizes,
            symbols: Vec::new(),
            states: Slots::new(),
            encoding: None,
            given: None,
        }
    }

    /// Takes the sizes from `shapes`.
    pub fn fix(&mut self, given: &[usize]) -> Result<()> {
        let sizes = self.sizes.get_or_insert_with(|| vec![None; given.len()]);
        let fits = |(own, given): (&Option<usize>, &usize)| own.is_none_or(|own| own == *given);
        if sizes.len() != given.len() || !sizes.iter().zip(given).all(fits) {
            let (name, own) = (quoted(self.name), show(sizes.iter().copied()));
            let cause =
                format!("the input {name} has the shape {own}, which {given:?} does not fit");
            return Err(Refusal::new(cause, "give every axis, and change no size that is fixed"));
        }
        self.given = Some(given.to_vec());
        Ok(())
    }

    pub fn has_axis(&self, axis: usize) -> bool {
        self.sizes.as_ref().is_some_and(|sizes| axis < sizes.len())
    }

    /// Its batch, which is its first axis. The only axis of a vector is a batch only if its size
    /// is symbolic.
    fn rows(&self) -> Option<Batch> {
        match self.sizes.as_deref()? {
            [None, ..] => Some(Batch::Any),
            [Some(rows), _, ..] => Some(Batch::Fixed(*rows)),
            _ => None,
        }
    }
}

impl Axes {
    pub fn batched(inputs: &[Declared]) -> Self {
        let declared = || inputs.iter().filter_map(Declared::rows);
        let several = declared().find(|&rows| rows != Batch::Any && rows != Batch::Fixed(1));
        let any = || declared().find(|&rows| rows == Batch::Any);
        Self::Batched(several.or_else(any).unwrap_or(Batch::Fixed(1)))
    }

    /// Time is `axis` of those `inputs` that have the window's size there. The others, such as
    /// an amplifier's knobs, are the same throughout a window.
    pub fn window(inputs: &[&Declared], axis: usize, is_whole: bool) -> Result<Self> {
        let size = |input: &Declared| input.sizes.as_ref()?.get(axis).copied();
        // A symbol that is another axis elsewhere is the batch of an input without time.
        let other_axes = inputs.iter().flat_map(|input| input.symbols.iter().zip(0..));
        let elsewhere: HashSet<_> =
            other_axes.filter(|&(_, at)| at != axis).map(|(symbol, _)| symbol).collect();
        let is_own = |input: &Declared| {
            input
                .symbols
                .get(axis)
                .is_none_or(|symbol| symbol.is_empty() || !elsewhere.contains(symbol))
        };
        let long = inputs.iter().filter(|input| size(input).is_some_and(|size| size != Some(1)));
        let likelihood = |input: &&&Declared| {
            (is_own(input), size(input) == Some(None), input.sizes.as_ref().map(Vec::len))
        };
        let Some(main) = long.rev().max_by_key(likelihood) else {
            let shape = |input: &&Declared| {
                Some(format!(
                    "{} is {}",
                    quoted(input.name),
                    show(input.sizes.as_ref()?.iter().copied())
                ))
            };
            return Err(Refusal::new(
                format!(
                    "no input has several steps along axis {axis}: {}",
                    listed(inputs.iter().filter_map(shape))
                ),
                "name the axis that is time, counted from 0, of a model that is exported over at \
                 least two steps; a model of one step needs `state` instead",
            ));
        };
        let is_timed =
            |input: &&&Declared| size(input) == size(main) && is_own(input) == is_own(main);
        let timed = inputs.iter().filter(is_timed).map(|input| input.name.to_owned()).collect();
        Ok(Self::Window(Window { axis, steps: size(main).flatten(), timed, is_whole }))
    }

    pub fn batch(&self) -> Batch {
        match *self {
            Self::Batched(batch) => batch,
            Self::Whole => Batch::Fixed(1),
            Self::Window(Window { steps, .. }) => Batch::Window(steps),
        }
    }

    /// The shape of one example of an input.
    pub fn shape(&self, input: &Declared) -> Result<Shape> {
        let Some(mut sizes) = input.sizes.clone() else {
            let help = format!("give it with `shapes = [({}, [_, _])]`", literal(input.name));
            return Err(Refusal::new("it has no shape", help));
        };
        let (batch, is_whole) = match self {
            Self::Batched(batch) => (batch_axis(input, *batch)?, false),
            Self::Window(window) if window.timed.contains(input.name) => {
                window.of_one_stream(input, &mut sizes)?;
                (Some(window.axis), window.is_whole)
            }
            Self::Whole | Self::Window(_) => (None, true),
        };
        if let Some(given) = &input.given {
            sizes = given.iter().copied().map(Some).collect();
        }
        batch.into_iter().for_each(|axis| sizes[axis] = Some(1));
        if is_whole && let [only] = open_axes(&sizes)[..] {
            sizes[only] = Some(1);
        }
        let dims = sizes.iter().copied().collect::<Option<Vec<_>>>();
        let shape =
            Shape { batch, ..Shape::of(dims.ok_or_else(|| self.open_sizes(input, &sizes))?) };
        shape.checked_volume()?;
        Ok(shape)
    }

    fn open_sizes(&self, input: &Declared, sizes: &[Option<usize>]) -> Refusal {
        // `shapes` must repeat a batch or a window that the file fixes.
        let declared = input.sizes.iter().flatten();
        let shown: Vec<_> = declared.zip(sizes).map(|(own, &size)| own.or(size)).collect();
        let line = shapes_line(input, &shown);
        let help = format!("give one example's sizes with `{line}`");
        let open = open_axes(sizes);
        let [axis] = open[..] else {
            return Refusal::new(format!("its axes {open:?} have no fixed sizes"), help);
        };
        let help = match self {
            Self::Batched(_) => {
                format!("{help}; or if that axis is time, make a stream with `time = {axis}`")
            }
            Self::Window(_) => {
                format!("{help}; or if it is that axis that is time, write `time = {axis}`")
            }
            Self::Whole => help,
        };
        Refusal::new(format!("its axis {axis} has no fixed size"), help)
    }
}

impl Window {
    /// Leaves one example in the batch, which is the first axis that is not time. The last axis
    /// is a batch only if it is symbolic.
    fn of_one_stream(&self, input: &Declared, sizes: &mut [Option<usize>]) -> Result<()> {
        if let Some(steps) = self.steps.filter(|&steps| steps > limits::PARAMS) {
            return Err(too_large(format!("it has a window of {steps} steps")));
        }
        let batch = usize::from(self.axis == 0);
        match sizes.get(batch) {
            _ if self.is_whole => {}
            Some(None) => sizes[batch] = Some(1),
            Some(Some(rows @ 2..)) if batch + 1 < sizes.len() => {
                let mut shown = sizes.to_vec();
                shown[self.axis].get_or_insert(1);
                let line = shapes_line(input, &shown);
                return Err(Refusal::new(
                    format!("it has a fixed batch of {rows}, and a stream is one example"),
                    format!(
                        "export the model with a batch of one, or a symbolic one; or if axis {batch} \
                         is not a batch, say so with `{line}`"
                    ),
                ));
            }
            Some(Some(_)) | None => {}
        }
        Ok(())
    }
}

fn open_axes(sizes: &[Option<usize>]) -> Vec<usize> {
    (0..sizes.len()).filter(|&axis| sizes[axis].is_none()).collect()
}

fn shapes_line(input: &Declared, sizes: &[Option<usize>]) -> String {
    format!("shapes = [({}, {})]", literal(input.name), show(sizes.iter().copied()))
}

fn batch_axis(input: &Declared, batch: Batch) -> Result<Option<usize>> {
    match (input.rows(), batch) {
        (None, _) | (Some(Batch::Fixed(1)), Batch::Any | Batch::Fixed(1)) => Ok(None),
        (Some(Batch::Fixed(own)), Batch::Fixed(rows)) if own != rows => Err(Refusal::new(
            format!("it has a batch of {own}, but another input has a batch of {rows}"),
            "export the model with the batch first in every input",
        )),
        (Some(Batch::Fixed(rows)), _) if rows > limits::PARAMS => {
            Err(too_large(format!("it has a batch of {rows}")))
        }
        (Some(_), _) => Ok(Some(0)),
    }
}

/// With a blank for each size that is not known.
pub fn show(sizes: impl Iterator<Item = Option<usize>>) -> String {
    format!("[{}]", listed(sizes.map(|size| size.map_or("_".to_owned(), |size| size.to_string()))))
}
