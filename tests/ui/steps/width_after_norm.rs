dnn_runtime::network! {
    struct Net<3 => linear 4 => layer_norm 4>;
}

fn main() {}
