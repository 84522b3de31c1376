dnn_runtime::network! {
    struct Net<3 => tanh 3 => tanh 3 => linear 2> = "fixtures/binding/weight_norm_shape.safetensors";
}

fn main() {}
