//! Models whose input is a sequence of tokens that they mix.

use anyhow::{Result, ensure};
use fastrand::Rng;

use crate::Activation::{Gelu, Linear, Softmax};
use crate::layers::Mlp;
use crate::matrix::{add, column, times_transposed, transpose};
use crate::onnx::Spelling::MatMul;
use crate::onnx::{Attribute, Graph, Spelling, Value};
use crate::spec::Sizes;
use crate::{Dense, Model, Norm, random};

/// Scaled dot-product attention, between a joint projection to queries, keys and values and a
/// projection of the result.
struct SelfAttention {
    tokens: usize,
    features: usize,
    heads: usize,
    qkv: Dense,
    out: Dense,
}

impl SelfAttention {
    fn random(rng: &mut Rng, sizes: Sizes, outputs: usize) -> Result<Self> {
        let [tokens, features, heads] = sizes.get(["tokens", "features", "heads"])?;
        ensure!(features % heads == 0, "{heads} heads cannot share {features} features");
        let qkv = Dense::random(rng, features, 3 * features, Linear);
        Ok(Self {
            tokens,
            features,
            heads,
            qkv,
            out: Dense::random(rng, features, outputs, Linear),
        })
    }

    fn head_width(&self) -> usize {
        self.features / self.heads
    }

    fn write(&self, graph: &mut Graph, x: Value) -> Value {
        let qkv = self.qkv.write(graph, x, MatMul);
        let widths = graph.ints(&[self.features as i64; 3]);
        let [q, k, v] = graph.node("Split", &[qkv, widths], &[("axis", Attribute::Int(-1))]);
        let mixed = if self.heads == 1 {
            let k = graph.transpose(k, &[0, 2, 1]);
            self.write_products(graph, [q, k, v])
        } else {
            let by_head =
                [(q, [0, 2, 1, 3]), (k, [0, 2, 3, 1]), (v, [0, 2, 1, 3])].map(|(x, axes)| {
                    let x = graph.reshape(x, &[self.tokens, self.heads, self.head_width()]);
                    graph.transpose(x, &axes)
                });
            let mixed = self.write_products(graph, by_head);
            let by_token = graph.transpose(mixed, &[0, 2, 1, 3]);
            graph.reshape(by_token, &[self.tokens, self.features])
        };
        self.out.write(graph, mixed, MatMul)
    }

    fn write_products(&self, graph: &mut Graph, [q, k_transposed, v]: [Value; 3]) -> Value {
        let scores = graph.op("MatMul", &[q, k_transposed]);
        let scores = graph.op_scalar("Div", scores, (self.head_width() as f32).sqrt());
        let shares = Softmax.write(graph, scores);
        graph.op("MatMul", &[shares, v])
    }

    fn evaluate(&self, x: &[f64]) -> Vec<f64> {
        let (tokens, width) = (self.tokens, self.head_width());
        // With one feature a row, each head's queries, keys or values are a contiguous block.
        let qkv = transpose(&self.qkv.evaluate(x), self.qkv.outputs);
        let blocks: Vec<_> = qkv.chunks(width * tokens).collect();
        let attend = |head| {
            let [q, k, v] = [0, 1, 2].map(|part| blocks[part * self.heads + head]);
            let scores = times_transposed(&transpose(q, tokens), &transpose(k, tokens), width);
            let scores = Vec::from_iter(scores.iter().map(|score| score / (width as f64).sqrt()));
            times_transposed(v, &Softmax.evaluate(&scores, tokens), tokens)
        };
        let mixed = Vec::from_iter((0..self.heads).flat_map(attend));
        self.out.evaluate(&transpose(&mixed, tokens))
    }
}

/// Self-attention, and the mean over the tokens.
pub struct Attention(SelfAttention);

impl Attention {
    pub fn random(rng: &mut Rng, sizes: Sizes) -> Result<Self> {
        let [outputs] = sizes.get(["outputs"])?;
        SelfAttention::random(rng, sizes, outputs).map(Self)
    }
}

impl Model for Attention {
    fn input_shape(&self) -> Vec<usize> {
        vec![self.0.tokens, self.0.features]
    }

    fn output_shape(&self) -> Vec<usize> {
        vec![self.0.out.outputs]
    }

    fn write(&self, graph: &mut Graph, x: Value, _: Spelling) -> Value {
        let tokens = self.0.write(graph, x);
        graph.reduce("ReduceMean", tokens, 1)
    }

