dnn_runtime::network! {
    struct Net<3 => linear 4 => batch_norm => tanh => linear 4 => layer_norm => linear 2> = "fixtures/binding/negative_variance.safetensors";
}

fn main() {}
