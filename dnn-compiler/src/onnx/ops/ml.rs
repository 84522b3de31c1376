//! The domain `ai.onnx.ml`, which scikit-learn's pipelines export to.

use super::reduce::Reduce;
use super::reshape::flatten_at;
use crate::builder::TensorBuilder;
use crate::builder::fault::{
    Result, Severity, invalid, mixes_rows, strings, too_large, unsupported,
};
use crate::builder::integer::Integer;
use crate::builder::shape::{Shape, size};
use crate::builder::tensor::{Tensor, Type};
use crate::graph::{Reduction, RowFunction, Unary};
use crate::limits;
use crate::onnx::node::{OnnxNode, required};
use crate::onnx::proto::Attribute;

/// A list of finite numbers in an attribute.
fn parameter(b: &TensorBuilder, node: &OnnxNode, name: &str) -> Result<Option<Tensor>> {
    let numbers = node.floats(name)?.filter(|numbers| !numbers.is_empty()).map(Tensor::floats);
    numbers.inspect(|x| b.allow_for(x)).map(|x| x.finite(name).cloned()).transpose()
}

fn floats(b: &TensorBuilder, node: &OnnxNode) -> Result<Tensor> {
    b.cast(node.input(0)?, Type::Float)
}

/// `x` as floats with one example a row. A vector is one example.
fn table(b: &TensorBuilder, x: &Tensor) -> Result<Tensor> {
    match x.shape.rank() {
        1 | 2 => b.cast(&x.with_shape(x.shape.with_rank(2)), Type::Float),
        rank => Err(unsupported(format!("its input has {rank} axes"))),
    }
}

pub fn scaler(b: &TensorBuilder, node: &OnnxNode) -> Result<Tensor> {
    let x = floats(b, node)?;
    let offset = required("offset", parameter(b, node, "offset")?)?;
    let scale = required("scale", parameter(b, node, "scale")?)?;
    // Runtimes disagree about which axis holds the features of a larger tensor.
    if x.shape.rank() > 2 && offset.shape.len().max(scale.shape.len()) > 1 {
        table(b, &x)?;
    }
    b.mul(&b.sub(&x, &offset)?, &scale)
}

pub fn normalizer(b: &TensorBuilder, node: &OnnxNode) -> Result<Tensor> {
    let norm = node.choice(
        "norm",
        &[
            ("MAX", TensorBuilder::max as Reduce),
            ("L1", TensorBuilder::l1_norm),
            ("L2", TensorBuilder::l2_norm),
        ],
    )?;
    let x = table(b, node.input(0)?)?;
    Ok(b.divide_unless_zero(&x, &norm(b, &x, &[1])?)?.with_shape(node.input(0)?.shape.clone()))
}

pub fn binarizer(b: &TensorBuilder, node: &OnnxNode) -> Result<Tensor> {
    let above = b.less(&Tensor::float(node.float("threshold", 0.0)?), node.input(0)?)?;
    b.cast(&above, node.input(0)?.kind)
}

pub fn imputer(b: &TensorBuilder, node: &OnnxNode) -> Result<Tensor> {
    let x = node.input(0)?;
    let float = node.optional_float("replaced_value_float")?;
    let int = node.int("replaced_value_int64", 0)?;
    let (missing, imputed) = if x.kind.is_whole() {
        let imputed = node.required_ints("imputed_value_int64s")?;
        (Tensor::integer(int), Tensor::integers(imputed.iter().copied()).with_kind(x.kind))
    } else {
        let imputed = required("imputed_value_floats", node.floats("imputed_value_floats")?)?;
        (Tensor::float(float.unwrap_or(0.0)), Tensor::floats(imputed))
    };
    replace(b, x, &missing, &imputed, x)
}

pub fn label_encoder(b: &TensorBuilder, node: &OnnxNode) -> Result<Tensor> {
    node.ignore(&["default_float", "default_int64", "default_string"]);
    let list = |part: &str| -> Result<Tensor> {
        if node.opset < 2
            || node.attribute(&format!("{part}_strings"), Attribute::STRINGS)?.is_some()
        {
            return Err(strings());
        }
        let ints = node
            .ints(&format!("{part}_int64s"))?
            .map(|ints| Tensor::integers(ints.iter().copied()));
        let floats = node.floats(&format!("{part}_floats"))?.map(Tensor::floats);
        ints.or(floats).ok_or_else(|| unsupported(format!("its {part} are not a list of numbers")))
    };
    let (x, keys, values) = (node.input(0)?, list("keys")?, list("values")?);
    let mut result = if values.kind.is_whole() {
        Tensor::integer(node.int("default_int64", -1)?)
    } else {
        Tensor::float(node.optional_float("default_float")?.unwrap_or(-0.0))
    };
    if keys.shape != values.shape || keys.shape.len() == 0 {
        return Err(invalid("it has not one value for each key"));
    }
    if keys.shape.len() > limits::NODES {
        return Err(too_large(format!("it has more than the limit of {} keys", limits::NODES)));
    }
    for at in 0..keys.shape.len() {
        let entry = |list| b.index(list, 0, &Tensor::integer(at as i64));
        result = replace(b, x, &entry(&keys)?, &entry(&values)?, &result)?;
    }
    Ok(result)
}

