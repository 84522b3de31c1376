//! Suggests what a misspelt name was meant to be.

/// Longer names are not compared, since comparing takes quadratic time.
const LONGEST: usize = 100;

/// The candidate that `word` is a typo of, if there is exactly one.
///
/// A name with another letter or number may well mean something else, as `prelu`, `relu6` and `fc4`
/// do. So a typo only drops, doubles or swaps letters, or differs in case and punctuation.
pub fn meant<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let digits = |text: &str| text.replace(|c: char| !c.is_ascii_digit(), "");
    let word = letters(word).filter(|word| word.len() <= LONGEST)?;
    let distance = |candidate: &str| {
        let candidate = letters(candidate)?;
        let is_close = candidate.len().abs_diff(word.len()) <= 1
            && word.chars().all(|letter| candidate.contains(letter))
            && digits(&word) == digits(&candidate);
        is_close.then(|| strsim::osa_distance(&word, &candidate)).filter(|&edits| edits <= 1)
    };
    let mut slips: Vec<_> =
        candidates.into_iter().filter_map(|name| Some((distance(name)?, name))).collect();
    slips.sort_unstable();
    slips.dedup();
    match slips[..] {
        [(_, name)] | [(0, name), (1, _), ..] => Some(name),
        _ => None,
    }
}

/// Help for a word that is none of `known`. `plural` says what those are, such as "steps".
pub fn suggest(word: &str, known: &[&str], plural: &str) -> String {
    match meant(word, known.iter().copied()) {
        Some(meant) => format!("did you mean `{meant}`?"),
        None => format!("the {plural} are {}", known.join(", ")),
    }
}

/// The letters and digits of a name in lower case, if it has any.
pub fn letters(name: &str) -> Option<String> {
    let letters = name.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "");
    (!letters.is_empty()).then_some(letters)
}
