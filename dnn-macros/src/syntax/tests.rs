use super::parse;
use crate::compile::compile;

const DECLARATIONS: [&str; 2] = [
    r#"#[doc="x"] pub (crate) struct A < 3 => standardize (M,S)
       => residual (relu{2*N}=>linear{3}) => layer_norm (1e-3) => leaky_relu (0.2) m :: N
       => clip (-1,L) > ; struct B < 1 => tanh 1 >"#,
    r#"< 3 => relu 4 > = "absent" , layers = ["a",("w","b"),_] , ignore = ["x"] , layout = in_out ,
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
        for declaration in parse(text.parse().unwrap()) {
            match declaration.and_then(|declaration| compile(declaration.definition?)) {
                Ok(_) => compiled += 1,
                Err(errors) => {
                    refused += 1;
                    assert!(
                        errors.into_iter().all(|e| e.to_string().contains("\nhelp: ")),
                        "{text}"
                    );
                }
            }
        }
    }
    assert!(compiled > 100 && refused > 100, "{compiled} compiled, {refused} refused");
}
