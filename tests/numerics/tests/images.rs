//! Stencils and loops against ONNX Runtime's numbers, on every instruction set of this processor.

use dnn_numerics::{assert_digest, compare_examples};

#[test]
fn convolutions_pooling_and_a_loop_in_each_direction() {
    dnn_runtime::network! { struct Net = concat!(env!("FIXTURES"), "/onnx/images.onnx"); }
    let examples = include_str!("../../fixtures/onnx/images.txt");
    assert_digest(0xe544_f02b, [compare_examples(&Net, "images.txt", examples, 2e-6)]);
}
