dnn_runtime::network! {
    struct Net;
}

fn main() {}
