//! Draws a graph, in which `f32` stays close to `f64`.

use fastrand::Rng;

use crate::images;
use crate::onnx::{Model, Name};

/// On both sides of the lengths of vectors and tiles.
const SIZES: [usize; 25] =
    [1, 2, 3, 4, 5, 7, 8, 9, 12, 15, 16, 17, 24, 31, 32, 33, 47, 48, 49, 63, 64, 65, 80, 97, 130];

/// A tensor of floats, whose first axis is the batch.
#[derive(Clone)]
pub struct Tensor {
    pub name: Name,
    /// Without the batch.
    pub dims: Vec<usize>,
    /// Whether nothing was rounded, so that a function with jumps may read it.
    pub is_exact: bool,
}

impl Tensor {
    pub fn len(&self) -> usize {
        self.dims.iter().product()
    }

    /// A result of the same shape.
    pub fn rounded(&self, name: Name) -> Self {
        Self { name, dims: self.dims.clone(), is_exact: false }
    }

    /// A result that has only this tensor's numbers.
    pub fn moved(&self, name: Name, dims: Vec<usize>) -> Self {
        Self { name, dims, is_exact: self.is_exact }
    }

    pub fn dims_with(&self, axis: usize, size: usize) -> Vec<usize> {
        let mut dims = self.dims.clone();
        dims[axis] = size;
        dims
    }
}

pub type Step = fn(&mut Draw, &Tensor) -> Tensor;

pub struct Draw {
    pub random: Rng,
    pub model: Model,
    pub tensors: Vec<Tensor>,
    /// About the most values in one tensor.
    pub largest: usize,
}

/// The steps that a graph has beside the usual ones.
#[derive(Clone, Copy)]
pub enum Family<'a> {
    Plain,
    /// Every third step is one of these.
    Stream(&'a [Step]),
    /// Two steps in three are convolutions, poolings or loops.
    Image,
    /// Each step is a wide recurrent layer, over a short sequence.
    WideLoop,
}

/// A graph of so many steps, each of a few operators, on tensors of up to `largest` values.
pub fn graph(random: Rng, (steps, largest): (usize, usize), family: Family) -> Model {
    let mut draw = Draw { random, model: Model::default(), tensors: Vec::new(), largest };
    for _ in 0..draw.random.usize(1..=2) {
        let dims = match family {
            Family::Plain => draw.shape(),
            // The axis after time is a batch of one.
            Family::Stream(_) => [vec![1], draw.shape()].concat(),
            Family::Image => draw.image_shape(),
            Family::WideLoop => vec![draw.choice(&[8, 18]), draw.choice(&[7, 17])],
        };
        draw.tensors.push(Tensor { name: draw.model.input(&dims), dims, is_exact: true });
    }
    let mut last = draw.tensors[0].clone();
    for number in 0..steps {
        // A branch ends in an output, so that every step is needed.
        let branches = draw.random.u32(..5) == 0 && draw.tensors.len() > 2;
        if branches {
            draw.model.output(last.name);
            last = draw.earlier(|_| true).expect("there is an input");
        }
        last = match (family, number % 3) {
            (Family::Stream(steps), 1) => draw.choice(steps)(&mut draw, &last),
            (Family::Image, 0 | 1) => draw.choice(&images::STEPS)(&mut draw, &last),
            (Family::WideLoop, _) => images::wide_lstm(&mut draw, &last),
            _ => draw.step(&last),
        };
        draw.tensors.push(last.clone());
    }
    draw.model.output(last.name);
    draw.model
}

impl Draw {
    pub fn choice<T: Copy>(&mut self, all: &[T]) -> T {
        all[self.random.usize(..all.len())]
    }

    pub fn size(&mut self, most: usize) -> usize {
        self.choice(&SIZES[..SIZES.partition_point(|&size| size <= most.max(1))])
    }

    /// Another size for an axis of `x`.
    pub fn size_along(&mut self, x: &Tensor, axis: usize) -> usize {
        self.size(self.largest * x.dims[axis] / x.len())
    }

    pub fn shape(&mut self) -> Vec<usize> {
        // Loops leave many wide rows in place, and chance alone seldom draws those.
        if self.largest >= 2000 {
            return vec![self.choice(&[12, 13, 25, 31]), self.choice(&[16, 32, 48, 49, 65])];
        }
        let mut dims = Vec::new();
        for _ in 0..self.choice(&[1, 2, 2, 2, 3, 3, 4]) {
            dims.push(self.size(self.largest / 2 / dims.iter().product::<usize>()));
        }
        self.random.shuffle(&mut dims);
        dims
    }

    /// A position in `dims`, and that axis as the file counts it.
    pub fn axis(&mut self, x: &Tensor) -> (usize, i64) {
        let axis = self.random.usize(..x.dims.len());
        (axis, axis as i64 + 1)
    }

    /// Numbers from `-scale` to `scale`.
    pub fn constant(&mut self, dims: &[usize], scale: f32) -> Name {
        let numbers = (0..dims.iter().product()).map(|_| scale * (2.0 * self.random.f32() - 1.0));
        self.model.floats(dims, numbers)
    }

    pub fn earlier(&mut self, fits: impl Fn(&Tensor) -> bool) -> Option<Tensor> {
        let fitting: Vec<&Tensor> = self.tensors.iter().filter(|tensor| fits(tensor)).collect();
        self.random.choice(fitting).cloned()
    }

    /// An earlier tensor of this one's shape, or itself.
    pub fn twin(&mut self, x: &Tensor) -> Tensor {
        self.earlier(|other| other.dims == x.dims && other.name != x.name).unwrap_or(x.clone())
    }
}
