dnn_runtime::network! {
    struct Net<3 => linear 4 => clip(1.0)>;
}

fn main() {}
