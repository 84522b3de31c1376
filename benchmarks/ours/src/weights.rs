//! Jobs that make a network. What they made is then run, to check it.

use std::f32::consts::TAU;
use std::hint::black_box;
use std::iter::zip;

use anyhow::Result;
use common::{Job, Task};
use dnn_runtime::{Layout, Network, Params, Stream};
use fastrand::Rng;

/// Times `make`. `outputs` runs its result on the task's inputs.
fn making<N: 'static>(
    task: &Task,
    mut make: impl FnMut() -> N + 'static,
    outputs: impl Fn(&N, &[f32]) -> Vec<f32> + 'static,
) -> Box<dyn Job> {
    Box::new(Making { made: make(), make, outputs, inputs: task.inputs })
}

struct Making<N, M, F> {
    made: N,
    make: M,
    outputs: F,
    inputs: &'static [f32],
}

impl<N, M: FnMut() -> N, F: Fn(&N, &[f32]) -> Vec<f32>> Job for Making<N, M, F> {
    fn run(&mut self) {
        self.made = black_box((self.make)());
    }

    fn outputs(&self) -> Vec<f32> {
        (self.outputs)(&self.made, self.inputs)
    }

    fn is_one_event(&self) -> bool {
        true
    }
}

fn rows<const I: usize, const O: usize>(net: &impl Network<I, O>, inputs: &[f32]) -> Vec<f32> {
    inputs.as_chunks().0.iter().flat_map(|x| net.forward(x)).collect()
}

pub fn load<const I: usize, const O: usize, N: Network<I, O> + 'static>(
    task: &Task,
    load: fn() -> Box<N>,
) -> Box<dyn Job> {
    making(task, load, |net, inputs| rows(&**net, inputs))
}

pub fn load_stream<const I: usize, const O: usize, N: Stream<I, O> + 'static>(
    task: &Task,
    load: fn() -> Box<N>,
) -> Box<dyn Job> {
    making(task, load, |net, inputs| {
        let mut state = net.boxed_state();
        inputs.as_chunks().0.iter().flat_map(|x| net.step(&mut state, x)).collect()
    })
}

/// Uniform crossover without a branch, and then a mutation that is normal or else uniform. The
/// parents are equal and the mutation is zero, so that the child can be checked, but the optimizer
/// knows neither.
fn genes<const IS_NORMAL: bool>() -> impl FnMut(f32, f32) -> f32 {
    let (mut random, spread) = (Rng::with_seed(0), black_box(0.0));
    move |a, b| {
        let bits = random.u64(..);
        let [u, v] =
            [bits >> 40, bits >> 16 & 0xff_ffff].map(|bits| bits as f32 / (1 << 24) as f32);
        let noise =
            if IS_NORMAL { (-2.0 * (1.0 - u).ln()).sqrt() * (TAU * v).cos() } else { u - 0.5 };
        a + (b - a) * (bits & 1) as f32 + spread * noise
    }
}

pub fn breed<
    const IS_NORMAL: bool,
    const I: usize,
    const O: usize,
    N: Params + Network<I, O> + 'static,
>(
    task: &Task,
    a: Box<N>,
) -> Box<dyn Job> {
    let (b, mut gene) = (a.boxed_clone(), genes::<IS_NORMAL>());
    let breed = move || {
        let (mut child, mut other) = (a.boxed_clone(), b.params(Layout::OutIn));
        child.map_params(Layout::OutIn, |_, own| gene(own, other.next().unwrap_or(own)));
        child
    };
    making(task, breed, |net, inputs| rows(&**net, inputs))
}

/// The same on plain lists. `net` only checks the child.
pub fn breed_lists<
    const IS_NORMAL: bool,
    const I: usize,
    const O: usize,
    N: Params + Network<I, O> + 'static,
>(
    task: &Task,
    net: Box<N>,
) -> Result<Box<dyn Job>> {
    let (a, b, mut gene) = (task.chain()?.params(), task.chain()?.params(), genes::<IS_NORMAL>());
    let breed = move || Vec::from_iter(zip(&a, &b).map(|(&a, &b)| gene(a, b)));
    Ok(making(task, breed, move |child, inputs| {
        let mut net = net.boxed_clone();
        net.load_params(Layout::OutIn, child).expect("a child has its parents' length");
        rows(&*net, inputs)
    }))
}
