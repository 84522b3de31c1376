//! What names imply, and what they rule out.

use super::*;

#[test]
fn only_pytorchs_names_imply_its_layout_and_defaults() {
    use Writer::{Handwritten, Numpy, Pytorch, Unknown};
    let attempts = |name: &str, writer| {
        let square = tensors(&format!("{name}:2x2"));
        [
            attempt("2 => relu 2", &square, writer),
            attempt("2 => gelu 2; layout = out_in", &square, writer),
        ]
    };
    for (name, writer) in [
        ("fc.weight", Numpy),
        ("module._orig_mod.heads.my-task.0.weight", Unknown),
        ("agent/model.fc1.weight", Pytorch),
        ("weight", Pytorch),
    ] {
        assert!(attempts(name, writer).iter().all(Result::is_ok), "{name}");
    }
    for (name, writer) in [
        ("layer1/weight", Pytorch),
        ("net/layer1.weight", Unknown),
        ("net.layer1/weight", Unknown),
        (".layers[0].weight", Numpy),
        ("layers[0].fc.weight", Numpy),
        (".fc.weight", Pytorch),
        ("['fc'].weight", Unknown),
        ("fc.weight.value", Unknown),
        ("fc.weight:0", Unknown),
        ("weight", Numpy),
        ("weight", Unknown),
        ("weight", Handwritten),
        ("layer1.weight", Handwritten),
    ] {
        let [layout, default] = attempts(name, writer).map(|result| result.err().expect(name));
        assert!(layout.contains("`layout = _`") && default.contains("gelu_tanh"), "{name}");
    }
    refusal("2 => relu 2", "fc.weight:2x2 fc.b:2", &["`layout = _`"]);
}

#[test]
fn an_encoder_is_not_swapped_with_its_decoder() {
    let (chain, list) = ("8 => relu 4 => linear 8", "encoder/weight:8x4 decoder/weight:4x8");
    refusal(chain, list, &["layers = [_, _]", "layout"]);
    assert_eq!(order(&format!("{chain}; layout = in_out"), list), "encoder/weight decoder/weight");
}

#[test]
fn keras_has_two_slopes() {
    let phrases = ["`leaky_relu(0.3)` (Keras's `LeakyReLU` layer)", "`leaky_relu(0.2)`"];
    refusal("2 => leaky_relu 3", &numbered("2x3 3"), &phrases);
}

#[test]
fn a_name_that_says_what_a_module_is_outranks_its_shapes() {
    let chain = "2 => linear 3 => layer_norm(1e-5)";
    for (phrase, names) in [
        ("`rms_norm(_)`", "RMSNorm_0/scale rms_normalization_1/scale mlp/~/rms_norm/scale"),
        ("`rms_norm(_)`", "rms1.weight rmsnorms.0.weight ['rms']['scale'].value rms_weight"),
        ("statistics", "BatchNorm_0/scale batch_normalization/gamma batch_norm_1/scale"),
        ("statistics", "bn1.weight fc_bn.weight bns.0.weight bn_layers.2.weight inputBN.weight"),
        ("group norm", "GroupNorm_0/scale group_normalization/gamma gn/scale/value gn2.weight"),
        ("instance norm", "InstanceNorm_0/scale instance_norm/scale in1.weight"),
        ("PReLU", "prelu.weight p_re_lu_1/weight .prelus[0].weight"),
        ("activation", "act1.weight"),
    ] {
        for name in names.split(' ') {
            refusal(chain, &format!("fc/kernel:2x3 {name}:3"), &[phrase]);
        }
    }
    for name in "norms.0 norm_in act_norm transforms.1 bn_block.1 LayerNorm_0 ln1 1".split(' ') {
        let list = format!("fc/kernel:2x3 {name}.weight:3");
        assert_eq!(order(chain, &list), format!("fc/kernel {name}.weight"));
    }
    let list = "fc/kernel:2x3 LayerNorm_0/scale:3";
    refusal("2 => linear 3 => rms_norm(1e-6)", list, &["`layer_norm(_)`"]);
}

