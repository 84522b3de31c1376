use super::operators::assert_matches;
use super::{fixture, lower};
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
