dnn_runtime::network! {
    struct Net<3, relu 4, linear 2>;
}

fn main() {}
