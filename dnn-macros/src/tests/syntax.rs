use std::rc::Rc;

use dnn_compiler::chain::lower;
use dnn_compiler::compile;
use dnn_compiler::declaration::Definition;

use super::definition;
use crate::syntax::parse;

const DECLARATIONS: [&str; 2] = [
    r#"#[doc="x"] pub (crate) struct A < 3 => standardize (M,S)
       => residual (relu{2*N}=>linear{3}) => layer_norm (1e-3) => leaky_relu (0.2) m :: N
       => clip (-1,L) => rms_norm (1e-6) => scale (2) > ; struct B < 1 => tanh 1 >"#,
    r#"< 3 => relu 4 > = "absent" , layers = ["a",("w",none),_] , ignore = ["x"] , layout = in_out ,
       outputs = ["y",0] , check = "s" , tolerance = - 1e-3 , storage = f16"#,
];

#[test]
fn every_scrambled_declaration_compiles_or_gets_help() {
    let mut random = fastrand::Rng::with_seed(1);
    let words = DECLARATIONS.map(|text| text.split_whitespace().collect::<Vec<_>>());
    let vocabulary = words.concat();
    let (mut compiled, mut refused) = (0, 0);
    for _ in 0..3_000 {
        let mut scrambled = words[random.usize(..2)].clone();
        for _ in 0..random.usize(1..4) {
            let position = random.usize(..scrambled.len());
            match random.choice(&vocabulary).filter(|_| random.bool()) {
                Some(word) => scrambled.insert(position, word),
                None => drop(scrambled.remove(position)),
            }
        }
        let text = scrambled.join(" ");
        for declaration in parse(text.parse().unwrap(), &Rc::default()) {
            match declaration.and_then(|declaration| compile(&declaration.definition?)) {
                Ok(_) => compiled += 1,
                Err(error) => {
                    refused += 1;
                    assert!(
                        error.refusals().iter().all(|(_, refusal)| !refusal.help.is_empty()),
                        "{text}"
                    );
                }
            }
        }
    }
    assert!(compiled > 100 && refused > 100, "{compiled} compiled, {refused} refused");
}

/// The messages for a chain whose weights are values.
fn messages(chain: &str) -> String {
    match definition(chain).and_then(|definition| compile(&definition)) {
        Ok(model) => {
            model.constants.assertions.iter().map(|check| check.refusal.to_string()).collect()
        }
        Err(error) => error.to_string(),
    }
}

#[test]
fn a_softmax_of_one_value_is_refused() {
    for steps in ["softmax 1", "log_softmax 1", "linear 1 => softmax", "softmax N"] {
        assert!(messages(&format!("3 => {steps}")).contains("`sigmoid`"), "{steps}");
    }
    assert_eq!(messages("1 => softmax 2"), "");
}

#[test]
fn advice_on_a_step_is_its_true_spelling_or_has_blanks() {
    for (step, advice) in [
        ("tanh(4)", "`tanh 4`"),
        ("softmax(1)", "`softmax WIDTH`"),
        ("softmax(2) 4", "`softmax WIDTH`"),
        ("LeakyReLU 4", "did you mean `leaky_relu`?"),
        ("sigmod 4", "did you mean `sigmoid`?"),
        ("relu6 4", "`clip(0, 6)`"),
        ("prelu 4", "ONNX"),
        ("softmin 4", "ONNX"),
        ("relu2 4", "the steps are"),
        ("trelu 4", "the steps are"),
        ("hardtanh", "`clip(_, _)`"),
        ("clip(1, -1)", "`clip(LOW, HIGH)`"),
        ("rms_norm", "`rms_norm(1e-6)` (Keras, Flax)"),
        ("_ 4", "has a blank"),
        ("relu _", "is a blank"),
        ("layer_norm(_)", "is a blank"),
        (r#"standardize("m", sqrt("v" + _))"#, "is a blank"),
        (r#"standardize("m", "s" * 2)"#, r#"`"std" + EPSILON`"#),
        (r#"standardize("m" + 1, "s")"#, "cannot compute"),
        ("scale([1.0, 2.0])", "this array has 2"),
        ("scale(1.0 / 0.0)", "finite"),
    ] {
        let messages = messages(&format!("3 => {step}"));
        assert!(messages.contains(advice), "{step}: {messages}");
    }
}

#[test]
fn numbers_that_are_written_out_can_be_evaluated() {
    let output = |steps: &str| {
        let definition = definition(&format!("2 => {steps}"));
        let Ok(Definition::Values(chain)) = definition else { panic!("{steps} is no chain") };
        lower(&chain, None, Default::default()).unwrap().network.evaluate(&[-3.0, 5.0])
    };
    assert_eq!(output("standardize([1.0, -1.0,], [0.5; N])"), Some(vec![-8.0, 12.0]));
    assert_eq!(output("clip(0, f32::INFINITY)"), Some(vec![0.0, 5.0]));
    assert_eq!(output("clip(-core::f32::INFINITY, 1.0 / 4.0)"), Some(vec![-3.0, 0.25]));
    assert_eq!(output("scale(2) => scale([1.0, (1.0 + 2.0)])"), Some(vec![-6.0, 30.0]));
    for hidden in [
        "scale(K)",
        "scale([K, 1.0])",
        "clip(0, INFINITY)",
        "standardize([0.0; 2], sqrt([4.0; 2]))",
    ] {
        assert_eq!(output(hidden), None, "{hidden}");
    }
}
