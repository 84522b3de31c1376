//! Inference allocates nothing, not even on the first call.

use std::hint::black_box;

use dnn_runtime::{Layout, Stream, argmax, network};

network! {
    struct Narrow<64 => relu 32 => relu 16 => softmax 10> = "examples/digits/digits.safetensors";
    struct Wide<64 => gelu 300 => layer_norm => relu 70 => log_softmax 10>;
    struct Memory<1 => causal_conv(3) 8 => gru 8 => linear 1>;
    struct Amp = "examples/amp/amp.nam";
}

macro_rules! allocations {
    ($net:expr) => {{
        let (x, mut y) = (vec![[0.5; 64]; 50], vec![[0.0; 10]; 50]);
        let (column, mut columns) = ([0.5; 50], [[0.0; 50]; 10]);
        let counted = allocation_counter::measure(|| {
            black_box(argmax(&$net.forward(&x[0])));
            black_box($net.trace(&x[0]));
            black_box(($net.vjp(&x[0], &y[0]), $net.jacobian(&x[0])));
            $net.forward_batch(&x, &mut y);
            $net.forward_columns([&column; 64], columns.each_mut().map(|column| &mut column[..]));
        });
        counted.count_total
    }};
}

fn allocations_of_stream(stream: &impl Stream<1, 1>) -> u64 {
    let (x, mut y, mut states) = ([[0.5]; 90], [[0.0]; 90], vec![stream.state(); 90]);
    let counted = allocation_counter::measure(|| {
        black_box(stream.step(&mut stream.state(), &x[0]));
        stream.run(&mut states[0], &x, &mut y);
        stream.step_batch(&mut states, &x, &mut y);
        stream.reset(&mut states[0]);
    });
    counted.count_total
}

#[test]
fn inference_allocates_nothing() {
    let counted = allocation_counter::measure(|| drop(black_box(Box::new(1))));
    assert_eq!(counted.count_total, 1, "the allocator must be counting");

    let wide = Wide::boxed_from_params(Layout::InOut, &vec![0.01; Wide::PARAMS]).unwrap();
    assert_eq!(allocations!(Narrow), 0);
    assert_eq!(allocations!(wide), 0);
    assert_eq!(allocations_of_stream(&Amp), 0);
    assert_eq!(allocations_of_stream(&Memory::from_params(Layout::InOut, &[0.01; _])), 0);
}
