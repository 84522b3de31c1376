//! Compiles small neural networks into heap-free SIMD Rust, with shapes checked at compile time.
//!
//! ```
//! use dnn_runtime::{Layout, argmax, network};
//!
//! let params = std::array::from_fn(|i| (i + 1) as f32 / 100.0);
//! let net = network!(3 => tanh 4 => tanh 5 => softmax 2).with_params(Layout::InOut, &params);
//! let probabilities: [f32; 2] = net.forward(&[1.0, 2.0, 3.0]);
//! assert_eq!(argmax(&probabilities), Some(1));
//! ```
//!
//! Start at [`network!`]. The manual is in the repository's `docs` folder.

#![no_std]

#[cfg(feature = "alloc")]
extern crate alloc;
#[cfg(feature = "load")]
extern crate std;

mod argmax;
mod bounds;
#[cfg(feature = "alloc")]
#[doc(hidden)]
mod boxed;
#[doc(hidden)]
mod constants;
mod fields;
#[doc(hidden)]
mod kernel;
#[doc(hidden)]
mod layer;
#[cfg(feature = "load")]
mod load;
#[doc(hidden)]
mod math;
#[doc(hidden)]
mod misuse;
mod network;
mod params;
#[doc(hidden)]
mod run;
#[cfg(feature = "serde")]
#[doc(hidden)]
mod serde;
#[doc(hidden)]
mod simd;
mod stream;
#[doc(hidden)]
mod table;
mod unroll;

#[doc(hidden)]
#[path = "private.rs"]
pub mod __private;

pub use argmax::argmax;
#[cfg(feature = "load")]
pub use load::LoadError;
pub use network::{Network, ShapeError};
pub use params::{Layout, Params, ParamsError};
pub use simd::instruction_set;
pub use stream::Stream;

/// Compiles a network: as an expression, or as any number of named types.
///
/// A chain is the input width, then steps joined by `=>`. A width is a literal, a constant or a
/// `{ const expression }`.
///
/// | Step | Meaning |
/// |---|---|
/// | `relu 8` | A dense layer of 8 outputs, then the activation. `linear 8` has none. |
/// | `relu` | The activation alone, as after a norm |
/// | `layer_norm`, `batch_norm` | Optionally with an epsilon: `layer_norm(1e-3)` |
/// | `rms_norm(1e-6)` | With a weight. The epsilon is required. |
/// | `standardize(MEAN, STD)` | `(x - mean) / std`, from constants or from tensors named in quotes |
/// | `standardize("mean", "std" + 0.01)` | With an epsilon. For a variance, `sqrt("var" + 1e-8)`. |
/// | `scale(K)` | Times a number, a constant array or a tensor |
/// | `clip(LOW, HIGH)` | |
/// | `residual(steps)` | `x + steps(x)` |
/// | `lstm 8`, `gru 8`, `rnn 8`, `rnn(relu) 8` | One recurrent layer, which makes the network a [`Stream`] |
/// | `causal_conv(3) 8`, `causal_conv(3, dilation = 2) 8` | A convolution over the last 3 taps in time, which does too |
///
/// The activations mean what they do in PyTorch: `linear`, `relu`, `leaky_relu`, `elu`, `selu`,
/// `gelu`, `gelu_tanh`, `silu`, `mish`, `softplus`, `tanh`, `sigmoid`, `softmax`, `log_softmax`.
///
/// A network has the methods of [`Network`] as its own, and `jacobian`, `vjp` and `trace`. One with
/// memory has those of [`Stream`] instead. Both have `INPUTS`, `OUTPUTS` and `PARAMS`, and with weights
/// as values the methods of [`Params`]. A named type's documentation lists them all, with its steps.
///
/// # Weights as values
///
/// ```
/// use dnn_runtime::network;
///
/// network! {
///     /// Exclusive or.
///     pub struct Xor<2 => relu 2 => linear 1>;
/// }
///
/// static XOR: Xor = Xor::from_layers((&[[1.0; 2]; 2], &[0.0, -1.0]), (&[[1.0, -2.0]], &[0.0]));
/// assert_eq!(XOR.forward(&[1.0, 0.0]), [1.0]);
/// assert_eq!(XOR.forward(&[1.0, 1.0]), [0.0]);
/// ```
///
/// # Weights from a file
///
/// The file is read, checked and embedded at compile time, and the type is a unit struct. Paths
/// are relative to your `Cargo.toml`.
///
/// ```
/// # use dnn_runtime::network;
/// network! {
///     // A chain takes its weights from safetensors, .pt, .npz or .json.
///     pub struct Digits<64 => relu 32 => relu 16 => softmax 10> =
///         "../examples/digits/digits.safetensors";
///
///     // ONNX brings its own architecture. The build fails unless the samples are reproduced.
///     pub struct Policy = "../examples/policy/policy.onnx", check = "../examples/policy/samples.npz";
/// }
///
/// let probabilities = Digits.forward(&[0.5; 64]);
/// let [force] = Policy.forward(&[0.0, 0.0, 0.1, 0.0]);
/// ```
///
/// With `like` in place of `=`, and the feature `load`, the type embeds nothing. Its `from_file` and
/// `from_bytes` take any file that has the same architecture.
///
/// Among the other options are `layers`, `ignore`, `layout`, `outputs`, `state`, `storage` and
/// `precision`. Errors say when one is needed, and `docs/syntax.md` describes them all.
#[macro_export]
macro_rules! network {
    // A procedural macro has no `$crate`, which a renamed dependency needs.
    ($($declarations:tt)*) => {
        $crate::__private::network! { $crate $($declarations)* }
    };
}
