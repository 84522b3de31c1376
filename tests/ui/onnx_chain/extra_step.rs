use dnn_runtime::network;

network! {
    struct Net<3 => relu 8 => layer_norm => linear 2>
        = "fixtures/optimizer/batch_norm_legacy.onnx";
}

fn main() {}
