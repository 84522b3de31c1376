dnn_runtime::network! {
    struct Net<3 => leaky_relu(0.1, 0.2) 4>;
}

fn main() {}
