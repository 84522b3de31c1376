//! The worker for `network!`, compiled as a user's crate is.

#[allow(dead_code, reason = "a run may order only some of the calls")]
mod calls;
#[allow(dead_code, reason = "a run may order only some of the calls")]
mod naive;
mod peak;
#[allow(dead_code, reason = "a run may order only some of the calls")]
mod streams;
#[allow(dead_code, reason = "a run may order only some of the calls")]
mod weights;

use std::env;

use anyhow::{Result, bail};
use common::{Job, Task, worker};

include!(concat!(env!("OUT_DIR"), "/compiled.rs"));

fn main() -> Result<()> {
    if env::args().any(|argument| argument == worker::PEAK) {
        worker::pin()?;
        println!("{}\t{}", dnn_runtime::instruction_set(), peak::measure());
        return Ok(());
    }
    worker::serve(compiled)
}
