//! Recurrent layers and convolutions. tests/streams compares their numbers with the frameworks'.

use super::{numbered, order, refusal};

const CHECK: &str = r#"; check = "samples.npz""#;

/// Layer `suffix` of a PyTorch GRU of 2 cells on 2 inputs.
fn gru(owner: &str, suffix: &str) -> String {
    format!("{owner}.weight_ih{suffix}:6x2 {owner}.weight_hh{suffix}:6x2 ")
}

#[test]
fn a_stack_runs_in_the_order_of_its_numbers() {
    let file: String = (0..11).map(|layer| gru("gru", &format!("_l{layer}"))).collect();
    let expected: Vec<_> = (0..11).map(|layer| format!("gru.weight_ih_l{layer}")).collect();
    assert_eq!(order(&format!("2{}", " => gru 2".repeat(11)), &file), expected.join(" "));
}

#[test]
fn modules_of_one_shape_need_numbers_or_layers() {
    let chain = "2 => gru 2 => gru 2";
    let numbered = gru("rnn2", "_l0") + &gru("rnn1", "");
    assert_eq!(order(chain, &numbered), "rnn1.weight_ih rnn2.weight_ih_l0");
    let named = gru("fast", "_l0") + &gru("slow", "_l0");
    refusal(chain, &named, &["`layers = [_, _]`", r#""fast", "slow""#]);
    let listed = format!(r#"{chain}; layers = ["slow", "fast"]"#);
    assert_eq!(order(&listed, &named), "slow.weight_ih_l0 fast.weight_ih_l0");
    let ignoring = r#"2 => gru 2; ignore = ["fast.*"]"#;
    assert_eq!(order(ignoring, &named), "slow.weight_ih_l0");
}

#[test]
fn keras_counts_its_layers_as_they_are_constructed() {
    let lstm = |name| format!("{name}/lstm_cell/kernel:2x8 {name}/lstm_cell/recurrent_kernel:2x8 ");
    let (chain, file) = ("2 => lstm 2 => lstm 2", lstm("lstm_3") + &lstm("lstm_4"));
    refusal(chain, &file, &["as they are constructed"]);
    let file = lstm("lstm") + &lstm("lstm_1");
    assert_eq!(
        order(&[chain, CHECK].concat(), &file),
        "lstm/lstm_cell/kernel lstm_1/lstm_cell/kernel"
    );
    let file = "conv1d_3/kernel:3x2x2 conv1d_4/kernel:3x2x2";
    refusal("2 => causal_conv(3) 2 => causal_conv(3) 2", file, &["as they are constructed"]);
}

#[test]
fn a_layout_that_the_shapes_leave_open_is_asked_for() {
    for (chain, shapes) in [("2 => rnn 2", "2x2 2x2 2"), ("2 => causal_conv(3) 3", "3x2x3 3")] {
        refusal(chain, &numbered(shapes), &["`layout = _`"]);
        assert_eq!(order(&format!("{chain}; layout = in_out"), &numbered(shapes)), "arr_0");
    }
}

#[test]
fn a_gru_whose_form_is_open_needs_samples() {
    for (file, doubt) in [
        ("gru/kernel:3x6 gru/recurrent_kernel:2x6", "`reset_after`"),
        (&numbered("6x3 6x2"), "PyTorch's order or in Keras's"),
        (&numbered("6x3 6x2 6"), "PyTorch's order or in Keras's"),
        (&numbered("3x6 2x6 6 6"), "PyTorch's order or in Keras's"),
    ] {
        refusal("3 => gru 2", file, &[doubt, "`check"]);
        assert!(file.starts_with(&order(&format!("3 => gru 2{CHECK}"), file)));
    }
}

#[test]
fn a_list_with_each_bias_first_is_refused() {
    let chain = "2 => causal_conv(3) 4 => causal_conv(3) 4";
    refusal(chain, &numbered("3x2x4 4 3x4x4"), &["only numbered"]);
    refusal("3 => lstm 2", &numbered("8 3x8 2x8"), &["only numbered"]);
}

#[test]
fn what_no_step_computes_is_refused_by_name() {
    let keras =
        "bidirectional/forward_gru/kernel:2x6 bidirectional/forward_gru/recurrent_kernel:2x6";
    refusal("2 => gru 2", keras, &["bidirectional layer"]);
    let both = gru("gru", "_l0") + &gru("gru", "_l0_reverse");
    refusal(r#"2 => gru 2; layers = ["gru"]"#, &both, &["bidirectional layer"]);
    let normed = "gru.weight_ih_l0:6x2 gru.weight_hh_l0_g:6x1 gru.weight_hh_l0_v:6x2";
    refusal("2 => gru 2", normed, &["reparametrized"]);
    refusal("2 => causal_conv(3) 2", "conv1d_transpose/kernel:3x2x2", &["transposed convolution"]);
    refusal("2 => causal_conv(3) 2", "conv.weight_orig:2x2x3", &["pruning"]);
    refusal("2 => gru 2", &(gru("cell", "") + "cell.bias:6"), &["no step uses 1 tensor"]);
    refusal("2 => gru 2", &(gru("gru", "_l0") + "h0:1x1x2"), &["a learnt first state"]);
    refusal("2 => lstm 2", "lstm/linear/w:4x8 lstm/linear/b:8", &["Haiku's LSTM"]);
}

#[test]
fn empty_and_lopsided_tensors_are_errors() {
    for shapes in ["0x0 0x0", "6x0 6x2", "6x2 0x2", "6 6", "6x2 6x2x1", "6x2 4x2", "3x2 6x2"] {
        let (input, hidden) = shapes.split_once(' ').unwrap();
        let file = format!("gru.weight_ih_l0:{input} gru.weight_hh_l0:{hidden}");
        for chain in ["N => gru M", "2 => lstm 2", ""] {
            refusal(chain, &file, &["help:"]);
            refusal(chain, &numbered(shapes), &["help:"]);
        }
    }
    for shape in ["2x0x3", "0x2x3", "2x2x0"] {
        for chain in ["N => causal_conv(3) M", "2 => causal_conv(3) 2", ""] {
            refusal(chain, &format!("conv.weight:{shape}"), &["help:"]);
        }
    }
}

#[test]
fn dense_layers_and_norms_that_resemble_these_stay_what_they_are() {
    let chain = "3 => relu 4 => relu 4 => linear 2";
    let file = "weight_ih:4x3 weight_hh:4x4 weight_ho:2x4";
    assert_eq!(order(chain, file), "weight_ih weight_hh weight_ho");
    assert_eq!(
        order(chain, "i/kernel:3x4 h/kernel:4x4 o/kernel:4x2"),
        "i/kernel h/kernel o/kernel"
    );
    let file = "0.weight:4x3 1.weight:1x1x4";
    assert_eq!(order("3 => linear 4 => rms_norm(1e-6)", file), "0.weight 1.weight");
    assert_eq!(order("3 => relu 4 => linear 2", "w0:3x4 w1:1x1x4 w2:4x2 w3:1x1x2"), "w0 w2");
    let file = "gru_1/kernel:4x4 gru_2/kernel:4x4";
    assert_eq!(order("4 => relu 4 => linear 4", file), "gru_1/kernel gru_2/kernel");
}

#[test]
fn a_plain_cell_is_two_dense_layers_only_if_listed() {
    let (chain, file) = ("3 => relu 4 => linear 4", "weight_ih:4x3 weight_hh:4x4");
    refusal(chain, file, &["`rnn(_) 4`", "if these are two dense layers"]);
    let listed = format!(r#"{chain}; layers = [("weight_ih"), ("weight_hh")]"#);
    assert_eq!(order(&listed, file), "weight_ih weight_hh");
}

#[test]
fn the_steps_are_named_even_if_their_order_is_open() {
    let file = "rec.weight_ih_l0:8x1 rec.weight_hh_l0:8x2 lin.weight:1x2";
    refusal("", file, &["`<_ => _ _ => _ _>`", "`lstm 2` for `rec.weight_ih_l0`"]);
}

#[test]
fn a_list_that_could_hold_either_gets_no_chain() {
    refusal("", &numbered("3x4 4x4 4 4x2 2"), &["`<_ => _ _ => _ _>`"]);
    refusal("", &numbered("3x6 2x6 2x6 2x5 5"), &["`<3 => gru 2 => _ 5>`"]);
}
