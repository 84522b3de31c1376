dnn_runtime::network! {
    struct Net<3
        => tanh 1 => tanh 1 => tanh 1 => tanh 1 => tanh 1 => tanh 1 => tanh 1 => tanh 1 => tanh 1
        => tanh 1 => tanh 1 => tanh 1 => tanh 1 => tanh 1 => tanh 1 => tanh 1 => tanh 1 => tanh 1
        => tanh 1 => tanh 1 => tanh 1 => tanh 1 => tanh 1 => tanh 1 => tanh 1 => tanh 1 => tanh 1
        => linear 2> = "fixtures/binding/many_squares.safetensors";
}

fn main() {}
