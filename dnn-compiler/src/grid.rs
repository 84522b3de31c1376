//! Finds the integers behind constants that were dequantized.
//!
//! The builder folds whatever a file does to its weights, so only their values are left to go by.

/// The step of which all `numbers` are multiples, and those multiples.
///
/// None is beyond `±most`, and their least and greatest must `fit`. Zeros alone have no step.
pub fn multiples(
    numbers: &[f32],
    most: u8,
    fit: impl Fn(i32, i32) -> bool,
) -> Option<(f64, Vec<i32>)> {
    /// In steps: several times what `f32` rounds a product of two numbers by.
    const SLACK: f64 = 1e-4;
    let (least, greatest) =
        numbers.iter().fold((0.0f32, 0.0f32), |(low, high), &x| (low.min(x), high.max(x)));
    let largest = f64::from(greatest.max(-least));
    if largest == 0.0 || !largest.is_finite() {
        return None;
    }
    (1..=most).rev().map(|steps| largest / f64::from(steps)).find_map(|step| {
        let multiple = |&number: &f32| {
            let steps = f64::from(number) / step;
            ((steps - steps.round()).abs() < SLACK).then_some(steps.round() as i32)
        };
        fit(multiple(&least)?, multiple(&greatest)?)
            .then(|| Some((step, numbers.iter().map(multiple).collect::<Option<_>>()?)))?
    })
}

/// For a matrix whose rows are multiples that fit signed bytes: each row's step, and the multiples.
/// A row of zeros has the step 0.
pub fn signed_bytes(weights: &[f32], inputs: usize) -> Option<(Vec<f64>, Vec<f32>)> {
    let (mut steps, mut bytes) = (Vec::new(), Vec::with_capacity(weights.len()));
    for row in weights.chunks(inputs) {
        let (step, multiples) = match row.iter().all(|&weight| weight == 0.0) {
            true => (0.0, vec![0; inputs]),
            false => multiples(row, 128, |_, greatest| greatest <= i8::MAX.into())?,
        };
        steps.push(step);
        bytes.extend(multiples.into_iter().map(|multiple| multiple as f32));
    }
    Some((steps, bytes))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_row_gives_back_its_integers() {
        let integers = [-128.0, 127.0, 1.0, 0.0, 0.0, 0.0, 67.0, -3.0, 20.0];
        let scales = [0.013f32, 1.0, 7.7e-9];
        let weights = Vec::from_iter((0..9).map(|at| integers[at] * scales[at / 3]));
        let (steps, bytes) = signed_bytes(&weights, 3).unwrap();
        assert_eq!(bytes, integers);
        assert_eq!(steps.iter().map(|&step| step as f32).collect::<Vec<_>>(), [0.013, 0.0, 7.7e-9]);
    }

    #[test]
    fn trained_floats_and_wider_integers_have_none() {
        assert_eq!(signed_bytes(&[0.327_49, -0.271_83, 0.141_42, 0.577_21], 4), None);
        assert_eq!(signed_bytes(&[128.0, 1.0], 2), None);
    }
}
