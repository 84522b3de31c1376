const CELLS: usize = 16;

dnn_runtime::network! {
    struct Net<3 => gru CELLS => linear 2> = "fixtures/temporal/torch_gru.safetensors";
}

fn main() {}
