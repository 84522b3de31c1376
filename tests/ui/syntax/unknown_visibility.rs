dnn_runtime::network! {
    pub(everyone) struct Net<3 => relu 4>;
}

fn main() {}
