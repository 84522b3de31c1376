use dnn_runtime::network;

const HIDDEN: usize = 16;

network! {
    struct Net<3 => relu HIDDEN => linear 2>
        = "fixtures/optimizer/batch_norm_legacy.onnx";
}

fn main() {}
