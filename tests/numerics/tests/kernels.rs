//! Every entry point against a naive `f64` reference, on every instruction set of this processor.

use dnn_numerics::{assert_digest, compare};

#[test]
fn tiny_layers() {
    assert_digest(
        0xc81b_0562,
        [
            compare!(1 => linear 1),
            compare!(2 => tanh 1 => sigmoid 2 => softmax 3),
            compare!(5 => relu 7 => leaky_relu 8 => log_softmax 9),
        ],
    );
}

#[test]
fn widths_around_a_vector() {
    assert_digest(
        0x5eab_f75a,
        [
            compare!(15 => elu 17 => silu 16 => softmax 15),
            compare!(17 => gelu 33 => mish 31 => softmax 33),
        ],
    );
}

#[test]
fn narrow_layers_split_their_sums() {
    assert_digest(
        0x768e_8483,
        [
            compare!(131 => linear 1),
            compare!(100 => selu 2 => softplus 67 => gelu_tanh 5),
            compare!(35 => tanh 64 => sigmoid 12),
        ],
    );
}

#[test]
fn wide_layers_have_several_panels() {
    assert_digest(
        0x3bb1_805a,
        [compare!(3 => tanh 129 => linear 2), compare!(67 => elu(0.5) 300 => linear 17)],
    );
}

#[test]
fn layers_beyond_l1_have_half_panels() {
    assert_digest(
        0xb105_84da,
        [
            compare!(67 => relu 128 => linear 256),
            compare!(197 => tanh 64),
            compare!(403 => linear 32),
        ],
    );
}

#[test]
fn zeros_after_relu_are_skipped() {
    assert_digest(
        0x2c68_9c74,
        [
            compare!(4 => relu 33 => relu 49 => linear 100),
            compare!(9 => relu 130 => relu 145 => softmax 3),
        ],
    );
}

#[test]
fn norms_clips_and_residuals() {
    assert_digest(
        0x51e9_f143,
        [
            compare!(3 => layer_norm => linear 37 => layer_norm(1e-3) => relu => clip(0.1, 1.5) => linear 6),
            compare!(6 => residual(tanh 20 => residual(relu 20) => linear 6) => log_softmax),
        ],
    );
}

#[test]
fn zeros_among_wide_inputs_are_skipped() {
    assert_digest(
        0xa7d9_13de,
        [compare!(133 => linear 150), compare!(331 => tanh 40), compare!(1031 => linear 13)],
    );
}
