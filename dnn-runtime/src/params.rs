//! Weights as one flat list of values.

use core::fmt;

/// The order of a weight matrix in a flat list of parameters.
///
/// The list goes step by step, with each step's weights before its biases. Both layouts have the
/// same length, so there is no default.
///
/// A recurrent layer has PyTorch's `weight_ih`, `weight_hh`, `bias_ih` and `bias_hh`, with PyTorch's
/// order of gates in either layout. A convolution's weights are `[tap][input][output]` in `InOut`,
/// and `[output][input][tap]` in `OutIn`.
///
/// ```
/// use dnn_runtime::{Layout, network};
///
/// let params = [1.0, 2.0, 3.0, 4.0, 0.0, 0.0];
/// let in_out = network!(2 => linear 2).with_params(Layout::InOut, &params);
/// let out_in = network!(2 => linear 2).with_params(Layout::OutIn, &params);
/// assert_eq!(in_out.forward(&[1.0, 0.0]), [1.0, 2.0]);
/// assert_eq!(out_in.forward(&[1.0, 0.0]), [1.0, 3.0]);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Layout {
    /// The weights from input 0 to each output, then those from input 1, and so on. Keras and
    /// scikit-learn flatten to this.
    InOut,
    /// The weights into output 0, then those into output 1, and so on. PyTorch's
    /// `parameters_to_vector` gives this.
    OutIn,
}

/// A network whose weights are values, for generic code that mutates and breeds networks.
///
/// Each such network also has these items as its own. Only [`network!`](crate::network!) is meant
/// to implement the trait: cargo features add methods.
///
/// ```
/// use dnn_runtime::{Layout, Params, network};
///
/// fn average<N: Params>(a: &N, b: &N) -> N {
///     let (mut child, mut other) = (a.clone(), b.params(Layout::OutIn));
///     child.map_params(Layout::OutIn, |_, own| (own + other.next().unwrap()) / 2.0);
///     child
/// }
///
/// network! { struct Line<1 => linear 1>; }
/// let (a, b) = (Line::from_fn(Layout::OutIn, |_| 1.0), Line::from_fn(Layout::OutIn, |_| 3.0));
/// assert_eq!(average(&a, &b).forward(&[1.0]), [4.0]);
/// ```
#[diagnostic::on_unimplemented(
    note = "only a network that is declared without a file has `Params`"
)]
pub trait Params: Clone + Send + Sync {
    /// The weights and biases in all steps.
    const PARAMS: usize;

    /// The parameters, in flat order.
    fn params(&self, layout: Layout) -> impl ExactSizeIterator<Item = f32> + Clone;

    /// Replaces all the parameters.
    ///
    /// # Errors
    ///
    /// If the length is not `PARAMS`, or a parameter is NaN or infinite. The network is then as it
    /// was.
    fn load_params(&mut self, layout: Layout, params: &[f32]) -> Result<(), ParamsError>;

    /// A network of what `param` gives for each index in turn, built on the stack.
    ///
    /// # Panics
    ///
    /// If a parameter is NaN or infinite.
    #[must_use]
    #[track_caller]
    fn from_fn(layout: Layout, param: impl FnMut(usize) -> f32) -> Self;

    /// Replaces each parameter in turn by what `map` makes of its index and its value.
    ///
    /// # Panics
    ///
    /// If a result is NaN or infinite. That parameter and the later ones are then as they were.
    #[track_caller]
    fn map_params(&mut self, layout: Layout, map: impl FnMut(usize, f32) -> f32);

    /// A copy on the heap, without passing through the stack.
    #[cfg(feature = "alloc")]
    #[must_use]
    fn boxed_clone(&self) -> alloc::boxed::Box<Self>;
}

/// Why a list of parameters was refused.
///
/// ```
/// use dnn_runtime::{Layout, ParamsError, network};
///
/// let mut net = network!(1 => linear 1).with_params(Layout::InOut, &[2.0, 1.0]);
/// let error = net.load_params(Layout::InOut, &[3.0]).unwrap_err();
/// assert_eq!(error, ParamsError::WrongLength { expected: 2, found: 1 });
/// assert_eq!(net.forward(&[1.0]), [3.0]);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ParamsError {
    /// The list is too short or too long.
    WrongLength {
        /// The network's `PARAMS`.
        expected: usize,
        /// The list's length.
        found: usize,
    },
    /// A parameter is NaN or infinite.
    NotFinite {
        /// The position of the first such parameter.
        index: usize,
    },
}

impl fmt::Display for ParamsError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::WrongLength { expected, found } => {
                write!(f, "the network has {expected} parameters, but {found} were given")
            }
            Self::NotFinite { index } => write!(f, "parameter {index} is NaN or infinite"),
        }
    }
}

impl core::error::Error for ParamsError {}

pub const NOT_FINITE: &str = "a parameter is NaN or infinite";

/// Whether `params` are `expected` finite numbers.
pub fn check_params(params: &[f32], expected: usize) -> Result<(), ParamsError> {
    if params.len() != expected {
        return Err(ParamsError::WrongLength { expected, found: params.len() });
    }
    // Without an early exit, the loop takes whole vectors.
    if params.iter().fold(true, |all, param| all & param.is_finite()) {
        return Ok(());
    }
    first_not_finite(params).map_or(Ok(()), |index| Err(ParamsError::NotFinite { index }))
}

/// For the constructors that return no `Result`.
#[track_caller]
pub const fn assert_finite(params: &[f32]) {
    assert!(all_finite(params), "{}", NOT_FINITE);
}

/// Whether none is NaN or infinite.
pub const fn all_finite(numbers: &[f32]) -> bool {
    first_not_finite(numbers).is_none()
}

const fn first_not_finite(params: &[f32]) -> Option<usize> {
    // No calls in this loop: each would count towards the limit on constant evaluation.
    let (mut index, count) = (0, params.len());
    while index < count {
        let f32::MIN..=f32::MAX = params[index] else { return Some(index) };
        index += 1;
    }
    None
}
