use dnn_runtime::network;

network! {
    struct Net<3 => linear 4>
        = "fixtures/optimizer/heads.onnx";
}

fn main() {}
