//! Makes the compiler generate code for each kind of kernel, on targets that `.ci/targets` cannot run.

#![no_std]

dnn_runtime::network! {
    pub struct Tiny<4 => relu 6 => linear 2>;

    pub struct Halves<64 => relu 32 => relu 16 => softmax 10> = "../../../examples/digits/digits.safetensors", storage = f16;

    pub struct Smooth<8 => gelu 100 => layer_norm => tanh 40 => sigmoid 3>;

    pub struct Memory<1 => causal_conv(3, dilation = 4) 5 => lstm 6>;

    pub struct Onnx = "../../../examples/policy/policy.onnx";

    pub struct Int8 = "../../fixtures/quantized/layers.tflite";

    pub struct Int16 = "../../fixtures/onnx/wide_filters.onnx", precision = int16;
}

macro_rules! entry_points {
    ($($name:ident: $network:ident),*) => {$(
        // A function that may be inlined is compiled only where it is called.
        #[inline(never)]
        pub fn $name(
            network: &$network,
            inputs: &[[f32; $network::INPUTS]],
            outputs: &mut [[f32; $network::OUTPUTS]],
        ) -> [f32; $network::OUTPUTS] {
            network.forward_batch(inputs, outputs);
            network.forward(&inputs[0])
        }
    )*};
}

entry_points!(tiny: Tiny, halves: Halves, smooth: Smooth, onnx: Onnx, int8: Int8, int16: Int16);

#[inline(never)]
pub fn memory(
    network: &Memory,
    states: &mut [MemoryState],
    inputs: &[[f32; 1]],
    outputs: &mut [[f32; 6]],
) {
    network.run(&mut states[0], inputs, outputs);
    network.step_batch(states, inputs, outputs);
}
