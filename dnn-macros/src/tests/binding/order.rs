//! Which numbers give an order.

use super::*;

/// A chain, and a file with a square matrix under each name.
fn squares(names: &str) -> (String, String) {
    let chain = format!("2{}; layout = in_out", " => relu 2".repeat(names.split(' ').count()));
    (chain, names.split(' ').rev().map(|name| format!("{name}:2x2 ")).collect())
}

#[test]
fn numbers_that_a_framework_counted_and_lists_that_may_take_turns_need_confirming() {
    for names in [
        "params/Dense_0/kernel params/Dense_1/kernel",
        "params.Block_0.fc.kernel params.Block_1.fc.kernel",
        "['params']['Dense_0']['kernel'] ['params']['Dense_1']['kernel']",
        "Dense_0_kernel Dense_1_kernel",
        "Res_block_0/Dense_0/kernel Res_block_1/Dense_0/kernel",
        "Affine_0/W Affine_1/W",
        "Block_3/fc/kernel Block_4/fc/kernel",
        "layers_0/Dense_0/kernel layers_0/Dense_1/kernel",
        "dense/kernel:0 dense_1/kernel:0",
        "sequential/dense_7/kernel sequential/dense_8/kernel",
        "block_3/dense_5/kernel block_4/dense_6/kernel",
        "net/linear/w net/linear_1/w",
        "linear_2/w linear_3/w",
        "block_1/mlp/~/linear_0/w block_2/mlp/~/linear_0/w",
        "fc1.0.weight fc1.1.weight fc2.0.weight fc2.1.weight",
        "fc1s.0.weight fc1s.1.weight fc2s.0.weight",
        "proj1_list.0.weight proj1_list.1.weight proj2_list.0.weight",
        "fc1_layers_0/kernel fc1_layers_1/kernel fc2_layers_0/kernel",
        "fc1_block1.weight fc1_block2.weight fc2_block1.weight",
        "W1_block1 W1_block2 W2_block1",
        "fc1_0/kernel fc1_1/kernel fc2_0/kernel",
        ".fc1[0].weight .fc1[1].weight .fc2[0].weight",
        "blocks.0.fc1.0.0.weight blocks.0.fc1.1.0.weight blocks.0.fc2.0.0.weight",
    ] {
        let (chain, list) = squares(names);
        refusal(&chain, &list, &["do not settle the order", "`layers = [", "`check = "]);

        let checked = format!(r#"{chain}, check = "samples""#);
        assert_eq!(order(&checked, &list), names);
        let doubt = attempt(&checked, &tensors(&list), Writer::Numpy).unwrap().doubt.unwrap();
        assert!(doubt.to_string().contains("order") && !doubt.to_string().contains("`check = "));
    }
}

#[test]
fn a_custom_haiku_module_is_counted_too() {
    let list = "cell/w:3x2 cell_1/w:2x2 cell_2/w:2x2";
    refusal("3 => relu 2 => relu 2 => relu 2", list, &[r#"["cell", _, _]"#]);
}

#[test]
fn numbers_that_a_person_or_a_list_chose_give_an_order() {
    for names in [
        "W1 W2 W10",
        "W_1 W_2",
        "W_layer_0 W_layer_1",
        "Layer_1_weights Layer_2_weights",
        "block1_fc1.weight block1_fc2.weight block2_fc1.weight",
        "mlp1.layers.0.weight mlp1.layers.1.weight mlp2.layers.0.weight",
        "fc_1/kernel fc_2/kernel",
        "dense1/kernel dense2/kernel",
        "dense_0/kernel dense_1/kernel",
        "linear_1/kernel/value linear_2/kernel/value",
        "linear_1.weight linear_2.weight",
        "FC_1.weight FC_2.weight",
        "params/layers_0/kernel params/layers_2/kernel",
        "blocks_0/Dense_0/kernel blocks_1/Dense_0/kernel",
        "blocks_0/Dense_1/kernel blocks_1/Dense_0/kernel",
        "mlp/~/linear_0/w mlp/~/linear_1/w",
        ".layers[0].weight .layers[1].weight",
        "0.0.weight 0.1.weight 1.0.weight",
        "blocks.0.fc1.weight blocks.0.fc2.weight blocks.1.fc1.weight",
        "block1.fc1.weight block1.fc2.weight block2.fc1.weight",
        "block1.0.weight block1.2.weight block2.0.weight block2.2.weight",
        "fc1.0.weight fc2.0.weight",
    ] {
        let (chain, list) = squares(names);
        assert_eq!(order(&chain, &list), names);
    }
}

#[test]
fn shapes_settle_what_numbers_do_not() {
    let nested = "Dense_0/kernel:3x4 Dense_1/kernel:2x3";
    assert_eq!(order("2 => relu 3 => linear 4", nested), "Dense_1/kernel Dense_0/kernel");

    let in_turn = "fc1.0.weight:3x2 fc1.1.weight:3x2 fc2.0.weight:2x3 fc2.1.weight:2x3";
    let chain = "2 => relu 3 => relu 2 => relu 3 => relu 2";
    assert_eq!(order(chain, in_turn), "fc1.0.weight fc2.0.weight fc1.1.weight fc2.1.weight");

    let blocks = "l1.0.weight:2x2 l1.1.weight:2 l2.0.weight:2x2 l2.1.weight:2";
    let chain = "2 => linear 2 => layer_norm => linear 2 => layer_norm";
    assert_eq!(order(chain, blocks), "l1.0.weight l1.1.weight l2.0.weight l2.1.weight");
}

#[test]
fn numbered_tensors_that_could_have_their_biases_first_are_refused() {
    for (chain, shapes) in [
        ("4 => relu 8 => linear 8", "4x8 8 8x8"),
        ("4 => relu 8 => relu 8 => linear 2", "4x8 8 8x8 8x2"),
        ("4 => relu 8 => linear 2", "8 4x8 2 8x2"),
        ("4 => layer_norm(1e-6) => linear 2", "4 4 4x2"),
        ("4 => layer_norm(1e-6)", "4 4"),
        ("4 => linear 8 => layer_norm(1e-6) => linear 8", "4x8 8 8 8 8x8"),
        ("4 => rms_norm(1e-6) => linear 4; layout = in_out", "4 4x4 4"),
    ] {
        let error = refusal(chain, &numbered(shapes), &["layers = [(_", "jax.tree.leaves"]);
        assert!(!error.contains(r#""arr_"#), "{error}");
    }
    for (chain, shapes) in [
        ("4 => relu 8 => linear 8", "4x8 8 8x8 8"),
        ("4 => relu 8 => linear 8", "4x8 8x8"),
        ("4 => relu 8 => linear 2", "4x8 8 8x2"),
        ("4 => linear 8 => layer_norm(1e-3) => linear 2", "4x8 8 8 8 8x2"),
        ("4 => linear 8 => rms_norm(1e-6) => linear 8", "4x8 8 8 8x8 8"),
    ] {
        assert!(order(chain, &numbered(shapes)).starts_with("arr_0 arr_"));
    }
}

#[test]
fn a_numbered_norm_whose_numbers_look_swapped_is_refused() {
    let outcome = |first: [f32; 2], second: [f32; 2]| {
        let mut file = tensors(&numbered("3x2 2 2 2"));
        (file[2].data, file[3].data) =
            (StoredData::Float(first.into()), StoredData::Float(second.into()));
        attempt("3 => linear 2 => layer_norm(1e-5)", &file, Writer::Numpy).err()
    };
    let (gamma, beta) = ([0.9, 1.2], [0.1, -0.2]);
    assert_eq!(outcome(gamma, beta), None);
    assert!(outcome(beta, gamma).unwrap().contains("`beta` before `gamma`"));
}
