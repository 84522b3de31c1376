const HIDDEN: usize = 8_192;

dnn_runtime::network! {
    struct Net<HIDDEN => relu HIDDEN>;
}

fn main() {}
