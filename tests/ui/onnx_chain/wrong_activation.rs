use dnn_runtime::network;

network! {
    struct Net<3 => gelu 8 => silu 5 => mish 17 => gelu 4 => softplus 6 => softmax 2>
        = "fixtures/optimizer/activations_legacy.onnx";
}

fn main() {}
