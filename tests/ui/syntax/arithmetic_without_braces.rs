dnn_runtime::network! {
    struct Net<3 => relu 2 * 4>;
}

fn main() {}
