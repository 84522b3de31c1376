//! What every network offers to generic code.

use core::fmt;

/// A network from `INPUTS` numbers to `OUTPUTS` numbers.
///
/// Each network also has these methods as its own, so only generic code needs this trait. An
/// example gives the same bits from all of them. None allocates. Only [`network!`](crate::network!)
/// is meant to implement it: cargo features add methods.
///
/// ```
/// use dnn_runtime::{Layout, Network, argmax, network};
///
/// fn classify<const I: usize, const O: usize>(net: &impl Network<I, O>, x: &[f32; I]) -> Option<usize> {
///     argmax(&net.forward(x))
/// }
///
/// let sign = network!(1 => softmax 2).with_params(Layout::InOut, &[-1.0, 1.0, 0.0, 0.0]);
/// assert_eq!(classify(&sign, &[3.0]), Some(1));
/// ```
#[diagnostic::on_unimplemented(note = "a network with memory implements `Stream` instead")]
pub trait Network<const INPUTS: usize, const OUTPUTS: usize>: Send + Sync {
    /// Runs one example.
    #[must_use]
    fn forward(&self, input: &[f32; INPUTS]) -> [f32; OUTPUTS];

    /// Runs a batch that has one example in each row.
    ///
    /// # Panics
    ///
    /// Before writing anything, if the slices differ in length.
    #[track_caller]
    fn forward_batch(&self, inputs: &[[f32; INPUTS]], outputs: &mut [[f32; OUTPUTS]]);

    /// As [`forward_batch`](Self::forward_batch), for rows that follow each other in one slice.
    ///
    /// # Errors
    ///
    /// Before writing anything, unless both slices are the same number of whole rows.
    #[inline]
    fn forward_flat(&self, inputs: &[f32], outputs: &mut [f32]) -> Result<(), ShapeError> {
        let (rows, []) = inputs.as_chunks() else {
            return Err(ShapeError::PartialRow { len: inputs.len(), width: INPUTS });
        };
        let (expected, found) = (rows.len().saturating_mul(OUTPUTS), outputs.len());
        if found != expected {
            return Err(ShapeError::WrongOutputLength { expected, found });
        }
        self.forward_batch(rows, outputs.as_chunks_mut().0);
        Ok(())
    }

    /// Runs a batch that has one slice for each feature, and one example at each position.
    ///
    /// # Panics
    ///
    /// Before writing anything, if the slices differ in length.
    #[track_caller]
    fn forward_columns(&self, inputs: [&[f32]; INPUTS], outputs: [&mut [f32]; OUTPUTS]);

    /// As [`forward_batch`](Self::forward_batch), on rayon's pool if the batch is large enough to
    /// gain from it. Rayon itself may allocate.
    ///
    /// # Panics
    ///
    /// Before writing anything, if the slices differ in length.
    #[cfg(feature = "rayon")]
    #[track_caller]
    fn par_forward_batch(&self, inputs: &[[f32; INPUTS]], outputs: &mut [[f32; OUTPUTS]]);
}

/// Why [`Network::forward_flat`] refused its slices.
///
/// ```
/// use dnn_runtime::{Layout, ShapeError, network};
///
/// let net = network!(2 => linear 1).with_params(Layout::InOut, &[1.0, 1.0, 0.0]);
/// let error = net.forward_flat(&[1.0, 2.0, 3.0], &mut [0.0]).unwrap_err();
/// assert_eq!(error, ShapeError::PartialRow { len: 3, width: 2 });
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ShapeError {
    /// The inputs end within a row.
    PartialRow {
        /// The length of the inputs.
        len: usize,
        /// The network's `INPUTS`.
        width: usize,
    },
    /// The outputs are too short or too long for the rows of the inputs.
    WrongOutputLength {
        /// The rows times the network's `OUTPUTS`.
        expected: usize,
        /// The length of the outputs.
        found: usize,
    },
}

impl fmt::Display for ShapeError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::PartialRow { len, width } => {
                write!(f, "{len} inputs are not whole rows of {width}")
            }
            Self::WrongOutputLength { expected, found } => {
                write!(f, "the inputs give {expected} outputs, but the slice for them has {found}")
            }
        }
    }
}

impl core::error::Error for ShapeError {}
