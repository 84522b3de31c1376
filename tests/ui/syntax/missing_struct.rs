dnn_runtime::network! {
    pub Net<3 => relu 4>;
}

fn main() {}
