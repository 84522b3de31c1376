//! Writes a chain as a PyTorch `nn.Sequential` is saved.

use anyhow::Result;
use safetensors::Dtype;
use safetensors::tensor::TensorView;

use crate::{Chain, Step};

/// The bytes of a safetensors file.
pub fn encode(chain: &Chain) -> Result<Vec<u8>> {
    let mut tensors = Vec::new();
    for (index, step) in chain.steps.iter().enumerate() {
        let mut add = |name: &str, shape: &[usize], values: &[f32]| {
            let bytes: Vec<u8> = values.iter().flat_map(|x| x.to_le_bytes()).collect();
            tensors.push((format!("{index}.{name}"), shape.to_vec(), bytes));
        };
        match step {
            Step::Dense(layer) => {
                add("weight", &[layer.outputs, layer.inputs], &layer.weights);
                add("bias", &[layer.outputs], &layer.biases);
            }
            Step::Norm(norm) => {
                let shape = [norm.weights.len()];
                add("weight", &shape, &norm.weights);
                add("bias", &shape, &norm.biases);
                if let Some(running) = &norm.running {
                    add("running_mean", &shape, &running.means);
                    add("running_var", &shape, &running.variances);
                }
            }
        }
    }
    let views = tensors
        .iter()
        .map(|(name, shape, bytes)| Ok((name, TensorView::new(Dtype::F32, shape.clone(), bytes)?)));
    Ok(safetensors::serialize(views.collect::<Result<Vec<_>>>()?, None)?)
}
