//! The worker for the peers whose instruction set is fixed when they are compiled.

mod activation;
mod algebra;
#[allow(dead_code, reason = "a run may order no recurrent layer")]
mod cells;
mod loops;
mod nexus;

use anyhow::{Result, bail};
use common::{Activation, Dense, Job, Task, worker};

use crate::activation::activated;

/// A way to compute a dense layer whose widths are constants.
trait Kernel {
    fn layer<const I: usize, const O: usize>(
        layer: &'static Dense,
    ) -> impl Fn(&[f32; I]) -> [f32; O] + 'static;
}

/// Keeps vector loads from straddling cache lines.
#[repr(align(64))]
struct Aligned<T>(T);

include!(concat!(env!("OUT_DIR"), "/compiled.rs"));

fn main() -> Result<()> {
    worker::serve(|task| match task.method {
        "loops fused" => compiled::<loops::Columns<true>>(task),
        "loops unfused" => compiled::<loops::Columns<false>>(task),
        "loops blocks" => compiled::<loops::Blocks>(task),
        "loops dots" => compiled::<loops::Dots>(task),
        "loops lanes" => loops::lanes(task),
        "nalgebra static" => compiled::<algebra::Static>(task),
        "nalgebra dynamic" => algebra::dynamic(task),
        "nexus" => nexus::job(task),
        "nexus recurrent" => nexus::recurrent(task),
        other => bail!("unknown method `{other}`"),
    })
}
