//! The sizes that a model declares for its inputs, and which axis is the batch or time.

use super::proto;
use super::store::decode_type;
use crate::builder::Batch;
use crate::builder::fault::{Result, too_large, unsupported};
use crate::builder::shape::Shape;
use crate::builder::tensor::Type;
use crate::error::Refusal;
use crate::limits;
use crate::text::{listed, literal, quoted};

/// An input or an output as the file declares it.
pub struct Declared<'m> {
    pub name: &'m str,
    pub kind: Result<Type>,
    /// Absent if the file gives no shape. A symbolic size is `None`.
    pub sizes: Option<Vec<Option<usize>>>,
    /// What `shapes` says.
    given: Option<Vec<usize>>,
}

/// How the axes of a model's inputs are read.
pub enum Axes {
    /// The first is the batch.
    Batched(Batch),
    /// An example is the whole tensors.
    Whole,
}

impl<'m> Declared<'m> {
    pub fn of(value: &'m proto::ValueInfo) -> Self {
        let tensor = value.kind.as_ref().and_then(|kind| kind.tensor.as_ref());
        let kind = tensor.ok_or_else(|| unsupported("it is not a tensor"));
        let dims = tensor.and_then(|tensor| tensor.shape.as_ref()).map(|shape| &shape.dims);
        let fixed = |dim: &proto::Dimension| usize::try_from(dim.size).ok().filter(|&n| n > 0);
        Self {
            name: &value.name,
            kind: kind.and_then(|tensor| decode_type(tensor.data_type.into())?.0.computable()),
            sizes: dims.map(|dims| dims.iter().map(fixed).collect()),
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

    pub fn batch(&self) -> Batch {
        match *self {
            Self::Batched(batch) => batch,
            Self::Whole => Batch::Fixed(1),
        }
    }

    /// The shape of one example of an input.
    pub fn shape(&self, input: &Declared) -> Result<Shape> {
        let Some(mut sizes) = input.sizes.clone() else {
            let help = format!("give it with `shapes = [({}, [_, _])]`", literal(input.name));
            return Err(Refusal::new("it has no shape", help));
        };
        let batch = match *self {
            Self::Batched(batch) => batch_axis(input, batch)?,
            Self::Whole => None,
        };
        let open: Vec<usize> = (0..sizes.len()).filter(|&axis| sizes[axis].is_none()).collect();
        match (&input.given, self, &open[..]) {
            (Some(given), ..) => sizes = given.iter().copied().map(Some).collect(),
            (None, Self::Whole, &[only]) => sizes[only] = Some(1),
            (None, ..) => batch.into_iter().for_each(|axis| sizes[axis] = Some(1)),
        }
        let dims = sizes.iter().copied().collect::<Option<_>>();
        let shape = Shape { dims: dims.ok_or_else(|| self.open_sizes(input, &sizes))?, batch };
        shape.checked_volume()?;
        Ok(shape)
    }

    fn open_sizes(&self, input: &Declared, sizes: &[Option<usize>]) -> Refusal {
        let line = format!("shapes = [({}, {})]", literal(input.name), show(sizes.iter().copied()));
        let help = format!("give one example's sizes with `{line}`");
        let open: Vec<usize> = (0..sizes.len()).filter(|&axis| sizes[axis].is_none()).collect();
        match (self, &open[..]) {
            (Self::Batched(_), [axis]) => Refusal::new(
                format!("its axis {axis} has no fixed size"),
                format!("{help}; or if that axis is time, make a stream with `time = {axis}`"),
            ),
            (_, [axis]) => Refusal::new(format!("its axis {axis} has no fixed size"), help),
            _ => Refusal::new(format!("its axes {open:?} have no fixed sizes"), help),
        }
    }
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
