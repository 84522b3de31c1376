use dnn_runtime::network;

const MEAN: [f32; 3] = [1000.0, -2.0, 0.0];
const STD: [f32; 3] = [9.0, 0.25, 49.0];

network! {
    struct Net<3 => standardize(MEAN, STD) => clip(-5, 5)
        => linear 8 => layer_norm => residual(relu 12 => linear 8) => tanh 2>
        = "fixtures/optimizer/policy_legacy.onnx";
}

fn main() {}
