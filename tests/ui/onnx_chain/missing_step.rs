use dnn_runtime::network;

network! {
    struct Net<3 => clip(-5, 5)
        => linear 8 => layer_norm => residual(relu 12 => linear 8) => tanh 2>
        = "fixtures/optimizer/policy_legacy.onnx";
}

fn main() {}
