const CLASSES: usize = 1;

dnn_runtime::network! {
    struct Net<3 => softmax CLASSES>;
}

fn main() {}
