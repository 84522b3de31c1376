//! Attention over all the axes between the batch and the features.

use super::features;
use crate::builder::fault::{Result, invalid, unsupported};
use crate::builder::shape::{Shape, size};
use crate::builder::tensor::Tensor;
use crate::graph::RowFunction;
use crate::keras::call::Call;
use crate::keras::definition::Definition;
use crate::keras::layer::{Body, Flawed};

/// In the order in which Keras makes them.
const PROJECTIONS: [&str; 4] = ["query_dense", "key_dense", "value_dense", "output_dense"];

struct Attention {
    heads: usize,
    key_width: usize,
    value_width: usize,
    /// By default, the query's last size.
    output_shape: Option<Vec<i64>>,
    axes: Option<Vec<i64>>,
}

pub fn multi_head(layer: &mut Definition) -> Flawed<Body> {
    let settings = &mut layer.settings;
    settings.ignore("dropout seed flash_attention query_shape key_shape value_shape");
    settings.ignore("softmax_robust_masking");
    settings.refuse("use_gate sliding_window")?;
    let key_width = settings.count("key_dim")?;
    let attention = Attention {
        heads: settings.count("num_heads")?,
        key_width,
        value_width: settings.count_or("value_dim", key_width)?,
        output_shape: settings.ints("output_shape")?,
        axes: settings.ints("attention_axes")?,
    };
    let roles = if settings.flag("use_bias", true)? { "kernel bias" } else { "kernel" };
    PROJECTIONS.into_iter().for_each(|projection| layer.variables_in(projection, roles));
    Ok(Body::Computed(Box::new(move |call| attention.compute(call))))
}

impl Attention {
    fn compute(&self, call: &mut Call) -> Result<Vec<Tensor>> {
        call.accept("query value key")?;
        let (query, value) = (call.tensor("query")?, call.tensor("value")?);
        let key = call.tensors("key")?.pop().unwrap_or_else(|| value.clone());
        let is_causal = call.arguments.flag("use_causal_mask", false)?;
        let gives_scores = call.arguments.flag("return_attention_scores", false)?;
        let (b, call, rank) = (call.b, &*call, query.shape.rank());
        if rank < 3 || [key.shape.rank(), value.shape.rank()] != [rank; 2] {
            return Err(invalid("its inputs are not all sequences with the same number of axes"));
        }
        let places = Vec::from_iter(1..rank - 1);
        let axes = self.axes.as_ref().map_or(Ok(places.clone()), |axes| query.shape.axes(axes))?;
        if axes != places || is_causal && rank > 3 {
            return Err(unsupported(
                "its `attention_axes` are only some, or are several and causal",
            ));
        }

        let project = |part: usize, x: &Tensor, width| {
            let (part, inputs) = (&call.layer.parts[part], features(x, rank - 1)?);
            x.shape.refuse_batch_among(&places)?;
            let rows =
                x.shape.select(&[0, 1, rank - 1]).with_size(1, x.shape.select(&places).len());
            let kernel = part.weight("kernel", &[inputs, self.heads, width])?;
            let heads = b.einsum("btc,chd->bthd", &call.floats(x)?.with_shape(rows), &kernel)?;
            b.affine(&heads, None, part.optional_weight("bias", &[self.heads, width])?.as_ref())
        };
        let queries =
            b.scale(&project(0, &query, self.key_width)?, (self.key_width as f32).sqrt().recip())?;
        let mut scores =
            b.einsum("bthd,bshd->bhts", &queries, &project(1, &key, self.key_width)?)?;
        if is_causal {
            scores = b.add(&scores, &causal_mask(call, scores.shape.select(&[2, 3]))?)?;
        }
        let scores = b.along(&scores, &[3], RowFunction::Softmax)?;
        let mixed = b.einsum("bhts,bshd->bthd", &scores, &project(2, &value, self.value_width)?)?;

        let outputs = match &self.output_shape {
            Some(sizes) => sizes.iter().copied().map(size).collect::<Result<_>>()?,
            None => vec![query.shape.dims[rank - 1]],
        };
        let (part, inputs) = (&call.layer.parts[3], [self.heads, self.value_width]);
        let kernel = part.weight("kernel", &[&inputs, &outputs[..]].concat())?;
        let kernel = kernel.with_shape(Shape::of([inputs[0], inputs[1], outputs.iter().product()]));
        let y = b.einsum("bthd,hdo->bto", &mixed, &kernel)?;
        let unflattened = |x: &Tensor, dims: &[&[usize]]| {
            let shape = Shape { dims: dims.concat(), ..x.shape.clone() };
            (shape.len() == x.shape.len()).then(|| x.with_shape(shape))
        };
        let [from, to] = [&query, &key].map(|x| &x.shape.dims[1..rank - 1]);
        let y = unflattened(&y, &[&y.shape.dims[..1], from, &outputs]);
        let scores = unflattened(&scores, &[&scores.shape.dims[..2], from, to]);
        let (y, scores) =
            y.zip(scores).ok_or_else(|| invalid("its inputs do not fit each other"))?;
        let y = b.affine(&y, None, part.optional_weight("bias", &outputs)?.as_ref())?;
        Ok([y].into_iter().chain(gives_scores.then_some(scores)).collect())
    }
}

/// What is added to the scores of `[queries, keys]`, so that no query sees a later key.
fn causal_mask(call: &Call, shape: Shape) -> Result<Tensor> {
    call.b.reserve(&shape)?;
    let keys = shape.dims[1];
    let entry = |at: usize| if at % keys <= at / keys { 0.0 } else { f32::NEG_INFINITY };
    Ok(Tensor::floats(&Vec::from_iter((0..shape.len()).map(entry))).with_shape(shape))
}
