dnn_runtime::network! {
    struct Net<2 => linear 1> = "fixtures/files/protocol_0.pt";
}

fn main() {}
