dnn_runtime::network! {
    struct Net<3 => tanh 4 => linear 2> = "fixtures/binding/interleaved.npz";
}

fn main() {}
