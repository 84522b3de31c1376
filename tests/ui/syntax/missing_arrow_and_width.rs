dnn_runtime::network! {
    struct Net<3 => relu linear 2>;
}

fn main() {}