#[test]
fn a_misleading_name_yields_only_to_listed_tensors_or_to_samples() {
    let (chain, list) = ("2 => linear 3 => layer_norm", "fc.weight:3x2 bn.weight:3 bn.bias:3");
    refusal(&format!(r#"{chain}; layers = ["fc", "bn"]"#), list, &["statistics"]);
    for option in [r#"layers = ["fc", ("bn.weight", "bn.bias")]"#, r#"check = "samples""#] {
        assert_eq!(order(&format!("{chain}; {option}"), list), "fc.weight bn.weight");
    }
}

#[test]
fn names_tell_norms_of_one_shape_apart() {
    let list = "LayerNorm_0/scale:3 RMSNorm_0/scale:3";
    let chain = "3 => rms_norm(1e-6) => layer_norm(1e-6)";
    assert_eq!(order(chain, list), "RMSNorm_0/scale LayerNorm_0/scale");
    assert_eq!(order("3 => layer_norm(1e-6)", "LayerNorm_0/bias:3"), "LayerNorm_0/bias");
    refusal("3 => rms_norm(1e-6)", "norm.weight:3 norm.bias:3", &["has a bias"]);
}

#[test]
fn a_statistic_is_what_its_name_says() {
    let refused = |arguments: &str, name: &str, phrase: &str| {
        let list = format!("m:2 {name}:2");
        refusal(&format!("2 => standardize({})", arguments.replace('?', name)), &list, &[phrase]);
    };
    for name in ["var", "obs_rms.var", "mean_std.running_var", "obsVariance", "n/variance/value"] {
        refused(r#""m", "?""#, name, &format!(r#"`sqrt("{name}" + _)`"#));
        refused(r#""m", "?" + 0.01"#, name, "sqrt");
    }
    refused(r#""m", sqrt("?" + 1e-8)"#, "norm._std", "without `sqrt`");
    refused(r#""?", "m""#, "std", "the mean first");
    refused(r#""m", "?""#, "inv_std", "reciprocal");
    for name in ["sqrt_var", "var_model.std", "scale_", "s"] {
        let chain = format!(r#"2 => standardize("m", "{name}")"#);
        assert_eq!(order(&chain, &format!("m:2 {name}:2")), "");
    }
}

#[test]
fn an_epsilon_is_added_where_it_is_written() {
    let divisor = |argument: &str, number: f32| {
        let mut file = tensors("m: s:");
        file[1].data = StoredData::Float([number].into());
        let chain = format!(r#"1 => standardize("m", {argument})"#);
        attempt(&chain, &file, Writer::Numpy).map(|bound| bound.binding.vectors[1][0])
    };
    assert_eq!(divisor(r#""s" + 0.5"#, 0.0), Ok(0.5));
    assert_eq!(divisor(r#"sqrt("s")"#, 9.0), Ok(3.0));
    assert_eq!(divisor(r#"sqrt("s" + 7)"#, 9.0), Ok(4.0));
    assert_eq!(divisor(r#"sqrt("s") + 7"#, 9.0), Ok(10.0));
    assert!(divisor(r#"sqrt("s" + 7)"#, -1.0).unwrap_err().contains("negative variance"));
    assert!(divisor(r#"sqrt("s")"#, 0.0).unwrap_err().contains("deviation of zero"));
}

#[test]
fn a_scalar_is_a_bias_a_record_or_left_over() {
    let chain = "2 => tanh 3 => linear 1";
    for last in ["W2:1x3", "W2:3"] {
        let file = tensors(&format!("W1:3x2 b1:3 {last} b2:"));
        let bound = attempt(chain, &file, Writer::Pytorch).unwrap();
        assert_eq!(bound.binding.layers[1].tensors, ["W2", "b2"]);
    }
    let file = |name| format!("model.0.weight:3x2 model.2.weight:1x3 {name}:");
    let records = "best_loss val_acc epoch best_reward mean_reward valid_loss_min best_acc1 val_f1 \
        train_losses.17 history.3 metrics.kappa config.weight_decay best_val learning_rate";
    for record in records.split(' ') {
        let listed = format!(r#"{chain}; layers = ["0", "2"]"#);
        assert_eq!(order(&listed, &file(record)), "model.0.weight model.2.weight");
    }
    let operands = "b2 c2 b_reward beta_time best.c best.3 c_best temperature y_mean reward_std gamma \
        config.bias action_scale";
    for operand in operands.split(' ') {
        refusal(chain, &file(operand), &["no step uses", operand]);
    }
}
