//! The worker for NeuralAmpModeler-rs. It loads captures when it runs, so it is built once.

use anyhow::{Context, Result};
use common::streams::Stream;
use common::{Job, Task, worker};
use neural_amp_modeler_rs::prelude::*;
use neural_amp_modeler_rs::rt_hardening;

fn main() -> Result<()> {
    // It leaves subnormal numbers to its host.
    rt_hardening::set_ftz_daz();
    worker::serve(job)
}

fn job(task: &Task) -> Result<Box<dyn Job>> {
    let stream = task.network.stream()?;
    let mut options = LoadOptions::default();
    options.prewarm = Some(false);
    let (system, is_stereo) = (SystemSnapshot::capture(), false);
    let loaded = load_and_build_model_from_bytes(&stream.to_nam()?, &system, is_stereo, options)?;
    let mut model = loaded.model_l.context("no model was built")?;
    // Buffers that are no larger than the blocks need stay in the caches.
    model.set_max_buffer_size(task.batch)?;
    // A WaveNet rests as silence leaves it, and an LSTM as its file says.
    if matches!(stream, Stream::WaveNet(_)) {
        model.prewarm(model.prewarm_samples());
    }
    Ok(task.each_batch(move |x, y| model.process(x, y)))
}
