dnn_runtime::network! {
    struct Net<16_384 => relu 16_384>;
}

fn main() {}
