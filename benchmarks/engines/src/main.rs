//! The worker for the peers that load ONNX and choose their instruction set when they run.

mod streams;

use std::iter::zip;

use anyhow::{Result, bail};
use common::onnx::Spelling;
use common::{Job, Task, worker};
use ort::environment::Environment;
use ort::session::builder::GraphOptimizationLevel;
use ort::session::{IoBinding, Session};
use ort::value::{Tensor, TensorRef};
use rten::{ModelOptions, ValueView};

fn main() -> Result<()> {
    // From outside its pool, every call of rten would wait for a switch of threads.
    rten::thread_pool().run(|| {
        let environment = ort::init().with_telemetry(false).build()?;
        worker::serve(|task| match task.method {
            "ort run" => ort_run(task, &environment),
            "ort bound" => ort_bound(task, &environment),
            "rten gemm" => rten(task, Spelling::Gemm, false),
            "rten matmul" => rten(task, Spelling::MatMul, false),
            "rten prepacked" => rten(task, Spelling::MatMul, true),
            "ort step" => streams::ort_bound(&environment, task),
            "rten step" => streams::rten(task, false),
            "rten step prepacked" => streams::rten(task, true),
            other => bail!("unknown method `{other}`"),
        })
    })
}

/// The shapes of a batch of inputs and of a batch of outputs.
fn shapes(task: &Task) -> Result<[Vec<usize>; 2]> {
    let model = task.network.model()?;
    Ok(batched(task, [model.input_shape(), model.output_shape()]))
}

fn batched(task: &Task, rows: [Vec<usize>; 2]) -> [Vec<usize>; 2] {
    rows.map(|row| [vec![task.batch], row].concat())
}

fn session(environment: &Environment, model: &[u8], batch: usize) -> Result<Session> {
    let build = || -> ort::Result<_> {
        Session::builder(environment)?
            .with_optimization_level(GraphOptimizationLevel::All)?
            .with_intra_threads(1)?
            .with_dimension_override("batch", batch as i64)?
            .commit_from_memory(model)
    };
    Ok(build()?)
}

fn model_session(environment: &Environment, task: &Task) -> Result<Session> {
    session(environment, &task.network.model()?.to_onnx(Spelling::Gemm)?, task.batch)
}

fn ort_run(task: &Task, environment: &Environment) -> Result<Box<dyn Job>> {
    let (mut session, [shape, _]) = (model_session(environment, task)?, shapes(task)?);
    Ok(task.each_batch(move |x, y| {
        let x = TensorRef::from_array_view((&shape[..], x)).expect("the shape fits");
        let outputs = session.run(ort::inputs![x]).expect("the model runs");
        y.copy_from_slice(outputs[0].try_extract_tensor().expect("the output is f32").1);
    }))
}

/// Every batch is bound to its input and output beforehand, so a call copies and allocates nothing.
struct Bound {
    session: Session,
    bindings: Vec<IoBinding>,
    outputs: Vec<Tensor<f32>>,
}

fn ort_bound(task: &Task, environment: &Environment) -> Result<Box<dyn Job>> {
    let [input, output] = shapes(task)?;
    Ok(Box::new(Bound::new(model_session(environment, task)?, task, &input, &output)?))
}

impl Bound {
    /// Binds `x` and `y`, which have these shapes.
    fn new(session: Session, task: &Task, input: &[usize], output: &[usize]) -> Result<Self> {
        let (mut bindings, mut outputs) = (Vec::new(), Vec::new());
        for batch in task.inputs.chunks(task.batch * task.network.inputs()) {
            let x = Tensor::from_array((input, batch.to_vec()))?;
            let mut y = Tensor::new(session.allocator(), output)?;
            let mut binding = session.create_binding()?;
            binding.bind_input("x", &x)?;
            binding.bind_output("y", &mut y)?;
            bindings.push(binding);
            outputs.push(y);
        }
        Ok(Self { session, bindings, outputs })
    }
}

impl Job for Bound {
    fn run(&mut self) {
        for binding in &self.bindings {
            self.session.run_binding(binding).expect("the model runs");
        }
    }

    fn outputs(&self) -> Vec<f32> {
        self.outputs.iter().flat_map(|y| y.extract_tensor().1).copied().collect()
    }
}

/// rten allocates its outputs. They are kept as they come, since a copy could cost as much as a
/// model with a wide output.
struct Rten {
    model: rten::Model,
    inputs: Vec<ValueView<'static>>,
    outputs: Vec<Vec<f32>>,
}

fn rten(task: &Task, spelling: Spelling, prepack: bool) -> Result<Box<dyn Job>> {
    let bytes = task.network.model()?.to_onnx(spelling)?;
    let [shape, _] = shapes(task)?;
    let model = ModelOptions::with_all_ops().prepack_weights(prepack).load(bytes)?;
    let batches = task.inputs.chunks(task.batch * task.network.inputs());
    let inputs = batches.map(|x| ValueView::from_shape(&shape, x));
    let inputs = inputs.collect::<Result<Vec<_>, _>>()?;
    Ok(Box::new(Rten { model, outputs: vec![Vec::new(); inputs.len()], inputs }))
}

impl Job for Rten {
    fn run(&mut self) {
        for (x, y) in zip(&self.inputs, &mut self.outputs) {
            // Freed first, so that the allocator can hand the same memory out again.
            *y = Vec::new();
            let output = self.model.run_one(x.clone().into(), None).expect("the model runs");
            *y = output.into_tensor().expect("the output is f32").into_data();
        }
    }

    fn outputs(&self) -> Vec<f32> {
        self.outputs.concat()
    }
}
