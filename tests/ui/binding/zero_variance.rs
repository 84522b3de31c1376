dnn_runtime::network! {
    struct Net<3 => linear 4 => batch_norm(0) => tanh => linear 4 => layer_norm => linear 2> = "fixtures/binding/zero_variance.safetensors";
}

fn main() {}
