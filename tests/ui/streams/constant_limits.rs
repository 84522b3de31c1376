const WIDE: usize = 2048;

dnn_runtime::network! {
    struct LongMemory<WIDE => causal_conv(2, dilation = 4097) 1>;
    struct WideWindow<WIDE => causal_conv(513) 1>;
}

fn main() {}
