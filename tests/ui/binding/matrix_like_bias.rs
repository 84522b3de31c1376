dnn_runtime::network! {
    struct Net<3 => tanh 3> = "fixtures/binding/matrix_like_bias.npz",
        layout = out_in;
}

fn main() {}
