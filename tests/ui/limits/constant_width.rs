const HIDDEN: usize = 1_048_577;

dnn_runtime::network! {
    struct Net<3 => relu HIDDEN => linear 2>;
}

fn main() {}
