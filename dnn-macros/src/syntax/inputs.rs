//! The options that describe a model's inputs: `state`, `time`, `shapes` and `constants`.

use dnn_compiler::declaration::{ForInput, Located};
use dnn_compiler::error::{Error, Refusal};
use proc_macro2::Delimiter;

use super::tokens::Tokens;

pub fn state(tokens: &mut Tokens) -> Result<Vec<ForInput<String>>, Error> {
    let help = r#"write it as `state = [("h_in", "h_out")]`"#;
    pairs(tokens, "state", help, |item| {
        refuse_blank(item, "state", "the output that the input is at the next step, in quotes")?;
        Ok(item.expect_string("an output's name in quotes", help)?.value)
    })
}

pub fn time(tokens: &mut Tokens) -> Result<usize, Error> {
    refuse_blank(tokens, "time", "the axis of the inputs that is time, counted from 0")?;
    let help = "count the axes of the inputs from 0: `[batch, time, features]` has `time = 1`";
    Ok(tokens.integer().ok_or_else(|| tokens.expected("an axis", help))?.value)
}

pub fn shapes(tokens: &mut Tokens) -> Result<Vec<ForInput<Vec<usize>>>, Error> {
    let help = r#"write it as `shapes = [("input", [1, 576])]`"#;
    pairs(tokens, "shapes", help, |item| {
        item.expect_array(help)?.list(|size| {
            refuse_blank(size, "shapes", "the size of that axis")?;
            match size.integer() {
                Some(Located { value: 0, site }) => {
                    Err(Refusal::new("an axis cannot be empty", "give a size from 1").at(site))
                }
                Some(size) => Ok(size.value),
                None => Err(size.expected("a size", help)),
            }
        })
    })
}

pub fn constants(tokens: &mut Tokens) -> Result<Vec<ForInput<Vec<f64>>>, Error> {
    let help = r#"write it as `constants = [("sr", 16000), ("gains", [0.5, 2.0])]`"#;
    let number = |item: &mut Tokens| {
        let mut rest = item.until(|next| next.at(","));
        let truth = ["false", "true"].iter().position(|word| rest.keyword(word).is_some());
        let number =
            truth.map_or_else(|| rest.as_number(), |n| rest.is_empty().then_some(n as f64));
        number.ok_or_else(|| rest.expected("a number, `true` or `false`", help))
    };
    pairs(tokens, "constants", help, |item| match item.group(Delimiter::Bracket) {
        Some(list) => list.value.list(number),
        None => Ok(vec![number(item)?]),
    })
}

/// A list of `("input", …)`, which is not empty.
fn pairs<T>(
    tokens: &mut Tokens,
    option: &str,
    help: &str,
    second: impl Fn(&mut Tokens) -> Result<T, Error>,
) -> Result<Vec<ForInput<T>>, Error> {
    let site = tokens.site();
    let pairs = tokens.expect_array(help)?.list(|item| {
        let pair = item.group(Delimiter::Parenthesis);
        let mut pair = pair.ok_or_else(|| item.expected("a pair in parentheses", help))?.value;
        let name = pair.expect_string("an input's name in quotes", help)?;
        if !pair.eat(",") {
            return Err(pair.expected("`,`", help));
        }
        let given = Located { site: pair.site(), value: second(&mut pair)? };
        pair.eat(",");
        pair.end("`)`", help).map(|()| ForInput { name, given })
    })?;
    if pairs.is_empty() {
        let cause = format!("`{option}` is empty");
        return Err(Refusal::new(cause, format!("remove it, or {help}")).at(site));
    }
    Ok(pairs)
}

fn refuse_blank(tokens: &mut Tokens, option: &str, wanted: &str) -> Result<(), Error> {
    let Some(site) = tokens.blank() else { return Ok(()) };
    let help = format!("replace `_` with {wanted}");
    Err(Refusal::new(format!("`{option}` has a blank"), help).at(site))
}
