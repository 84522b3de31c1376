//! Decodes the tensors that a reader finds, and holds every format to the same limits.

use super::refusals::{damaged, named_twice, too_large};
use super::stored::{StoredData, StoredTensor, TensorFile, Writer, indices};
use super::view::ByteView;
use crate::error::Refusal;
use crate::limits::{NUMBERS, RANK, REPEATED_NUMBERS, TENSORS};
use crate::numbers::Overflow;
use crate::text::{printable, quoted};

pub struct Collector {
    tensors: Vec<StoredTensor>,
    numbers: usize,
    most_numbers: usize,
}

impl Collector {
    /// A tensor with a stride of zero can be any size in a tiny file. So all tensors together may
    /// have only as many numbers as `stored_bytes` and a few million more.
    pub fn new(stored_bytes: usize) -> Self {
        let most_numbers = NUMBERS.min(stored_bytes.saturating_add(REPEATED_NUMBERS));
        Self { tensors: Vec::new(), numbers: 0, most_numbers }
    }

    pub fn add(&mut self, name: String, view: ByteView, bytes: &[u8]) -> Result<(), Refusal> {
        let shown = quoted(&name);
        if view.extent() > bytes.len() {
            return Err(damaged(format!(
                "{shown} claims the shape {}, which its {} bytes cannot hold",
                printable(&format!("{:?}", view.shape)),
                bytes.len()
            )));
        }
        self.admit(&shown, &view.shape)?;
        let numbers = view.element.floats(&view.pack(bytes));
        let numbers = numbers.map_err(|overflow| beyond_range(&shown, &view.shape, overflow))?;
        let data = if view.element.is_float() { StoredData::Float } else { StoredData::Integer };
        self.tensors.push(StoredTensor { name, shape: view.shape, data: data(numbers.into()) });
        Ok(())
    }

    /// Notes a tensor that is not decoded, so that it cannot be left over in silence.
    pub fn add_other(
        &mut self,
        name: String,
        shape: Vec<usize>,
        kind: &'static str,
    ) -> Result<(), Refusal> {
        self.add_decoded(name, shape, StoredData::Other(kind))
    }

    pub fn add_decoded(
        &mut self,
        name: String,
        shape: Vec<usize>,
        data: StoredData,
    ) -> Result<(), Refusal> {
        self.admit(&quoted(&name), &shape)?;
        self.tensors.push(StoredTensor { name, shape, data });
        Ok(())
    }

    fn admit(&mut self, name: &str, shape: &[usize]) -> Result<(), Refusal> {
        if self.tensors.len() == TENSORS {
            return Err(too_large(format!("holds more than the limit of {TENSORS} tensors")));
        }
        if shape.len() > RANK {
            return Err(damaged(format!("{name} has more than {RANK} axes")));
        }
        // An empty tensor counts too, so that no product of its lengths can overflow later.
        let size = shape.iter().fold(1, |size, &length| length.max(1).saturating_mul(size));
        self.numbers = self.numbers.saturating_add(size);
        if self.numbers > self.most_numbers {
            let limit = self.most_numbers;
            return Err(too_large(format!(
                "expands to more than its limit of {limit} numbers, at {name}"
            )));
        }
        Ok(())
    }

    pub fn finish(mut self, writer: Writer) -> Result<TensorFile, Refusal> {
        self.tensors.sort_by(|a, b| a.name.cmp(&b.name));
        if let Some(pair) = self.tensors.windows(2).find(|pair| pair[0].name == pair[1].name) {
            return Err(named_twice(&pair[0].name));
        }
        if self.tensors.is_empty() {
            return Err(Refusal::new(
                "holds no tensors",
                "save the network's weights in it, each as a tensor or array with a name",
            ));
        }
        Ok(TensorFile { tensors: self.tensors, writer, policy: None })
    }
}

fn beyond_range(name: &str, shape: &[usize], Overflow { index, value }: Overflow) -> Refusal {
    let indices = indices(shape, index);
    Refusal::new(
        format!("holds {value:e} at {indices:?} in {name}, which is beyond the range of f32"),
        "networks run in f32: if this one uses the tensor, train it in float32; only if it does \
         not, leave the tensor out of the file",
    )
}
