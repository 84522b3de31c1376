dnn_runtime::network! {
    struct Net<3 => linear 4 => linear>;
}

fn main() {}
