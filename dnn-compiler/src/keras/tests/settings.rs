//! Descriptions that the installed Keras does not write, made by editing one that it does.

use serde_json::{Value, json};

use super::{SavedModel, assert_refused, fixture, lower, open};
use crate::declaration::Options;
use crate::import::Import;

/// The classifier's layers are the input, `features`, `norm`, `pool`, `memory`, `dropout` and
/// `classes`.
fn edited(file: &str, edit: impl FnOnce(&mut SavedModel)) -> Result<Import, String> {
    let mut model = open(&fixture(file)).unwrap();
    edit(&mut model);
    lower(model, &Options::default())
}

fn layers(model: &mut SavedModel) -> &mut Vec<Value> {
    model.config["config"]["layers"].as_array_mut().unwrap()
}

#[test]
fn a_setting_that_changes_the_meaning() {
    for (layer, key, value, words) in [
        (6, "temperature", json!(null), "`classes` in m.keras: it has the setting `temperature`"),
        (
            6,
            "units",
            json!(3),
            "its `kernel` is [3, 2], but its settings and its input need [3, 3]",
        ),
        (6, "use_bias", json!(false), "which none of its layers' settings ask for"),
        (6, "activation", json!("hard_silu"), "its `activation` is `hard_silu`"),
        (4, "time_major", json!(true), "its `time_major` is true"),
        (2, "renorm", json!(true), "its `renorm` is true"),
        (1, "padding", json!("full"), "its `padding` is \"full\""),
        (1, "strides", json!([0]), "its `strides` is [0]"),
        (0, "dtype", json!("string"), "it has strings"),
    ] {
        for file in ["keras_2/classifier.keras", "keras_2/classifier.h5"] {
            let edit = |model: &mut SavedModel| layers(model)[layer]["config"][key] = value.clone();
            assert_refused(edited(file, edit), words);
        }
    }
}

#[test]
fn a_function_is_known_by_its_module() {
    let with = |module: &str, name: &str| {
        let function = json!({"module": module, "class_name": "function", "config": name});
        let edit = |model: &mut SavedModel| layers(model)[6]["config"]["activation"] = function;
        edited("keras_3/classifier.keras", edit).map(|it| it.network.evaluate(&[0.5; 16]).unwrap())
    };
    for (module, name, own) in [
        ("tensorflow.python.ops.gen_nn_ops", "relu", "relu"),
        ("tensorflow.python.ops.nn_ops", "softmax_v2", "softmax"),
        ("builtins", "log_softmax_v2", "log_softmax"),
    ] {
        assert_eq!(with(module, name).unwrap(), with("keras.activations", own).unwrap());
    }
    for module in ["torch.nn.functional", "jax._src.nn.functions", "builtins"] {
        assert_refused(with(module, "leaky_relu"), "not from `keras.activations`");
    }
}

#[test]
fn an_attention_layer_of_ones_own() {
    let edit = |model: &mut SavedModel| {
        layers(model)[5] = json!({"class_name": "Attention", "config": {"name": "own"}});
    };
    assert_refused(edited("keras_2/classifier.h5", edit), "its class `Attention` is not supported");
}

#[test]
fn variables_that_belong_to_another_layer() {
    let swap = |model: &mut SavedModel| layers(model).swap(1, 2);
    assert_refused(edited("keras_3/many.keras", swap), "in its place are the variables of `dense`");

    // Thawing a layer moves its variables to the front of the list.
    let thaw = |model: &mut SavedModel| {
        let inner = layers(model).iter_mut().find(|layer| layer["class_name"] == "Functional");
        let layers = inner.unwrap()["config"]["layers"].as_array_mut().unwrap();
        let block = layers.iter_mut().find(|layer| layer["class_name"] == "Sequential").unwrap();
        block["config"]["layers"][1]["config"]["trainable"] = true.into();
    };
    assert_refused(edited("keras_2/nested.h5", thaw), "in the place of a `kernel` of `dense`");
}

#[test]
fn a_sequential_of_keras_2_0_is_a_list_without_an_input_layer() {
    let old = edited("keras_2/classifier.h5", |model| {
        let input = layers(model).remove(0);
        layers(model)[0]["config"]["batch_input_shape"] =
            input["config"]["batch_input_shape"].clone();
        model.config["config"] = model.config["config"]["layers"].take();
    });
    let new = edited("keras_2/classifier.h5", |_| ());
    let result = |import: Result<Import, _>| import.unwrap().network.evaluate(&[0.5; 16]).unwrap();
    assert_eq!(result(old), result(new));
}

#[test]
fn early_keras_3_records_that_a_model_has_no_masks() {
    let edit = |model: &mut SavedModel| {
        let inner = layers(model).iter_mut().find(|layer| layer["class_name"] == "Functional");
        inner.unwrap()["inbound_nodes"][0]["kwargs"]["mask"] = json!({"a": null, "b": null});
    };
    assert_eq!(edited("keras_3/nested.keras", edit).err(), None);
}

#[test]
fn a_theano_kernel_is_flipped() {
    let edit = |model: &mut SavedModel| model.writer.is_theano = true;
    assert_refused(edited("keras_2/classifier.h5", edit), "Theano");
}

#[test]
fn a_cycle_of_layers() {
    let edit = |model: &mut SavedModel| {
        let last = layers(model).last_mut().unwrap();
        last["inbound_nodes"] = json!([[[last["name"], 0, 0, {}]]]);
    };
    assert_refused(edited("keras_2/named_ports.keras", edit), "in a cycle");
}

#[test]
fn nested_calls_that_double_at_each_level() {
    let mut inner = json!({"class_name": "Identity", "config": {}});
    for _ in 0..30 {
        inner["name"] = "inner".into();
        let first = usize::from(inner["class_name"] != "Identity");
        inner["inbound_nodes"] = json!([[["x", 0, 0]], [["inner", first, 0]]]);
        let x = json!({"class_name": "InputLayer", "config": {"batch_input_shape": [null, 1]},
            "name": "x", "inbound_nodes": []});
        inner = json!({"class_name": "Functional", "config": {"layers": [x, inner],
            "input_layers": [["x", 0, 0]], "output_layers": [["inner", first + 1, 0]]}});
    }
    assert_refused(edited("keras_2/classifier.h5", |model| model.config = inner), "16384 calls");
}
