dnn_runtime::network! {
    struct Net<3 => relu 4 =>>;
}

fn main() {}
