dnn_runtime::network! {
    struct Net<3 => linear 4 => batch_norm => tanh 4 => linear 2> = "fixtures/binding/plain.safetensors";
}

fn main() {}
