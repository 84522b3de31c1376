//! Tensors and tables far larger than any code that could be unrolled for them.

use std::array::from_fn;

use dnn_numerics::{assert_close, same_bits};
use dnn_runtime::network;

#[test]
fn a_tensor_of_a_million_values() {
    network! { struct Net = concat!(env!("OUT_DIR"), "/million.onnx"); }
    const { assert!(Net::SCRATCH >= 1 << 20) };
    let (mut scratch, mut sums) = (vec![f32::NAN; Net::SCRATCH], [0.0; 1024]);
    let scratch = scratch.as_mut_slice().try_into().unwrap();
    Net.forward_with_scratch(&from_fn(|at| at as f32), &mut sums, scratch);
    let triangle = |n: usize| n * (n + 1) / 2;
    assert_eq!(sums, from_fn(|at| (triangle(at) + triangle(1023 - at)) as f32));
}

/// A constant as large as the indices would be refused.
#[test]
fn computed_indices_cost_no_constant_of_their_size() {
    network! { struct Net = concat!(env!("OUT_DIR"), "/elements.onnx"); }
    const { assert!(Net::SCRATCH >= 1 << 24) };
}

#[test]
fn too_much_working_memory_is_refused_with_a_shape_from_the_file() {
    let message = include_str!(concat!(env!("OUT_DIR"), "/past_memory.txt"));
    let cause = "limit of 268435456 values at once, in tensors as large as [1, 4096, 4096]";
    assert!(message.contains(cause), "{message}");
}

#[test]
fn a_long_table_counts_as_parameters() {
    network! { struct Net = concat!(env!("OUT_DIR"), "/table.onnx"); }
    assert_eq!(Net::PARAMS, 200_000);
    let rows = [120_000, 199_996].map(|first| from_fn::<_, 4, _>(|at| (first + at) as f32 + 0.5));
    assert_eq!(Net.forward(&[30_000.0, -1.0]), rows.as_flattened());
    assert!(same_bits(&Net.forward(&[50_000.0, -50_001.0]), &[f32::NAN; 8]));
}

#[test]
fn a_layer_on_4096_rows() {
    network! { struct Net = concat!(env!("OUT_DIR"), "/points.onnx"); }
    let points = from_fn(|at| at as f32);
    let moved = points.as_chunks().0.iter().flat_map(|&[x, y, z]| [2.0 * z, x, x + y]);
    assert!(Net.forward(&points).into_iter().eq(moved));
}

#[test]
fn attention_over_32_tokens_of_32_features() {
    network! { struct Net = concat!(env!("OUT_DIR"), "/attention.onnx"); }
    // Token `t` is twice the unit vector `t + 1`, so it scores 4 with itself and 0 with the others.
    let is_hot = |at: usize| at % 32 == (at / 32 + 1) % 32;
    let own = 4f64.exp();
    let expected: [f64; 1024] =
        from_fn(|at| if is_hot(at) { own } else { 1.0 } * 2.0 / (own + 31.0));
    let x = from_fn(|at| if is_hot(at) { 2.0 } else { 0.0 });
    assert_close(&Net.forward(&x), &expected, 1e-6, "attention");
}

/// One loop with all those operands and results would take minutes to optimize.
#[test]
fn rows_with_hundreds_of_operands_and_results() {
    network! { struct Net = concat!(env!("OUT_DIR"), "/stages.onnx"); }
    // Neighbours differ by 1 in the first row, and by -1 in the second.
    let x = from_fn(|at| (at % 301) as f32 * if at < 301 { 1.0 } else { -1.0 });
    let next = |lead: &mut f64, _| {
        *lead = ((*lead + 1.0) / 2.0).tanh();
        let [low, high] = [(1.0 - *lead) / 2.0, (1.0 + *lead) / 2.0];
        Some([low, high, high, low])
    };
    let expected: Vec<f64> = (0..300).scan(1.0, next).flatten().collect();
    assert_close(&Net.forward(&x), &expected, 2e-5, "stages");
}

/// CI also runs this optimized, where one long function would crash LLVM.
#[test]
fn a_graph_of_4000_slices() {
    network! { struct Net = concat!(env!("OUT_DIR"), "/slices.onnx"); }
    assert_eq!(Net.forward(&from_fn(|at| at as f32)), [3999.0, 4000.0, 4001.0, 4002.0]);
    assert_eq!(Net.forward(&from_fn(|at| -(at as f32))), [0.0, -1.0, -2.0, -3.0]);
}

#[test]
fn more_distinct_kernels_than_rustc_can_take_are_refused() {
    let refusal = include_str!(concat!(env!("OUT_DIR"), "/past_kernels.txt"));
    assert!(
        refusal.contains("has 2502 operations") && refusal.contains("limit of 2500"),
        "{refusal}"
    );
}

#[test]
fn a_state_past_the_limit_is_refused() {
    let refusal = include_str!(concat!(env!("OUT_DIR"), "/past_state.txt"));
    assert!(refusal.contains("remembers 10000000 values"), "{refusal}");
}
