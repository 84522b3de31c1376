use dnn_runtime::network;

network! {
    struct Wide<1 => relu 300_000 => linear 1>;
}

fn with_scratch(net: &Wide, scratch: &mut [f32; Wide::SCRATCH]) {
    net.forward_with_scratch(&[0.0], &mut [0.0], scratch);
}

fn on_the_stack(net: &Wide) {
    let _ = net.forward(&[0.0]);
    net.forward_batch(&[[0.0]], &mut [[0.0]]);
}

fn main() {}
