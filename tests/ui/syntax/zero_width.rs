dnn_runtime::network! {
    struct Net<3 => relu 0 => linear 2>;
}

fn main() {}
