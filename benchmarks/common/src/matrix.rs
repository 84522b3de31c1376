//! Row-major matrices in flat slices, for the f64 references.

use std::iter::zip;

pub fn transpose<T: Copy>(matrix: &[T], columns: usize) -> Vec<T> {
    (0..columns).flat_map(|index| column(matrix, columns, index)).collect()
}

pub fn column<T: Copy>(matrix: &[T], columns: usize, index: usize) -> impl Iterator<Item = T> {
    matrix[index..].iter().step_by(columns).copied()
}

/// `a @ bᵀ`, where both have `columns` columns.
pub fn times_transposed<T: Copy + Into<f64>>(a: &[f64], b: &[T], columns: usize) -> Vec<f64> {
    let dot = |a: &[f64], b: &[T]| zip(a, b).map(|(a, &b)| a * b.into()).sum();
    a.chunks(columns).flat_map(|a| b.chunks(columns).map(move |b| dot(a, b))).collect()
}

/// `a + b`, where `b` may be one row that is added to each of `a`'s.
pub fn add<T: Copy + Into<f64>>(a: &[f64], b: &[T]) -> Vec<f64> {
    zip(a, b.iter().cycle()).map(|(a, &b)| a + b.into()).collect()
}
