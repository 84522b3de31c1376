dnn_runtime::network! {
    struct Net<3 => 4 => linear 2>;
}

fn main() {}
