dnn_runtime::network! {
    struct Net<3 => leaky_relu(SLOPE) 4>;
}

fn main() {}
