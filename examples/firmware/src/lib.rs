//! What the programs share: they talk to QEMU through semihosting.

#![no_std]

use cortex_m_semihosting::debug::{self, EXIT_FAILURE, EXIT_SUCCESS};

dnn_runtime::network! {
    /// The classifier of `examples/digits`. Its weights stay in flash.
    pub struct Digits<64 => relu 32 => relu 16 => softmax 10> = "../digits/digits.safetensors";

    pub struct Demo<3 => tanh 4 => tanh 5 => softmax 2>;

    /// A GRU of PyTorch's, without biases.
    pub struct Gru<3 => gru 3> = "../../tests/fixtures/temporal/torch_no_bias.safetensors";

    /// MLPerf Tiny's keyword spotter, with random weights. It computes with integers alone.
    pub struct Keywords = "../../tests/fixtures/quantized/keyword_spotter.tflite";
}

pub fn exit(success: bool) -> ! {
    loop {
        debug::exit(if success { EXIT_SUCCESS } else { EXIT_FAILURE });
    }
}

/// Parameters from -0.25 to 0.25.
pub const fn parameters<const N: usize>() -> [f32; N] {
    let (mut params, mut index) = ([0.0; N], 0);
    while index < N {
        params[index] = (index * 37 % 101) as f32 / 200.0 - 0.25;
        index += 1;
    }
    params
}
