const HIDDEN: usize = 5;

dnn_runtime::network! {
    struct Net<3 => tanh HIDDEN => tanh HIDDEN => linear 2> = "fixtures/binding/plain.safetensors";
}

fn main() {}
