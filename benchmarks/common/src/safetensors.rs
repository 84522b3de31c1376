//! Writes a chain as a PyTorch `nn.Sequential` is saved.

use anyhow::Result;
use safetensors::Dtype;
use safetensors::tensor::TensorView;

use crate::streams::{Layer, Recurrent, StreamChain};
use crate::{Chain, Dense, Step};

/// The bytes of a safetensors file.
pub fn encode(chain: &Chain) -> Result<Vec<u8>> {
    let mut file = File::default();
    for (index, step) in chain.steps.iter().enumerate() {
        match step {
            Step::Dense(layer) => file.add_dense(index, "", layer),
            Step::Norm(norm) => {
                let shape = [norm.weights.len()];
                file.add(index, "weight", &shape, &norm.weights);
                file.add(index, "bias", &shape, &norm.biases);
                if let Some(running) = &norm.running {
                    file.add(index, "running_mean", &shape, &running.means);
                    file.add(index, "running_var", &shape, &running.variances);
                }
            }
        }
    }
    file.encode()
}

/// As [`encode`], with a module of its own for each layer with memory.
pub fn encode_stream(chain: &StreamChain) -> Result<Vec<u8>> {
    let mut file = File::default();
    for (index, layer) in chain.layers.iter().enumerate() {
        match layer {
            Layer::Recurrent(Recurrent { input, hidden, .. }) => {
                file.add_dense(index, "_ih_l0", input);
                file.add_dense(index, "_hh_l0", hidden);
            }
            Layer::Conv(conv) => {
                let Dense { outputs, weights, biases, .. } = &conv.dense;
                file.add(index, "weight", &[*outputs, conv.inputs(), conv.taps], weights);
                file.add(index, "bias", &[*outputs], biases);
            }
        }
    }
    file.add_dense(chain.layers.len(), "", &chain.head);
    file.encode()
}

/// Each tensor's name, shape and bytes.
#[derive(Default)]
struct File(Vec<(String, Vec<usize>, Vec<u8>)>);

impl File {
    fn add(&mut self, module: usize, name: &str, shape: &[usize], values: &[f32]) {
        let bytes = values.iter().flat_map(|x| x.to_le_bytes()).collect();
        self.0.push((format!("{module}.{name}"), shape.to_vec(), bytes));
    }

    fn add_dense(&mut self, module: usize, suffix: &str, layer: &Dense) {
        let shape = [layer.outputs, layer.inputs];
        self.add(module, &format!("weight{suffix}"), &shape, &layer.weights);
        self.add(module, &format!("bias{suffix}"), &[layer.outputs], &layer.biases);
    }

    fn encode(&self) -> Result<Vec<u8>> {
        let views = self.0.iter().map(|(name, shape, bytes)| {
            Ok((name, TensorView::new(Dtype::F32, shape.clone(), bytes)?))
        });
        Ok(safetensors::serialize(views.collect::<Result<Vec<_>>>()?, None)?)
    }
}
