//! Inference allocates nothing, not even on the first call.

use std::hint::black_box;

use dnn_runtime::{Layout, argmax, network};

network! {
    struct Narrow<64 => relu 32 => relu 16 => softmax 10> = "examples/digits/digits.safetensors";
    struct Wide<64 => gelu 300 => layer_norm => relu 70 => log_softmax 10>;
}

macro_rules! allocations {
    ($net:expr) => {{
        let (x, mut y) = (vec![[0.5; 64]; 50], vec![[0.0; 10]; 50]);
        let (column, mut columns) = ([0.5; 50], [[0.0; 50]; 10]);
        let counted = allocation_counter::measure(|| {
            black_box(argmax(&$net.forward(&x[0])));
            black_box($net.trace(&x[0]));
            $net.forward_batch(&x, &mut y);
            $net.forward_columns([&column; 64], columns.each_mut().map(|column| &mut column[..]));
        });
        counted.count_total
    }};
}

#[test]
fn inference_allocates_nothing() {
    let counted = allocation_counter::measure(|| drop(black_box(Box::new(1))));
    assert_eq!(counted.count_total, 1, "the allocator must be counting");

    let wide = Wide::boxed_from_params(Layout::InOut, &vec![0.01; Wide::PARAMS]).unwrap();
    assert_eq!(allocations!(Narrow), 0);
    assert_eq!(allocations!(wide), 0);
}
