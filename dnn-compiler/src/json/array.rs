//! Nested lists of numbers.

use super::NOT_FINITE;
use super::value::{Json, Kind};
use crate::error::Refusal;
use crate::limits::{PARAMS, RANK};
use crate::tensors::indices;
use crate::tensors::refusals::{damaged, too_large};
use crate::text::printable;

pub struct Array {
    pub shape: Vec<usize>,
    /// In row-major order.
    pub numbers: Vec<f32>,
}

impl Json<'_> {
    /// What comes first inside all the opening brackets. Empty lists give [`Kind::List`].
    pub fn innermost(&self) -> Kind {
        let rest = self.text.trim_start_matches(['[', ' ', '\t', '\n', '\r']);
        match rest.as_bytes() {
            [b']', ..] => Kind::List,
            _ if not_finite(rest).is_some() => Kind::Number,
            _ => Json::new(rest, "").kind(),
        }
    }

    /// Whether it has a decimal point, and no strings that could hold one.
    pub fn has_fractions(&self) -> bool {
        self.text.contains('.') && !self.text.contains('"')
    }

    /// A number, or lists of equal lengths around numbers, which need not be finite.
    ///
    /// The syntax has been checked, so this only follows the brackets. Unoptimized, that is
    /// several times as fast as a visitor, and it recurses nowhere.
    pub fn array(&self) -> Result<Array, Refusal> {
        let (text, bytes) = (self.text, self.text.as_bytes());
        // The position in each open list, and the length of the lists at each depth.
        let (mut position, mut lengths) = (Vec::new(), [None; RANK]);
        let (mut numbers, mut rank, mut at) = (Vec::new(), None, 0);
        while at < bytes.len() {
            let start = at;
            at += 1;
            match bytes[start] {
                b' ' | b',' | b'\n' | b'\r' | b'\t' => continue,
                b'[' if position.len() == RANK => {
                    return Err(damaged(format!("{self} has more than {RANK} axes")));
                }
                b'[' => {
                    position.push(0);
                    continue;
                }
                b']' => {
                    let length = position.pop().unwrap_or_default();
                    let depth = position.len();
                    let is_level = length > 0 || *rank.get_or_insert(depth + 1) == depth + 1;
                    if *lengths[depth].get_or_insert(length) != length || !is_level {
                        return Err(self.ragged(&position));
                    }
                }
                _ => {
                    while at < bytes.len() && !matches!(bytes[at], b',' | b']' | ..=b' ') {
                        at += 1;
                    }
                    if *rank.get_or_insert(position.len()) != position.len() {
                        return Err(self.ragged(&position));
                    }
                    if numbers.len() == PARAMS {
                        let cause =
                            format!("has more than the limit of {PARAMS} numbers in {self}");
                        return Err(too_large(cause));
                    }
                    numbers.push(self.element(&text[start..at], &position)?);
                }
            }
            if let [.., index] = &mut position[..] {
                *index += 1;
            }
        }
        Ok(Array { shape: lengths.into_iter().flatten().collect(), numbers })
    }

    /// As [`Self::array`], for numbers that a network is sure to use.
    pub fn finite_array(&self) -> Result<Array, Refusal> {
        let array = self.array()?;
        let Some(index) = array.numbers.iter().position(|number| !number.is_finite()) else {
            return Ok(array);
        };
        let (number, position) = (array.numbers[index], indices(&array.shape, index));
        Err(Refusal::new(
            format!("holds {number} at {position:?} in {self}"),
            "training has diverged: train the model again, or export an earlier checkpoint",
        ))
    }

    fn element(&self, word: &str, position: &[usize]) -> Result<f32, Refusal> {
        let place = || format!("{} at {position:?} in {self}", printable(word));
        match word.parse::<f32>() {
            Ok(number) if number.is_finite() => Ok(number),
            Ok(_) => Err(damaged(format!("{} is beyond the range of f32", place()))),
            Err(_) => {
                not_finite(word).ok_or_else(|| damaged(format!("{} is not a number", place())))
            }
        }
    }

    fn ragged(&self, position: &[usize]) -> Refusal {
        Refusal::new(
            format!("has lists of unequal lengths or depths in {self}, at {position:?}"),
            "save each tensor under a name of its own, as `tensor.tolist()` gives it",
        )
    }
}

/// The value of the string that starts `text`, if it names a number that is not finite.
fn not_finite(text: &str) -> Option<f32> {
    let (word, _) = text.strip_prefix('"')?.split_once('"')?;
    NOT_FINITE.contains(&word).then(|| word.parse().ok())?
}
