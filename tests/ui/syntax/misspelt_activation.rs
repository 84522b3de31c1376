dnn_runtime::network! {
    struct Net<3 => sigmiod 4 => linear 2>;
}

fn main() {}
