dnn_runtime::network! {
    struct Net<3 => relu 16_385>;
}

fn main() {}
