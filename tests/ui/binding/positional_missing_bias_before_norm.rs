dnn_runtime::network! {
    struct Net<3 => linear 4 => batch_norm(1e-5) => tanh => linear 4 => layer_norm(1e-5) => linear 2> = "fixtures/binding/norms.npz";
}

fn main() {}
