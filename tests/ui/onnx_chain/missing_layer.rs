use dnn_runtime::network;

network! {
    struct Net<3 => linear 2>
        = "fixtures/optimizer/batch_norm_legacy.onnx";
}

fn main() {}
