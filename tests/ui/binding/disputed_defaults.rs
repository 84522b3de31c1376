dnn_runtime::network! {
    struct Net<3 => leaky_relu 3 => batch_norm => gelu 3 => layer_norm => linear 2> = "fixtures/binding/keras_positional.npz";
}

fn main() {}
