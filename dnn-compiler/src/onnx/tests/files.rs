use super::{assert_refused, edited, fixture, folder, lower, lower_in, proto};
use crate::files::Files;

/// agent.onnx, with `value` under `key` for each tensor in its side file.
fn with_entry(key: &str, value: &str) -> Vec<u8> {
    edited("agent.onnx", |_, graph| {
        let entries = graph.initializers.iter_mut().flat_map(|tensor| &mut tensor.external);
        entries.filter(|entry| entry.key == key).for_each(|entry| entry.value = value.into());
    })
}

#[test]
fn a_side_file_is_found_beside_its_model_and_watched() {
    let mut files = Files::under(folder().join(".."));
    assert!(lower_in(&mut files, "onnx/agent.onnx", &fixture("agent.onnx"), &["probs"]).is_ok());
    assert_eq!(files.sources().len(), 1);
    assert!(files.sources()[0].path.shown().ends_with("agent.onnx.data"));
}

#[test]
fn a_tensor_without_a_length_is_as_long_as_its_shape() {
    let model = edited("agent.onnx", |_, graph| {
        let entries = graph.initializers.iter_mut().map(|tensor| &mut tensor.external);
        entries.for_each(|entries| entries.retain(|entry| entry.key != "length"));
    });
    super::operators::assert_matches("agent", &model);
}

#[test]
fn a_missing_side_file_is_one_error() {
    let model = with_entry("location", "gone.data");
    assert_refused(lower(&model, &["probs", "action"]), "its side file gone.data does not exist");
}

#[test]
fn a_side_file_must_be_in_the_models_folder() {
    let absolute = folder().join("agent.onnx.data");
    for location in ["../onnx/agent.onnx.data", absolute.to_str().unwrap()] {
        let words = "its side file `agent.onnx.data` is outside the model's folder";
        assert_refused(lower(&with_entry("location", location), &["probs"]), words);
    }
}

#[cfg(unix)]
#[test]
fn a_link_may_lead_out_of_the_folder_only_where_the_models_own_does() {
    use std::fs;
    use std::os::unix::fs::symlink;

    let root = std::env::temp_dir().join(format!("dnn-onnx-links-{}", std::process::id()));
    fs::create_dir_all(&root).unwrap();
    let model = fixture("agent.onnx");
    fs::write(root.join("copy.onnx"), &model).unwrap();
    symlink(folder().join("agent.onnx"), root.join("link.onnx")).unwrap();
    symlink(folder().join("agent.onnx.data"), root.join("agent.onnx.data")).unwrap();
    let lower = |path| lower_in(&mut Files::under(root.clone()), path, &model, &["probs"]);
    let (copy, link) = (lower("copy.onnx"), lower("link.onnx"));
    fs::remove_dir_all(&root).unwrap();
    assert_refused(copy, "outside the model's folder");
    assert!(link.is_ok());
}

#[test]
fn a_tensor_must_lie_within_its_side_file() {
    for (key, value) in [("offset", "4000"), ("offset", "-1"), ("length", "18446744073709551615")] {
        assert_refused(lower(&with_entry(key, value), &["probs"]), "past the end of its side file");
    }
    assert_refused(lower(&with_entry("length", "8"), &["probs"]), "8 bytes, which do not fit");
}

#[test]
fn a_side_file_is_not_decoded_over_and_over_under_any_spelling() {
    let model = |copies: usize| {
        edited("agent.onnx", |_, graph| {
            let stored = graph.initializers.iter().find(|tensor| tensor.is_external).unwrap();
            let dims = stored.dims.clone();
            let length = (4 * dims.iter().product::<i64>()).to_string();
            let entry = |key: &str, value| proto::Entry { key: key.into(), value };
            let inputs: Vec<String> = (0..copies).map(|copy| "./".repeat(copy + 1)).collect();
            graph.initializers.extend(inputs.iter().map(|name| proto::Tensor {
                name: name.clone(),
                dims: dims.clone(),
                data_type: 1,
                external: vec![
                    entry("location", format!("{name}agent.onnx.data")),
                    entry("length", length.clone()),
                ],
                is_external: true,
                ..Default::default()
            }));
            let (operator, outputs) = ("Sum".into(), vec!["sum".into()]);
            graph.nodes.push(proto::Node { operator, inputs, outputs, ..Default::default() });
            graph.outputs[0].name = "sum".into();
        })
    };
    assert!(lower(&model(3), &["sum"]).is_ok());
    assert_refused(lower(&model(100), &["sum"]), "overlap in their side file");
}
