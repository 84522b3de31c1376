//! The class that a network chose.

/// The position of the largest value, and the first such if several are equal.
///
/// There is none if `values` is empty or holds a NaN, so a broken input never passes for class 0.
///
/// ```
/// use dnn_runtime::argmax;
///
/// assert_eq!(argmax(&[0.2, 0.4, 0.4]), Some(1));
/// assert_eq!(argmax(&[0.2, f32::NAN]), None);
/// assert_eq!(argmax(&[]), None);
/// ```
#[inline]
#[must_use]
pub fn argmax(values: &[f32]) -> Option<usize> {
    let mut best = (0, *values.first()?);
    for (position, &value) in values.iter().enumerate() {
        if value.partial_cmp(&best.1)?.is_gt() {
            best = (position, value);
        }
    }
    Some(best.0)
}
