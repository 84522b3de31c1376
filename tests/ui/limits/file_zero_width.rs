const OUTPUTS: usize = 0;

dnn_runtime::network! {
    struct Net<3 => linear OUTPUTS> = "fixtures/binding/empty_layer.safetensors";
}

fn main() {}
