//! The amplifier.

dnn_runtime::network! {
    /// A diode distortion, as a WaveNet has learnt it.
    pub struct Amp = "examples/amp/amp.nam";
}
