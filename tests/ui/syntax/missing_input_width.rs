dnn_runtime::network! {
    struct Net<relu 4 => linear 2>;
}

fn main() {}
