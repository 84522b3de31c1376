dnn_runtime::network! {
    struct Net<3 => leaky_relu(1e39) 4>;
}

fn main() {}
