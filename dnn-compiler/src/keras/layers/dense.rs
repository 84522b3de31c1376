//! Layers that are one matrix.

use super::activation::Activation;
use super::{computing, features, moving};
use crate::builder::fault::invalid;
use crate::builder::tensor::Type;
use crate::keras::call::masked;
use crate::keras::definition::Definition;
use crate::keras::layer::{Body, Flawed};
use crate::keras::settings::lacks;

pub fn dense(layer: &mut Definition) -> Flawed<Body> {
    let units = layer.settings.count("units")?;
    layer.variables("kernel");
    layer.variable_if("use_bias", "bias")?;
    let activation = Activation::of(layer, "activation")?;
    computing(move |call, x| {
        let kernel = call.layer.weight("kernel", &[features(x, x.shape.rank() - 1)?, units])?;
        let bias = call.layer.optional_weight("bias", &[units])?;
        activation.apply(call, &call.b.affine(&call.b.matmul(x, &kernel)?, None, bias.as_ref())?)
    })
}

pub fn einsum(layer: &mut Definition) -> Flawed<Body> {
    // The kernel's shape says the same.
    layer.settings.ignore("output_shape");
    let equation = layer.settings.text("equation")?.ok_or_else(|| lacks("equation"))?;
    let has_bias = layer.settings.text("bias_axes")?.is_some();
    layer.variables(if has_bias { "kernel bias" } else { "kernel" });
    let activation = Activation::of(layer, "activation")?;
    computing(move |call, x| {
        let kernel = call.layer.variable("kernel").ok_or_else(|| lacks("kernel"))?;
        let product = call.b.einsum(&equation, x, kernel)?;
        // Keras stores the bias in the shape that broadcasts.
        let y = call.b.affine(&product, None, call.layer.variable("bias"))?;
        if y.shape != product.shape {
            return Err(invalid("its `bias` is larger than its result"));
        }
        activation.apply(call, &y)
    })
}

pub fn embedding(layer: &mut Definition) -> Flawed<Body> {
    layer.settings.ignore("input_length");
    layer.settings.refuse("sparse")?;
    if layer.settings.flag("mask_zero", false)? {
        return Err(masked("its `mask_zero` is true").into());
    }
    let dims = [layer.settings.count("input_dim")?, layer.settings.count("output_dim")?];
    layer.variables("embeddings");
    moving(move |call, x| {
        let table = call.layer.weight("embeddings", &dims)?;
        let indices = if x.kind.is_whole() { x.clone() } else { call.b.cast(x, Type::INT64)? };
        call.b.index(&table, 0, &indices)
    })
}
