dnn_runtime::network! {
    struct <3 => relu 4>;
}

fn main() {}