/// `with` where `x` is `key`, which may be NaN, and elsewhere `otherwise`.
fn replace(
    b: &TensorBuilder,
    x: &Tensor,
    key: &Tensor,
    with: &Tensor,
    otherwise: &Tensor,
) -> Result<Tensor> {
    if key.has_nan() {
        return b.select(&b.equal(x, x)?, otherwise, with);
    }
    b.select(&b.equal(x, key)?, with, otherwise)
}

pub fn one_hot_encoder(b: &TensorBuilder, node: &OnnxNode) -> Result<Tensor> {
    if node.attribute("cats_strings", Attribute::STRINGS)?.is_some() {
        return Err(strings());
    }
    let categories = node.required_ints("cats_int64s")?;
    let x = b.cast(node.input(0)?, Type::INT64)?;
    let rank = x.shape.rank();
    let hot = b.equal(
        &x.with_shape(x.shape.with_ones(rank, 1)),
        &Tensor::integers(categories.iter().copied()),
    )?;
    let hot = b.cast(&hot, Type::Float)?;
    if node.flag("zeros", true)? {
        return Ok(hot);
    }
    // A network cannot fail as the standard asks, so an unknown category gives 0 / 0.
    b.div(&hot, &b.reduce(Reduction::Max, &hot, &[rank])?)
}

pub fn feature_vectorizer(b: &TensorBuilder, node: &OnnxNode) -> Result<Tensor> {
    let flat = |x: &Tensor| if x.shape.rank() > 2 { flatten_at(b, x, 1) } else { Ok(x.clone()) };
    let parts = node.inputs()?.iter().map(|x| table(b, &flat(x)?)).collect::<Result<Vec<_>>>()?;
    let widths: Vec<i64> = parts.iter().map(|part| part.shape.dims[1] as i64).collect();
    if node.ints("inputdimensions")?.is_some_and(|stated| stated != widths) {
        return Err(invalid("its `inputdimensions` are not the widths of its inputs"));
    }
    b.concat(&parts, 1)
}

pub fn array_feature_extractor(b: &TensorBuilder, node: &OnnxNode) -> Result<Tensor> {
    let (x, indices) = (node.input(0)?, node.input(1)?);
    let count = Integer::product(&b.sizes(&indices.shape)).ok_or_else(mixes_rows)?;
    b.index(&x.with_shape(x.shape.with_rank(2)), -1, &b.reshape(indices, &[count])?)
}

/// The map's values stay a row, in the order of its labels.
pub fn zip_map(b: &TensorBuilder, node: &OnnxNode) -> Result<Tensor> {
    node.ignore(&["classlabels_int64s", "classlabels_strings"]);
    table(b, node.input(0)?)
}

/// The scores before and after `post_transform`.
fn linear(b: &TensorBuilder, node: &OnnxNode) -> Result<(Tensor, Tensor)> {
    let x = table(b, node.input(0)?)?;
    let coefficients = required("coefficients", parameter(b, node, "coefficients")?)?;
    let (count, features) = (coefficients.shape.len(), x.shape.dims[1]);
    if features == 0 || !count.is_multiple_of(features) {
        return Err(invalid(format!("it has {count} coefficients for {features} features")));
    }
    let weights = coefficients.with_shape(Shape::of([count / features, features]));
    let mut scores = b.matmul_swapped((&x, false), (&weights, true))?;
    if let Some(intercepts) = parameter(b, node, "intercepts")? {
        if intercepts.shape.len() != count / features {
            return Err(invalid("it has not one intercept for each score"));
        }
        scores = b.add(&scores, &intercepts)?;
    }
    type Transform = fn(&TensorBuilder, &Tensor) -> Result<Tensor>;
    let transforms: [(_, Transform); 3] = [
        ("NONE", |_, x| Ok(x.clone())),
        ("LOGISTIC", |b, x| b.unary(Unary::Sigmoid, x)),
        ("SOFTMAX", |b, x| b.along(x, &[1], RowFunction::Softmax)),
    ];
    let transformed = node.choice("post_transform", &transforms)?(b, &scores)?;
    Ok((scores, transformed))
}

pub fn linear_regressor(b: &TensorBuilder, node: &OnnxNode) -> Result<Tensor> {
    let (scores, transformed) = linear(b, node)?;
    if size(node.int("targets", 1)?)? != scores.shape.dims[1] {
        return Err(invalid("its coefficients do not match its `targets`"));
    }
    if scores.shape.dims[1] == 1 {
        // Runtimes skip the transform of a single score, though the standard does not.
        node.choice("post_transform", &[("NONE", ())])?;
    }
    Ok(transformed)
}

pub fn linear_classifier(b: &TensorBuilder, node: &OnnxNode) -> Result<Vec<Tensor>> {
    // It tells how the model was trained.
    node.ignore(&["multi_class"]);
    let (scores, transformed) = linear(b, node)?;
    let classes = scores.shape.dims[1];
    if classes < 2 {
        return Err(unsupported(
            "it has one score for two classes, which the standard leaves open",
        ));
    }
    let winner = b.reduce(Reduction::ArgMax, &scores, &[1])?;
    let winner = winner.with_shape(winner.shape.select(&[0]));
    let label = if node.attribute("classlabels_strings", Attribute::STRINGS)?.is_some() {
        b.refused(Type::INT64, winner.shape, node.fault(strings(), Severity::Usage))?
    } else {
        let labels = node.required_ints("classlabels_ints")?;
        if labels.len() != classes {
            return Err(invalid("it has not one label for each score"));
        }
        b.index(&Tensor::integers(labels.iter().copied()), 0, &winner)?
    };
    Ok(vec![label, transformed])
}
