const CHANNELS: usize = 4;
const CELLS: usize = 8;

dnn_runtime::network! {
    struct Net<1 => causal_conv(2) CHANNELS => residual(lstm CELLS)>;
}

fn main() {}
