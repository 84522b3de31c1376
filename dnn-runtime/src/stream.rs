//! What every network with memory offers to generic code.

/// A network with memory, which takes `INPUTS` numbers and gives `OUTPUTS` at each time step.
///
/// The weights are in the network and the memory is in a [`State`](Self::State), so one network
/// serves any number of voices or agents. Each stream also has these methods as its own, so only
/// generic code needs this trait. The bits are the same however time is cut into calls, and only
/// `boxed_state` allocates. Only [`network!`](crate::network!) is meant to implement it: cargo
/// features add methods.
///
/// ```
/// use dnn_runtime::{Layout, Stream, network};
///
/// fn impulse_response(filter: &impl Stream<1, 1>) -> [[f32; 1]; 4] {
///     let mut response = [[0.0]; 4];
///     filter.run(&mut filter.state(), &[[1.0], [0.0], [0.0], [0.0]], &mut response);
///     response
/// }
///
/// let echo = network!(1 => causal_conv(2, dilation = 2) 1).with_params(Layout::OutIn, &[0.5, 1.0, 0.0]);
/// assert_eq!(impulse_response(&echo), [[1.0], [0.0], [0.5], [0.0]]);
/// ```
pub trait Stream<const INPUTS: usize, const OUTPUTS: usize>: Send + Sync {
    /// What one stream remembers. It never holds a subnormal number.
    type State: Clone + core::fmt::Debug + Send + Sync + 'static;

    /// The resting state, from which a sequence starts.
    #[must_use]
    fn state(&self) -> Self::State;

    /// The resting state on the heap, without passing through the stack.
    #[cfg(feature = "alloc")]
    #[must_use]
    fn boxed_state(&self) -> alloc::boxed::Box<Self::State>;

    /// Puts a state back to rest, without passing it through the stack.
    fn reset(&self, state: &mut Self::State);

    /// Runs one time step.
    fn step(&self, state: &mut Self::State, input: &[f32; INPUTS]) -> [f32; OUTPUTS];

    /// Runs consecutive time steps, one in each row.
    ///
    /// # Panics
    ///
    /// Before changing anything, if the slices differ in length.
    #[track_caller]
    fn run(
        &self,
        state: &mut Self::State,
        inputs: &[[f32; INPUTS]],
        outputs: &mut [[f32; OUTPUTS]],
    );

    /// Runs one time step of independent streams, one in each row.
    ///
    /// # Panics
    ///
    /// Before changing anything, if the slices differ in length.
    #[track_caller]
    fn step_batch(
        &self,
        states: &mut [Self::State],
        inputs: &[[f32; INPUTS]],
        outputs: &mut [[f32; OUTPUTS]],
    );

    /// The steps in a second of the audio that it was trained on, if its file says.
    fn sample_rate(&self) -> Option<f32>;

    /// A capture's loudness in decibels, if its file says.
    fn loudness(&self) -> Option<f32>;
}
