use super::{assert_refused, declare, edited, fixture, lower, proto};

/// The outputs of refused.onnx, apart from those that mix rows.
const MESSAGES: &[(&str, &str)] = &[
    ("deformed", "the DeformConv that computes"),
    ("random", "it is random"),
    ("forest", "decision trees"),
    ("quantized", "quantized to 16 bits"),
    ("quantized_dynamically", "dynamically quantized"),
    ("quantized_by_blocks", "quantized by blocks"),
    ("unknown", "this operator is not supported"),
    ("foreign", "the domain `com.microsoft`"),
    ("attribute", "its attribute `alpha` is not supported"),
    ("attribute_of_old", "its attribute `min` is not supported at opset 24"),
    ("attribute_type", "its attribute `alpha` has the wrong type"),
    ("attribute_value", "its `approximate` is `sigmoid`"),
    ("surplus_input", "more inputs than it takes"),
    ("dropout_training", "training mode"),
    ("training_statistics", "training mode"),
    ("negative_variance", "a variance that is not positive"),
    ("nan_weight", "`fc.weight` has NaN at index [1, 4]"),
    ("infinite_bias", "`fc.bias` has inf at index [2]"),
    ("nan_scale", "`scale` has NaN at index [1]"),
    ("huge_double", "1e300 at index 0, which is too large for f32"),
    ("half", "16-bit floats"),
    ("float8", "8-bit floats"),
    ("string_labels", "it has strings"),
    ("large_labels", "may pass 2^24"),
    ("large_product", "may pass 2^24"),
    ("large_difference", "may pass 2^24"),
    ("large_quotient", "may pass 2^24"),
    ("large_comparison", "may pass 2^24"),
    ("narrowed", "wrap around"),
    ("wrapped", "wrap around"),
    ("overflow", "integer arithmetic overflows"),
    ("float_remainder", "remainder of floats"),
    ("computed_count", "the shape of its result depends on the input"),
    ("disputed_slice", "on which runtimes differ"),
    ("computed_shape", "depend on the input"),
    ("computed_branch", "its condition depends on the input"),
    ("wrong_shape", "the shapes [1, 6] and [1, 4] do not fit"),
    ("wrong_matrix", "it multiplies the shapes [1, 6] and [1, 2]"),
    ("wrong_index", "index 6 where there are 6"),
    ("undefined", "`nowhere` is never defined"),
    ("empty", "it is empty"),
    ("sequence", "it is not a tensor"),
    ("too_wide", "it has the shape [1, 18000000], past the limit of 16777216 values"),
    ("too_large", "the limit of 33554432 numbers"),
];

const MIXES_ROWS: &str = "it mixes the rows of a batch";

fn with_batch(rows: i64) -> Vec<u8> {
    edited("refused.onnx", |_, graph| declare(&mut graph.inputs[0], &[rows, 6]))
}