    fn evaluate(&self, x: &[f64]) -> Vec<f64> {
        let (tokens, width) = (self.0.evaluate(x), self.0.out.outputs);
        let mean = |index| column(&tokens, width, index).sum::<f64>() / self.0.tokens as f64;
        (0..width).map(mean).collect()
    }
}

/// `x + mlp(layer_norm(x))` on each token: the second half of both blocks below.
struct FeedForward {
    norm: Norm,
    mlp: Mlp,
}

impl FeedForward {
    fn random(rng: &mut Rng, width: usize, hidden: usize) -> Self {
        let norm = Norm::random_layer(rng, width);
        Self { norm, mlp: Mlp::random(rng, [width, hidden, width], Gelu) }
    }

    fn write(&self, graph: &mut Graph, x: Value) -> Value {
        let normal = self.norm.write(graph, x);
        let change = self.mlp.write(graph, normal, MatMul);
        graph.op("Add", &[x, change])
    }

    fn evaluate(&self, x: &[f64]) -> Vec<f64> {
        add(x, &self.mlp.evaluate(&self.norm.evaluate(x)))
    }
}

/// Learned positions, and a transformer encoder block with its norms first.
pub struct Encoder {
    positions: Vec<f32>,
    norm: Norm,
    attention: SelfAttention,
    feed_forward: FeedForward,
}

impl Encoder {
    pub fn random(rng: &mut Rng, sizes: Sizes) -> Result<Self> {
        let [tokens, features, hidden] = sizes.get(["tokens", "features", "hidden"])?;
        Ok(Self {
            positions: random::uniform(rng, tokens * features, -1.0..1.0),
            norm: Norm::random_layer(rng, features),
            attention: SelfAttention::random(rng, sizes, features)?,
            feed_forward: FeedForward::random(rng, features, hidden),
        })
    }
}

impl Model for Encoder {
    fn input_shape(&self) -> Vec<usize> {
        vec![self.attention.tokens, self.attention.features]
    }

    fn output_shape(&self) -> Vec<usize> {
        self.input_shape()
    }

    fn write(&self, graph: &mut Graph, x: Value, _: Spelling) -> Value {
        let positions = graph.weights(&self.input_shape(), &self.positions);
        let x = graph.op("Add", &[x, positions]);
        let normal = self.norm.write(graph, x);
        let change = self.attention.write(graph, normal);
        let x = graph.op("Add", &[x, change]);
        self.feed_forward.write(graph, x)
    }

    fn evaluate(&self, x: &[f64]) -> Vec<f64> {
        let x = add(x, &self.positions);
        let change = self.attention.evaluate(&self.norm.evaluate(&x));
        self.feed_forward.evaluate(&add(&x, &change))
    }
}

/// An MLP-Mixer block: one MLP across the tokens, and one across the channels.
pub struct Mixer {
    tokens: usize,
    channels: usize,
    norm: Norm,
    token_mlp: Mlp,
    feed_forward: FeedForward,
}

impl Mixer {
    pub fn random(rng: &mut Rng, sizes: Sizes) -> Result<Self> {
        let [tokens, channels, hidden] = sizes.get(["tokens", "channels", "hidden"])?;
        Ok(Self {
            tokens,
            channels,
            norm: Norm::random_layer(rng, channels),
            token_mlp: Mlp::random(rng, [tokens, hidden, tokens], Gelu),
            feed_forward: FeedForward::random(rng, channels, hidden),
        })
    }
}

impl Model for Mixer {
    fn input_shape(&self) -> Vec<usize> {
        vec![self.tokens, self.channels]
    }

    fn output_shape(&self) -> Vec<usize> {
        self.input_shape()
    }

    fn write(&self, graph: &mut Graph, x: Value, _: Spelling) -> Value {
        let normal = self.norm.write(graph, x);
        let by_channel = graph.transpose(normal, &[0, 2, 1]);
        let mixed = self.token_mlp.write(graph, by_channel, MatMul);
        let change = graph.transpose(mixed, &[0, 2, 1]);
        let x = graph.op("Add", &[x, change]);
        self.feed_forward.write(graph, x)
    }

    fn evaluate(&self, x: &[f64]) -> Vec<f64> {
        let by_channel = transpose(&self.norm.evaluate(x), self.channels);
        let change = transpose(&self.token_mlp.evaluate(&by_channel), self.tokens);
        self.feed_forward.evaluate(&add(x, &change))
    }
}
