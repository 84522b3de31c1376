//! A help line that can be pasted gives the trainer's numbers. Where the file cannot tell, it has
//! blanks.

use super::*;

#[test]
fn a_numbered_norm_that_lacks_a_part_gets_blanks_and_takes_none() {
    let (chain, list) = ("4 => linear 6 => batch_norm(1e-3)", numbered("4x6 6 6 6 6"));
    refusal(chain, &list, &["`layers = [(_, _), (_, _, _, _)]`", "`none`"]);

    let listed = |norm: &str| format!(r#"{chain}; layers = [("arr_0", "arr_1"), ({norm})]"#);
    assert_eq!(order(&listed(r#"none, "arr_2", "arr_3", "arr_4""#), &list), "arr_0 arr_2");
    refusal(&listed(r#""arr_2", "arr_3", none, "arr_4""#), &list, &["needs its statistics"]);
    refusal(&listed(r#"_, "arr_2", "arr_3", "arr_4""#), &list, &["has a blank"]);
    refusal(r#"4 => linear 6; layers = [(none, "arr_1")]"#, &list, &["needs its weight"]);
}

#[test]
fn vectors_are_not_called_a_layer_norm() {
    let batch_norm = "2 => linear 3 => batch_norm(1e-5)";
    for list in ["0.weight:3x2 1.weight:3 1.bias:3", "fc/kernel:2x3 BatchNorm_0/scale:3"] {
        for options in ["", r#"check = "samples""#] {
            let error = refusal(&format!("{batch_norm}; {options}"), list, &["statistics"]);
            assert!(!error.contains("layer_norm") && !error.contains("layer norm"), "{error}");
        }
    }
    let list = "0.weight:3x2 1.weight:3 2.weight:2x3";
    let error = refusal("2 => relu 3 => linear 2", list, &["`rms_norm`", "PReLU"]);
    assert!(!error.contains("layer norm"), "{error}");

    let list = "Dense_0/kernel:2x3 RMSNorm_0/scale:3";
    let error = refusal("2 => relu 3", list, &[r#"`rms_norm(_)` for "RMSNorm_0""#]);
    assert!(!error.contains("layer_norm"), "{error}");
}

#[test]
fn ignoring_is_advised_only_for_what_serves_training() {
    let actor = |rest: &str, phrase| {
        refusal("2 => linear 3", &format!("actor.0.weight:3x2 {rest}"), &[phrase])
    };
    actor("critic.0.weight:1x2 log_std:3", r#"`ignore = ["critic.*", "log_std"]`"#);
    actor("critic.0.weight:1x2 obs_mean:2", r#"`ignore = ["critic.*", _]`"#);
    for rest in ["actor.2.weight:1x3", "c:3", "obs_mean:2 obs_std:2", "value.weight:1x2"] {
        actor(rest, "`ignore = [_]`");
    }
    refusal("2 => linear 3", "critic_fc.weight:3x2 critic.weight:1x3", &["`ignore = [_]`"]);
    refusal("2 => linear 2", "encoder.0.weight:2x2 decoder.0.weight:2x2", &["`ignore = [_]`"]);
}

#[test]
fn widths_are_printed_only_if_the_file_settles_them() {
    for list in [
        "encoder.weight:4x8 decoder.weight:8x4",
        "W:8x4",
        "a.weight:8x3 b.weight:6x8 c.weight:8x6 d.weight:8x8 e.weight:2x8",
    ] {
        let error = refusal("5 => linear 7", list, &["does not settle"]);
        assert!(!error.contains("=>") && !refusal("", list, &[]).contains("=> _ 8"), "{error}");
    }
    let equal: String = (1..30).map(|n| format!(" Dense_{n}/kernel:8x8")).collect();
    let list = format!("Dense_0/kernel:3x8 Dense_30/kernel:8x2 {equal}");
    refusal("5 => linear 7", &list, &[&format!("are 3{} => 2\n", " => 8".repeat(30))]);
}

#[test]
fn a_layout_is_advised_only_if_a_bias_shows_it() {
    refusal("2 => linear 3", "fc.weight:2x3 fc.bias:3", &["`layout = in_out`"]);
    refusal("2 => linear 3", "fc.weight:2x3", &["`layout = _`"]);
}

#[test]
fn a_chain_in_the_wrong_order_is_not_given_layers_to_match() {
    let list = "0.weight:3x2 1.weight:3x3 2.weight:3 2.bias:3";
    refusal("2 => linear 3 => layer_norm => linear 3", list, &["`layers = [_, _, _]`"]);
}

#[test]
fn a_norm_without_a_module_is_not_said_to_have_no_parameters() {
    let phrases = [r#"`layers = ["fc", _]`"#, "`norm.g` [3]"];
    refusal("2 => linear 3 => layer_norm", "fc.weight:3x2 norm.g:3", &phrases);
}

#[test]
fn another_tensor_is_not_taken_for_the_one_that_was_meant() {
    let list = "fc1.weight:3x2 policy.actor.log_std:3";
    for name in ["fc2.weight", "policy.actor.std"] {
        let error = refusal(&format!("2 => linear 3; ignore = [{name:?}]"), list, &[]);
        assert!(!error.contains("did you mean"), "{error}");
    }
    refusal(r#"2 => linear 3; layers = [("fc1/wieght")]"#, list, &[r#"mean "fc1.weight"?"#]);
}

#[test]
fn a_file_without_a_chain_is_listed_with_a_chain_to_fill_in() {
    let list = "0.weight:4x3 0.bias:4 1.weight:4 1.running_mean:4 1.running_var:4 3.weight:2x4 \
        4.weight:2 epoch:";
    let chain = "`<3 => _ 4 => batch_norm(_) => _ 2 => _>`";
    refusal("", list, &["\n  `0.bias` [4]\n  `0.weight` [4, 3]\n", "\n  `epoch` []\n", chain]);
    refusal("", &numbered("3x4 4 4x2 2"), &["`arr_3` [2]", "`<3 => _ 4 => _ 2>`"]);
    refusal("", "actor.weight:2x3 critic.weight:1x3", &["`<_ => _ _ => _ _>`"]);
}
