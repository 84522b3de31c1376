//! Streams against a naive `f64` reference, on every instruction set of this processor.

use dnn_numerics::{assert_digest, compare_stream};

#[test]
fn cells_of_each_kind_with_each_length_of_a_last_run() {
    assert_digest(
        0x357c_b0b4,
        [
            compare_stream!(1 => lstm 16 => linear 1),
            compare_stream!(3 => gru 8 => lstm 3 => rnn 5),
            compare_stream!(20 => gru 17 => residual(lstm 28 => linear 17)),
        ],
    );
}

#[test]
fn short_and_long_histories() {
    assert_digest(
        0x2ef6_c844,
        [
            compare_stream!(1 => causal_conv(2) 1),
            compare_stream!(2 => causal_conv(3, dilation = 64) 3 => tanh => causal_conv(4, dilation = 43) 17),
            compare_stream!(1 => linear 9 => residual(causal_conv(2, dilation = 7) 9 => relu) => softmax 2),
        ],
    );
}

#[test]
fn history_beside_feedback() {
    assert_digest(
        0x81f7_2d96,
        [compare_stream!(2 => causal_conv(3, dilation = 70) 6 => gru 12 => causal_conv(2) 2)],
    );
}