#[test]
fn each_refusal_says_why_and_offers_the_other_outputs() {
    let mut names = Vec::new();
    let model = edited("refused.onnx", |_, graph| {
        names.extend(graph.outputs.iter().skip(1).map(|output| output.name.clone()));
    });
    for name in &names {
        let listed = MESSAGES.iter().find(|(case, _)| case == name).map(|&(_, words)| words);
        let words = if name.starts_with("batch_") { MIXES_ROWS } else { listed.unwrap() };
        assert_refused(lower(&model, &[name]), words);
        assert_refused(lower(&model, &[name, "fine"]), r#"`outputs = ["fine"]`"#);
    }
    assert_eq!(names.iter().filter(|name| !name.starts_with("batch_")).count(), MESSAGES.len());
}

#[test]
fn arithmetic_across_rows_is_refused_in_a_fixed_batch_of_several() {
    let cases = "mean total softmax arg_max cumulative norm_axis contracted";
    for rows in [2, 6] {
        for case in cases.split(' ') {
            assert_refused(lower(&with_batch(rows), &[&format!("batch_{case}")]), MIXES_ROWS);
        }
    }
}

#[test]
fn moving_rows_is_refused_in_a_fixed_batch_of_several() {
    let cases = "product flattened regrouped outer first_row first_rows first_elements indices \
                 reversed joined tiled padded interleaved merged merged_regrouped merged_added \
                 merged_bias merged_contracted triangle";
    for case in cases.split_whitespace() {
        assert_refused(lower(&with_batch(3), &[&format!("batch_{case}")]), MIXES_ROWS);
    }
}

#[test]
fn a_constant_that_differs_from_row_to_row_is_refused() {
    let model = edited("batch_of_three.onnx", |_, graph| {
        let rows = graph.initializers.iter_mut().find(|tensor| tensor.dims == [3, 2]).unwrap();
        rows.raw[20] ^= 1;
    });
    assert_refused(lower(&model, &["equal_rows"]), MIXES_ROWS);
}

#[test]
fn a_resize_computes_each_attribute_or_refuses_it() {
    let with = |name: &str, string: &str, kind| {
        let attribute = || proto::Attribute {
            name: name.into(),
            string: string.into(),
            int: 1,
            kind,
            ..Default::default()
        };
        let model = edited("resized.onnx", |_, graph| {
            for node in graph.nodes.iter_mut().filter(|node| node.operator == "Resize") {
                node.attributes.retain(|own| own.name != name);
                node.attributes.push(attribute());
            }
        });
        lower(&model, &["linear_half_pixel"])
    };
    assert_refused(with("antialias", "", proto::Attribute::INT), "it shrinks with `antialias`");
    for (name, choice) in [
        ("mode", "cubic"),
        ("coordinate_transformation_mode", "tf_crop_and_resize"),
        ("keep_aspect_ratio_policy", "not_larger"),
    ] {
        assert_refused(
            with(name, choice, proto::Attribute::STRING),
            &format!("`{name}` is `{choice}`"),
        );
    }
}

#[test]
fn old_opsets_say_in_other_ways_that_they_train() {
    let model = edited("opset_6.onnx", |_, graph| {
        graph.nodes.iter_mut().for_each(|node| node.attributes.retain(|a| a.name != "is_test"));
    });
    assert_refused(lower(&model, &["dropout"]), "training mode");
    assert_refused(lower(&model, &["batch_norm"]), "training mode");
}

#[test]
fn an_opset_outside_the_known_ones_is_refused_once() {
    for version in [5, 30] {
        let model = edited("opset_10.onnx", |model, _| model.opsets[0].version = version);
        assert_refused(lower(&model, &[]), &format!("opset {version}, and opsets 6 to 29"));
    }
}

#[test]
fn independent_faults_come_together_and_a_shared_one_comes_once() {
    let errors = lower(&fixture("refused.onnx"), &["random", "half"]).err().unwrap();
    assert_eq!(errors.len(), 2);
    let model = edited("agent.onnx", |_, graph| graph.nodes[3].operator = "Asin".into());
    assert_refused(lower(&model, &["action", "probs"]), "the Asin that computes");
}

#[test]
fn a_choice_of_outputs_must_name_each_once() {
    let model = fixture("agent.onnx");
    assert_refused(
        lower(&model, &["value"]),
        r#"outputs = ["sample", "action", "state/value:0", "probs"]"#,
    );
    assert_refused(lower(&model, &["probs", "probs"]), "`probs` is chosen twice");
}

#[test]
fn an_input_needs_one_known_width() {
    let refused = |edit: fn(&mut proto::Graph), words| {
        assert_refused(lower(&edited("agent.onnx", |_, graph| edit(graph)), &["probs"]), words);
    };
    refused(|graph| declare(&mut graph.inputs[0], &[1, 0]), "has no fixed size");
    refused(|graph| declare(&mut graph.inputs[0], &[1, 1 << 24]), "16777217 inputs");
    refused(|graph| graph.inputs[0].kind = None, "it is not a tensor");
    refused(|graph| graph.inputs[1].name = "obs".into(), "the same name");
    refused(|graph| graph.inputs.clear(), "it has no inputs");
    refused(|graph| graph.sparse_initializers.push(Default::default()), "sparse");
    let disagree = |graph: &mut proto::Graph| {
        declare(&mut graph.inputs[0], &[2, 4]);
        declare(&mut graph.inputs[1], &[3, 1]);
    };
    refused(disagree, "a batch of 3, but another input has a batch of 2");
}

#[test]
fn the_architecture_matters_more_than_the_length_of_its_input() {
    let model = edited("refused.onnx", |_, graph| declare(&mut graph.inputs[0], &[1, 0, 6]));
    assert_refused(lower(&model, &["deformed"]), "a special kind of convolution");
}

#[test]
fn metadata_stays_out_of_messages() {
    let model = fixture("agent.onnx");
    assert!(String::from_utf8_lossy(&model).contains("/home/trainer"));
    assert!(!lower(&model, &[]).err().unwrap().concat().contains("trainer"));
}
