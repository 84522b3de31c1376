//! What every network offers to generic code.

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
