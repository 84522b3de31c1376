//! TorchScript and Stable-Baselines3 archives give their frameworks' outputs.

use dnn_compiler::compile;

use super::definition;

fn compiles(declaration: &str) {
    let definition = definition(&format!("struct Net{declaration};")).unwrap();
    if let Err(error) = compile(&definition) {
        panic!("{declaration}\n{error}");
    }
}

fn path(file: &str) -> String {
    format!("\"../tests/fixtures/archives/{file}\"")
}

/// `check` fails unless the chain gives the samples that are named after the file.
fn assert_matches(chain: &str, file: &str, options: &str) {
    let samples = path(&format!("{}.npz", file.split_once('.').unwrap().0));
    let unchecked = format!("<{chain}> = {}{options}", path(file));
    compiles(&unchecked);
    compiles(&format!("{unchecked}, check = {samples}, tolerance = 1e-5"));
}

#[test]
fn torchscript_has_the_names_of_a_state_dict() {
    let normalize = r#"standardize("normalizer._mean", "normalizer._std" + 0.01)"#;
    assert_matches(&format!("3 => {normalize} => elu 4 => linear 2"), "scripted.pt", "");
    assert_matches("3 => lstm 4 => lstm 4 => linear 2", "recurrent.pt", "");
}

#[test]
fn a_traced_constant_can_be_named() {
    assert_matches(r#"3 => linear 2 => scale("CONSTANTS.c0")"#, "traced.pt", "");
}

#[test]
fn each_algorithm_gives_what_predict_does() {
    assert_matches(
        "3 => leaky_relu 4 => linear 5 => leaky_relu => linear 2 => clip(-0.4, 0.4)",
        "ppo.zip",
        r#", ignore = ["*value_net*", "log_std"]"#,
    );
    assert_matches(
        "3 => relu 4 => relu 5 => linear 2 => clip(-2.0, 2.0) => tanh => scale(2.0)",
        "sac.zip",
        r#", ignore = ["critic*", "actor.log_std"]"#,
    );
    assert_matches(
        "3 => relu 4 => relu 5 => tanh 2 => standardize([-1.0, -0.5], [2.0, 0.5])",
        "td3.zip",
        r#", ignore = ["critic*", "actor_target.*"]"#,
    );
    assert_matches(
        "3 => relu 4 => relu 5 => linear 2",
        "dqn.zip",
        r#", ignore = ["q_net_target.*"]"#,
    );
}

#[test]
fn settings_can_be_waived_and_actions_do_not_concern_a_critic() {
    let (ppo, normalized) = (path("ppo.zip"), path("normalized.zip"));
    compiles(&format!(
        r#"<3 => relu 4 => relu 5 => tanh 2> = {normalized}, ignore = ["*value_net*", "log_std",
            "data.policy_kwargs", "data.observation_space", "data.action_space"]"#
    ));
    compiles(&format!(
        r#"<3 => leaky_relu 4 => leaky_relu 5 => linear 1> = {ppo},
            ignore = ["*policy_net*", "action_net.*", "log_std"]"#
    ));
    compiles(&format!(
        r#"<4 => scale(0.003921569) => tanh 4 => tanh 5 => linear 2> = {},
            ignore = ["*value_net*"]"#,
        path("images.zip")
    ));
}

#[test]
fn a_chain_may_stop_where_the_network_does() {
    let (normalized, td3) = (path("normalized.zip"), path("td3.zip"));
    compiles(&format!(
        r#"<3 => tanh 4 => tanh 5 => linear 2> = {normalized}, ignore = ["*value_net*", "log_std"]"#
    ));
    compiles(&format!(
        r#"<3 => relu 4 => relu 5 => tanh 2> = {td3}, ignore = ["critic*", "actor_target.*"]"#
    ));
}
