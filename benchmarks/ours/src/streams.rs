//! Jobs for networks with memory.

use std::hint::black_box;
use std::iter::{repeat_with, zip};
use std::time::Instant;

use common::{Job, Profile, Task};
use dnn_runtime::Stream;

pub fn step<const I: usize, const O: usize>(
    task: &Task,
    net: impl Stream<I, O> + 'static,
) -> Box<dyn Job> {
    let mut state = net.boxed_state();
    task.each_row(move |x| net.step(&mut state, x))
}

pub fn step_batch<const I: usize, const O: usize>(
    task: &Task,
    net: impl Stream<I, O> + 'static,
) -> Box<dyn Job> {
    let mut states: Vec<_> = repeat_with(|| net.state()).take(task.batch).collect();
    task.each_batch(move |x, y| net.step_batch(&mut states, x.as_chunks().0, y.as_chunks_mut().0))
}

pub fn run<const I: usize, const O: usize>(
    task: &Task,
    net: impl Stream<I, O> + 'static,
) -> Box<dyn Job> {
    Box::new(Blocks {
        state: net.boxed_state(),
        net,
        length: task.batch,
        inputs: task.inputs.as_chunks().0,
        outputs: vec![[f32::NAN; O]; task.rows()],
    })
}

struct Blocks<const I: usize, const O: usize, N: Stream<I, O>> {
    net: N,
    state: Box<N::State>,
    length: usize,
    inputs: &'static [[f32; I]],
    outputs: Vec<[f32; O]>,
}

impl<const I: usize, const O: usize, N: Stream<I, O>> Job for Blocks<I, O, N> {
    fn run(&mut self) {
        for (x, y) in zip(self.inputs.chunks(self.length), self.outputs.chunks_mut(self.length)) {
            self.net.run(&mut self.state, black_box(x), y);
        }
    }

    fn outputs(&self) -> Vec<f32> {
        self.outputs.concat()
    }

    fn profile(&mut self, blocks: usize) -> Option<Profile> {
        // Otherwise the first block of every run would find another network in the caches.
        self.run();
        self.net.reset(&mut self.state);
        let times = self.inputs.chunks(self.length).cycle().take(blocks).map(|x| {
            let start = Instant::now();
            self.net.run(&mut self.state, black_box(x), black_box(&mut self.outputs[..x.len()]));
            start.elapsed().as_nanos()
        });
        Some(Profile { state_bytes: size_of::<N::State>(), times: times.collect() })
    }
}
