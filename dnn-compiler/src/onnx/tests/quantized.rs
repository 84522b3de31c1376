use super::operators::assert_matches;
use super::{edited, fixture, lower};
use crate::graph::{Op, Quantized};
use crate::testing::optimize;

#[test]
fn quantized_operators_match_onnx_runtime() {
    assert_matches("quantized", &fixture("quantized.onnx"));
}

#[test]
fn only_the_ends_and_softmax_are_left_in_floats() {
    let model = fixture("quantized.onnx");
    let conversions = |case| {
        let graph = optimize(lower(&model, &[case]).unwrap().network).graph;
        let converts = |op: &&Op| matches!(op, Op::Quantized(Quantized::Dequantize(_), _));
        graph.all_ops().into_iter().filter(converts).count()
    };
    for case in [
        "depthwise",
        "matmul_and_bias",
        "residual",
        "product",
        "max_pool",
        "mean",
        "sigmoid",
        "concat",
    ] {
        assert_eq!(conversions(case), 1, "{case}");
    }
    assert_eq!(conversions("softmax"), 2);
}

#[test]
fn a_large_layer_is_fused_as_a_small_one_is() {
    let model = edited("integer_ends.onnx", |_, graph| {
        for tensor in graph.initializers.iter_mut().filter(|tensor| tensor.dims.first() == Some(&4))
        {
            (tensor.dims[0], tensor.raw) = (4 * 500, tensor.raw.repeat(500));
        }
    });
    let graph = optimize(lower(&model, &[]).unwrap().network).graph;
    let is_layer = |op: &Op| matches!(op, Op::Quantized(Quantized::Filter { .. }, _));
    assert!(graph.all_ops().into_iter().any(is_layer), "{graph}");
}
