use dnn_runtime::network;

const LIMIT: f32 = 10.0;

network! {
    struct Net<3 => standardize("mean", "std") => clip(-5, LIMIT)
        => linear 8 => layer_norm => residual(relu 12 => linear 8) => tanh 2>
        = "fixtures/optimizer/policy_legacy.onnx";
}

fn main() {}
