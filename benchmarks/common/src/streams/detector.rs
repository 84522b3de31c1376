//! A speech detector, whose step is a chunk of audio.

use anyhow::Result;
use fastrand::Rng;

use super::{StepFile, StreamChain};
use crate::Model;
use crate::models::{Slide, Stack};
use crate::onnx::{Graph, Spelling};
use crate::spec::Sizes;

/// Convolutions within a chunk, an LSTM from chunk to chunk, and the probability of speech.
pub struct Detector {
    front: Stack,
    pub(super) back: StreamChain,
}

impl Detector {
    /// A bank of `filters` filters of `taps` samples moves by half its length. A convolution for
    /// each of `channels` then halves the frames.
    pub(crate) fn random(rng: &mut Rng, sizes: Sizes) -> Result<Self> {
        let [samples, filters, taps, cells] = sizes.get(["samples", "filters", "taps", "cells"])?;
        let mut front = Stack::new(rng, &[1, samples]);
        front.conv(filters, &[Slide::padded(taps, 0).strided(taps.div_ceil(2))])?.relu();
        for channels in sizes.list("channels")? {
            front.conv(channels, &[Slide::padded(3, 1).strided(2)])?.relu();
        }
        let features = front.flatten().outputs();
        Ok(Self { front, back: format!("{features} => lstm {cells} => sigmoid 1").parse()? })
    }

    pub(super) fn inputs(&self) -> usize {
        self.front.inputs()
    }

    pub(super) fn multiply_adds(&self) -> Option<usize> {
        Some(self.front.multiply_adds()? + self.back.multiply_adds())
    }

    /// Its batch is symbolic, so that an engine can take one step of many streams in a call.
    pub(super) fn to_onnx(&self) -> Result<StepFile> {
        let (input, output) = (self.front.input_shape(), vec![self.back.head.outputs]);
        let mut graph = Graph::default();
        let x = graph.input("x", &input);
        let features = self.front.write(&mut graph, x, Spelling::Gemm);
        let step = graph.op_along("Unsqueeze", features, 0);
        let (hidden, carried) = self.back.write_layers(&mut graph, step)?;
        let hidden = graph.op_along("Squeeze", hidden, 0);
        let y = self.back.head.write(&mut graph, hidden, Spelling::Gemm);
        StepFile::new(graph, y, carried, [input, output])
    }

    pub(super) fn evaluate(&self, x: &[f64]) -> Vec<f64> {
        let features = x.chunks(self.inputs()).flat_map(|chunk| self.front.evaluate(chunk));
        self.back.evaluate(&Vec::from_iter(features))
    }
}
