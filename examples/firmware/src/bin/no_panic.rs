//! Links only if inference has no path to a panic: the handler calls a symbol that does not exist.

#![no_std]
#![no_main]

use core::hint::black_box;

use dnn_runtime::{Layout, network};
use firmware::{Demo, Digits, Gru, parameters};

network! {
    struct Everything<
        35 => layer_norm => relu 70 => relu 150 => gelu 9 => residual(elu 3 => mish 9) => silu 2
            => softplus 5 => clip(0.0, 1.0) => sigmoid 17 => log_softmax 3
    >;
    struct Half<64 => relu 32 => relu 16 => softmax 10> = "../digits/digits.safetensors", storage = f16;
    struct Policy = "../policy/policy.onnx";

    // These add loops over rows, products, lookups, copies, reductions, stencils, scans and the
    // other functions.
    struct Activations = "../../tests/fixtures/onnx/activations.onnx";
    struct Arithmetic = "../../tests/fixtures/onnx/arithmetic.onnx";
    struct Layers = "../../tests/fixtures/onnx/layers.onnx";
    struct Images = "../../tests/fixtures/onnx/images.onnx";
    struct Movement = "../../tests/fixtures/onnx/movement.onnx";

    struct Memory<2 => causal_conv(2) 5 => residual(causal_conv(3, dilation = 9) 5) => gru 20 => lstm 6>;

    struct Quantized = "../../tests/fixtures/quantized/layers.tflite";
    struct Functions = "../../tests/fixtures/quantized/functions.tflite";
    struct WakeWord = "../../tests/fixtures/quantized/wake_word.tflite";
    struct Int16 = "../../tests/fixtures/onnx/wide_filters.onnx", precision = int16;
    struct Amp = "../amp/amp.nam";
}

static DEMO: Demo = Demo::from_params(Layout::InOut, &parameters());
static EVERYTHING: Everything = Everything::from_params(Layout::InOut, &parameters());
static MEMORY: Memory = Memory::from_params(Layout::InOut, &parameters());

#[cortex_m_rt::entry]
fn main() -> ! {
    let (mut gru, mut memory, mut amp) =
        (Gru.state(), [MEMORY.state(), MEMORY.state()], Amp.state());
    loop {
        black_box(Gru.step(&mut gru, black_box(&[0.0; 3])));
        // As arrays, these have lengths that are known to be equal.
        let (x, mut y) = black_box(([[0.0; 2]; 2], [[0.0; 6]; 2]));
        MEMORY.step_batch(&mut memory, &x, &mut y);
        let (samples, mut played) = black_box(([[0.0]; 8], [[0.0]; 8]));
        Amp.run(&mut amp, &samples, &mut played);
        black_box((y, played));
        Amp.reset(black_box(&mut amp));
        black_box(DEMO.forward(black_box(&[0.0; 3])));
        black_box(Digits.forward(black_box(&[0.0; 64])));
        black_box(Half.forward(black_box(&[0.0; 64])));
        black_box(Policy.forward(black_box(&[0.0; Policy::INPUTS])));
        black_box(Activations.forward(black_box(&[0.0; Activations::INPUTS])));
        black_box(Arithmetic.forward(black_box(&[0.0; Arithmetic::INPUTS])));
        black_box(Images.forward(black_box(&[0.0; Images::INPUTS])));
        black_box(Movement.forward(black_box(&[0.0; Movement::INPUTS])));
        Layers.forward_with_scratch(
            black_box(&[0.0; Layers::INPUTS]),
            black_box(&mut [0.0; Layers::OUTPUTS]),
            black_box(&mut [0.0; Layers::SCRATCH]),
        );
        black_box(Int16.forward(black_box(&[0.0; _])));
        black_box(Quantized.forward(black_box(&[0.0; _])));
        black_box(Functions.forward_quantized(black_box(&[0; _])));
        black_box(WakeWord.step_quantized(black_box(&mut WakeWord.state()), black_box(&[0; _])));
        black_box(EVERYTHING.jacobian(black_box(&[0.0; 35])));
        black_box(Images.vjp(black_box(&[0.0; _]), black_box(&[0.0; _])));
        black_box(Policy.vjp(black_box(&[0.0; _]), black_box(&[0.0; _])));
        let outputs = black_box(EVERYTHING.forward(black_box(&[0.0; 35])));
        if cfg!(feature = "panics") {
            black_box(outputs[black_box(0)]);
        }
    }
}

#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    unsafe extern "C" {
        safe fn forward_can_panic() -> !;
    }
    forward_can_panic()
}
