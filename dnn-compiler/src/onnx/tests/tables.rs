//! Each total is what the trainer counts, which the fixtures' scripts print.

use super::{fixture, lower};
use crate::describe::layers;

#[track_caller]
fn assert_rows(model: &str, total: usize, expected: &[&str]) {
    let import = lower(&fixture(&format!("exported/{model}.onnx")), &[]).unwrap();
    let rows = layers(&import.network, import.modules);
    let lines = Vec::from_iter(rows.iter().map(|row| row.cells().join(" ").trim_end().to_owned()));
    assert!(lines == expected, "{lines:#?}");
    assert_eq!(rows.iter().map(|row| row.params).sum::<usize>(), total);
}

#[test]
fn a_convolution_shares_its_row_with_its_activation() {
    assert_rows(
        "image_legacy",
        225,
        &[
            "conv(kernel = [3, 3], stride = [2, 2]) clip(0, 6) [1, 2, 8, 8] [1, 4, 4, 4] 76 stem.0",
            "conv(kernel = [3, 3], groups = 4) [1, 4, 4, 4] [1, 4, 4, 4] 36 depthwise",
            "group_norm silu [1, 4, 4, 4] [1, 4, 4, 4] 8 norm",
            "mean [1, 4, 4, 4] [1, 4, 1, 1] 0",
            "conv hard_sigmoid [1, 4, 1, 1] [1, 4, 1, 1] 20 excite",
            "mul [1, 4, 4, 4] [1, 4, 1, 1] [1, 4, 4, 4] 0",
            "add [1, 4, 4, 4] [1, 4, 4, 4] [1, 4, 4, 4] 0",
            "resize [1, 4, 4, 4] [1, 4, 8, 8] 0",
            "conv_transpose(kernel = [2, 2], stride = [2, 2]) [1, 4, 8, 8] [1, 2, 16, 16] 34 up",
            "max_pool(kernel = [3, 3], stride = [4, 4]) [1, 2, 16, 16] [1, 2, 4, 4] 0",
            "slice [1, 2, 4, 4] [1, 2, 2, 4] 0",
            "flatten [1, 2, 2, 4] [1, 16] 0",
            "linear softmax [1, 16] [1, 3] 51 head",
        ],
    );
}

#[test]
fn attention_is_one_row() {
    assert_rows(
        "tokens_legacy",
        266,
        &[
            "bidirectional lstm [5, 1, 3] [5, 2, 1, 2] 112 lstm",
            "linear [5, 1, 4] [5, 1, 12] 60 encoder.self_attn",
            "attention [1, 2, 5, 2] [1, 2, 2, 5] [1, 2, 5, 2] [1, 2, 5, 2] 0 encoder.self_attn",
            "linear [5, 1, 4] [5, 1, 4] 20 encoder.self_attn.out_proj",
            "add [1, 5, 4] [1, 5, 4] [1, 5, 4] 0 encoder",
            "layer_norm [1, 5, 4] [1, 5, 4] 8 encoder.norm1",
            "linear gelu [1, 5, 4] [1, 5, 6] 30 encoder.linear1",
            "linear [1, 5, 6] [1, 5, 4] 28 encoder.linear2",
            "add [1, 5, 4] [1, 5, 4] [1, 5, 4] 0 encoder",
            "layer_norm [1, 5, 4] [1, 5, 4] 8 encoder.norm2",
            "mean [1, 5, 4] [1, 4] 0",
        ],
    );
}

#[test]
fn both_exporters_give_the_same_layers() {
    for name in ["image", "tokens"] {
        let [legacy, dynamo] = ["legacy", "dynamo"].map(|exporter| {
            let import = lower(&fixture(&format!("exported/{name}_{exporter}.onnx")), &[]).unwrap();
            let rows = layers(&import.network, import.modules).into_iter();
            Vec::from_iter(rows.filter(|row| row.params > 0).map(|row| (row.layer, row.params)))
        });
        assert_eq!(legacy, dynamo);
    }
}

#[test]
fn a_keras_layer_is_known_in_a_loop_and_in_an_operator() {
    let rest = [
        "concat [5, 1, 2] [5, 1, 2] [5, 1, 4] 0 both",
        "reverse [5, 1, 4] [5, 1, 4] 0 back",
        "lstm [5, 1, 4] [5, 1, 3] 96 back",
        "rnn [5, 1, 3] [5, 1, 2] 12 simple",
        "slice [5, 1, 2] [1, 1, 2] 0 simple",
        "linear softmax [1, 2] [1, 2] 6 head",
    ];
    let (slice, gru) = ("slice [5, 2, 1, 2] [5, 1, 1, 2] 0", "gru [5, 1, 3] [5, 1, 2] 42 both");
    let operator = ["bidirectional gru [5, 1, 3] [5, 2, 1, 2] 84", slice, slice];
    let loops =
        [gru, "reverse [5, 1, 3] [5, 1, 3] 0 both", gru, "reverse [5, 1, 2] [5, 1, 2] 0 both"];
    assert_rows("keras2", 198, &[&operator[..], &rest].concat());
    assert_rows("keras3", 198, &[&loops[..], &rest].concat());
}

#[test]
fn a_dense_model_is_left_to_be_a_chain() {
    let import = lower(&fixture("agent.onnx"), &["probs"]).unwrap();
    assert!(layers(&import.network, import.modules).is_empty());
}
