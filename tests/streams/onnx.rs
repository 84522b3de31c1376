//! ONNX models as streams, against ONNX Runtime's numbers in tests/fixtures/onnx/streams.

use dnn_numerics::{assert_close, assert_examples, stream_entry_points};
use dnn_runtime::__private::{Blank, StreamProgram};
use dnn_runtime::network;

/// The file has a line for the inputs and one for each output, with the numbers of all steps. NaN
/// stands where the model has no result.
fn assert_gives<N, const I: usize, const O: usize>(network: &N, fixture: &str)
where
    N: StreamProgram<I, O, State: Blank + Clone>,
{
    let text =
        std::fs::read_to_string(format!("tests/fixtures/onnx/streams/{fixture}.txt")).unwrap();
    let parse = |line| {
        let (name, numbers) = str::split_once(line, ' ').unwrap();
        (name, numbers.split(' ').map(|word| word.parse().unwrap()).collect())
    };
    let lines: Vec<(&str, Vec<f32>)> = text.lines().map(parse).collect();
    let ((_, inputs), cases) = lines.split_first().unwrap();
    let rows = inputs.as_chunks::<I>().0;

    for (isa, outputs) in stream_entry_points(fixture, network, rows) {
        for (step, mut rest) in outputs.chunks(O).enumerate() {
            for (case, expected) in cases {
                let expected = expected.chunks(expected.len() / rows.len()).nth(step).unwrap();
                let actual = rest.split_off(..expected.len()).unwrap();
                if !expected[0].is_nan() {
                    let expected: Vec<f64> = expected.iter().map(|&number| number.into()).collect();
                    assert_close(actual, &expected, 1e-5, &format!("{case} on {isa}, step {step}"));
                }
            }
            assert!(rest.is_empty(), "{fixture} lacks some outputs");
        }
    }
}

/// The rows of the table below its heading, with single spaces.
fn table(network: &impl ToString) -> Vec<String> {
    let words = |line: &str| line.split_whitespace().collect::<Vec<_>>().join(" ");
    let text = network.to_string();
    text.lines().skip(1).take_while(|line| !line.starts_with("input:")).map(words).collect()
}

#[test]
fn causal_convolutions() {
    network! { struct Net = "tests/fixtures/onnx/streams/convolutions_dynamo_fixed.onnx", time = 2; }
    assert_gives(&Net, "convolutions");
}

#[test]
fn recurrent_layers() {
    network! { struct Net = "tests/fixtures/onnx/streams/recurrent_legacy_open.onnx", time = 2; }
    assert_gives(&Net, "recurrent");
}

#[test]
fn attributes_of_recurrent_operators() {
    network! { struct Net = "tests/fixtures/onnx/streams/attributes.onnx", time = 0; }
    assert_gives(&Net, "attributes");
}

#[test]
fn short_sequences_need_no_stream() {
    network! { struct Net = "tests/fixtures/onnx/streams/unrolled.onnx"; }
    assert_examples(&Net, "tests/fixtures/onnx/streams/unrolled.txt", 2e-6);
}

#[test]
fn state_and_constants_leave_the_inputs_and_outputs() {
    network! {
        struct Net = "tests/fixtures/onnx/streams/explicit.onnx",
            state = [("memory", "next_memory"), ("cache", "next_cache")],
            shapes = [("audio", [1, 3])],
            constants = [("rate", 16000)];
    }
    assert_gives::<_, 3, 3>(&Net, "explicit");
    let lstm = "lstm [1, 1, 5] [1, 1, 2] [1, 1, 2] [1, 1, 1, 2] [1, 1, 2] [1, 1, 2] 72";
    assert_eq!(table(&Net)[4], lstm);
}

#[test]
fn a_window_with_explicit_state() {
    network! {
        struct Fed = "tests/fixtures/onnx/streams/fed_back.onnx", time = 0, state = [("h", "last")];
        struct Own = "tests/fixtures/onnx/streams/fed_back.onnx",
            time = 0, constants = [("h", 0)], outputs = ["y"];
        struct Both = "tests/fixtures/onnx/streams/fed_back.onnx",
            time = 0, state = [("h", "last")], outputs = ["last"];
    }
    assert_gives(&Fed, "fed_back");
    assert_gives(&Own, "fed_back");
    assert_gives(&Both, "fed_back");
}

#[test]
fn a_layer_is_one_row_with_the_parameters_that_pytorch_counts() {
    network! {
        struct Lstm = "tests/fixtures/onnx/streams/recurrent_dynamo_fixed.onnx",
            time = 2, constants = [("knobs", [0.5, 1.0])], outputs = ["last_hidden"];
        struct Gru = "tests/fixtures/onnx/streams/recurrent_dynamo_open.onnx",
            time = 2, constants = [("knobs", 0)], outputs = ["gru", "no_bias"];
        struct Tcn = "tests/fixtures/onnx/streams/convolutions_legacy_open.onnx",
            time = 2, constants = [("knobs", 0)], outputs = ["chomp", "depthwise"];
    }
    let lstm = [
        "lstm [1, 1, 4] [1, 1, 1, 3] [1, 1, 3] 108",
        "lstm [1, 1, 3] [1, 1, 3] 96",
        "concat [1, 1, 3] [1, 1, 3] [2, 1, 3] 0",
        "gather [2, 1, 3] [1, 3] 0",
        "linear [1, 3] [1, 2] 8",
        "total 212",
    ];
    assert_eq!(table(&Lstm), lstm);
    let gru = ["gru [1, 1, 4] [1, 1, 1, 17] 1173", "gru [1, 1, 4] [1, 1, 1, 2] 36", "total 1209"];
    assert_eq!(table(&Gru), gru);
    let convolutions = [
        "causal_conv(3, dilation = 2) [1, 4, 1] [1, 4, 1] 52",
        "slice [1, 4, 1] [1, 4, 1] 0",
        "relu [1, 4, 1] [1, 4, 1] 0",
        "causal_conv(2) [1, 4, 1] [1, 2, 1] 18",
        "slice [1, 2, 1] [1, 2, 1] 0",
        "pad [1, 4, 1] [1, 4, 1] 0",
        "causal_conv(3, dilation = 3, groups = 4) [1, 4, 1] [1, 8, 1] 32",
        "total 102",
    ];
    assert_eq!(table(&Tcn), convolutions);
    assert_eq!([Lstm::PARAMS, Gru::PARAMS, Tcn::PARAMS], [212, 1209, 102]);
}
