//! What other frameworks call our steps, and where their defaults differ.

use super::spelling;
use crate::limits;

const DENSE: &str = "a dense layer is its activation and its width: `linear 8` has no activation";
const CLIP: &str = "write `clip(_, _)` with the trainer's bounds, as a step without a width";
const LEAKY: &str = "write `leaky_relu(_)` with the trainer's slope";
const ONLY_ONNX: &str = "no step computes it: export the network to ONNX";
const CONVOLUTION: &str = "a convolution along time that sees only the past is \
    `causal_conv(TAPS) WIDTH`; for any other, export the network to ONNX";
const BIDIRECTIONAL: &str = "a stream cannot run a bidirectional layer, which needs the future; \
    to run it over a whole window, export the network to ONNX";

/// Names in lower case and without underscores, with the help for each.
const FOREIGN_STEPS: [(&str, &str); 15] = [
    ("swish", "`x * sigmoid(x)` is called `silu` here; a swish with another beta needs ONNX"),
    ("logistic", "here it is called `sigmoid`"),
    ("identity", "here it is called `linear`"),
    ("dense", DENSE),
    ("clamp hardtanh", CLIP),
    ("relu6", "write a `linear` layer, and `clip(0, 6)` after it"),
    ("lrelu", LEAKY),
    ("lstmcell", "here it is called `lstm`"),
    ("grucell", "here it is called `gru`"),
    ("rnncell simplernn simplecell elman", "here it is called `rnn`"),
    ("conv conv1d convolution causalconv1d", CONVOLUTION),
    ("bilstm bigru birnn bidirectional", BIDIRECTIONAL),
    ("dropout", "leave it out: dropout acts only in training"),
    ("prelu rrelu celu glu geglu swiglu smish softmin softsign logsigmoid", ONLY_ONNX),
    ("hardsigmoid hardswish groupnorm instancenorm", ONLY_ONNX),
];

pub const RMS_EPSILONS: &str = "`rms_norm(1.1920929e-7)` (PyTorch), `rms_norm(1e-6)` (Keras, \
    Flax) and `rms_norm(1e-5)` (Haiku, Equinox)";

/// Help for a step that other frameworks have under this name.
pub fn foreign_step(name: &str) -> Option<&'static str> {
    let name = spelling::letters(name)?;
    let is_listed = |names: &str| names.split(' ').any(|listed| listed == name);
    FOREIGN_STEPS.iter().find(|(names, _)| is_listed(names)).map(|(_, help)| *help)
}

/// Each framework's default, for the steps on whose defaults they disagree.
pub fn disputed_default(text: &str) -> Option<&'static str> {
    Some(match text {
        "gelu" => "`gelu_exact` (PyTorch, Keras) and `gelu_tanh` (JAX, Flax, Haiku, Equinox)",
        "leaky_relu" => {
            "`leaky_relu(0.01)` (PyTorch, JAX, Flax), `leaky_relu(0.3)` (Keras's `LeakyReLU` \
             layer) and `leaky_relu(0.2)` (Keras's `leaky_relu` function)"
        }
        "layer_norm" => {
            "`layer_norm(1e-5)` (PyTorch, Haiku, Equinox), `layer_norm(1e-3)` (Keras) and \
             `layer_norm(1e-6)` (Flax)"
        }
        "batch_norm" => "`batch_norm(1e-5)` (PyTorch, Flax, Haiku) and `batch_norm(1e-3)` (Keras)",
        _ => return None,
    })
}

pub fn width_range() -> String {
    format!("write a width from 1 to {}", limits::WIDTH)
}
