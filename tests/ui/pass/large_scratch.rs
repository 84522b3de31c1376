//! A network whose working memory is too large for the stack runs in the caller's.

dnn_runtime::network! {
    struct Net = "fixtures/rows/pairs_600.onnx";
}

fn main() {
    assert!(size_of::<[f32; Net::SCRATCH]>() > 1 << 20);
    let mut scratch: Box<[f32; Net::SCRATCH]> = vec![f32::NAN; Net::SCRATCH].try_into().unwrap();
    let mut output = [0.0; 600];
    Net.forward_with_scratch(&[0.5; 600 * 8], &mut output, &mut scratch);
    assert_eq!(output, [600.0 * 8.0 * 0.25; 600]);
}
