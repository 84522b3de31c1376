use dnn_runtime::network;

network! {
    struct Net<4 => relu 8 => linear 2>
        = "fixtures/optimizer/batch_norm_legacy.onnx";
}

fn main() {}
