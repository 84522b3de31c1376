dnn_runtime::network! {
    struct Net<3>;
}

fn main() {}
