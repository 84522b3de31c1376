//! Attention, with several heads and their projections, or with one head and none.

use super::{features, unknown};
use crate::builder::fault::{Result, invalid, unsupported};
use crate::builder::shape::{Shape, size};
use crate::builder::tensor::Tensor;
use crate::graph::{Reduction, RowFunction, Unary};
use crate::keras::call::Call;
use crate::keras::definition::Definition;
use crate::keras::layer::{Body, Flawed};

/// In the order in which Keras makes them.
const PROJECTIONS: [&str; 4] = ["query_dense", "key_dense", "value_dense", "output_dense"];

/// Over all the axes between the batch and the features.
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
        let scores = b.einsum("bthd,bshd->bhts", &queries, &project(1, &key, self.key_width)?)?;
        let scores = shares(call, &scores, is_causal)?;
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

#[derive(Clone, Copy)]
enum Score {
    Dot,
    Concat,
    Additive,
}

/// `Attention` and `AdditiveAttention`.
pub fn single_head(layer: &mut Definition) -> Flawed<Body> {
    let settings = &mut layer.settings;
    // Many people have a class of their own by this name.
    if !settings.has("use_scale") {
        return Err(unknown(&layer.layer.class).into());
    }
    settings.ignore("dropout seed");
    let is_always_causal = settings.flag("causal", false)?;
    let score = match layer.layer.class.as_str() {
        "Attention" => {
            settings.choice("score_mode", &[("dot", Score::Dot), ("concat", Score::Concat)])?
        }
        _ => Score::Additive,
    };
    layer.variable_if("use_scale", "scale")?;
    if let Score::Concat = score {
        layer.variables("concat_score_weight");
    }
    Ok(Body::Computed(Box::new(move |call| {
        call.accept("inputs")?;
        let given = call.tensors("inputs")?;
        let is_causal = call.arguments.flag("use_causal_mask", false)? || is_always_causal;
        let gives_scores = call.arguments.flag("return_attention_scores", false)?;
        let sequence = |x: &Tensor| match x.shape.rank() {
            3 => x.shape.refuse_batch_among(&[1, 2]).and_then(|()| call.floats(x)),
            rank => Err(unsupported(format!("an input has {rank} axes, not 3"))),
        };
        let given = given.iter().map(sequence).collect::<Result<Vec<_>>>()?;
        let ([query, value @ key] | [query, value, key]) = &given[..] else {
            return Err(invalid("it is not given two or three tensors"));
        };
        let shares = shares(call, &score.of(call, query, key)?, is_causal)?;
        let y = call.b.matmul(&shares, value)?;
        Ok([y].into_iter().chain(gives_scores.then_some(shares)).collect())
    })))
}

impl Score {
    /// `[rows, queries, keys]`.
    fn of(self, call: &Call, query: &Tensor, key: &Tensor) -> Result<Tensor> {
        let b = call.b;
        let scaled = |x: &Tensor, role, dims: &[usize]| {
            b.affine(x, call.layer.optional_weight(role, dims)?.as_ref(), None)
        };
        let pairs = || {
            let [query, key] =
                [(query, 2), (key, 1)].map(|(x, at)| x.with_shape(x.shape.with_ones(at, 1)));
            b.add(&query, &key)
        };
        let tanh = |x: &Tensor| b.unary(Unary::Tanh, x);
        let total = |x: &Tensor| b.squeeze(&b.reduce(Reduction::Sum, x, &[3])?, &[3]);
        match self {
            Self::Dot => scaled(&b.matmul_swapped((query, false), (key, true))?, "scale", &[]),
            Self::Concat => {
                let sums = total(&tanh(&scaled(&pairs()?, "scale", &[])?)?)?;
                scaled(&sums, "concat_score_weight", &[])
            }
            Self::Additive => total(&scaled(&tanh(&pairs()?)?, "scale", &query.shape.dims[2..])?),
        }
    }
}

/// How each query divides its attention, given scores that end in `[queries, keys]`.
fn shares(call: &Call, scores: &Tensor, is_causal: bool) -> Result<Tensor> {
    let last = scores.shape.rank() - 1;
    let mask = is_causal.then(|| causal_mask(call, scores.shape.select(&[last - 1, last])));
    let scores = call.b.affine(scores, None, mask.transpose()?.as_ref())?;
    call.b.along(&scores, &[last], RowFunction::Softmax)
}

/// What is added to the scores of `[queries, keys]`, so that no query sees a later key.
fn causal_mask(call: &Call, shape: Shape) -> Result<Tensor> {
    call.b.reserve(&shape)?;
    let keys = shape.dims[1];
    let entry = |at: usize| if at % keys <= at / keys { 0.0 } else { f32::NEG_INFINITY };
    Ok(Tensor::floats(&Vec::from_iter((0..shape.len()).map(entry))).with_shape(shape))
}
