//! A matrix whose rows come nearest to overflowing a sum of 16-bit products.

/// The length of a row. Its square root is exact.
pub const INPUTS: usize = 4096;

/// Each pattern with both signs, in three magnitudes.
pub fn rows() -> Vec<Vec<f32>> {
    let row = |(pattern, factor): (Vec<f32>, f32)| pattern.iter().map(|x| x * factor).collect();
    let factors = [1.0, -1.0, 1e-15, -1e-15, 1e15, -1e15].into_iter();
    factors.flat_map(|factor| patterns().map(|pattern| row((pattern, factor)))).collect()
}

/// Vectors whose norms are powers of two.
pub fn patterns() -> [Vec<f32>; 5] {
    let patterns: [fn(usize) -> f32; 5] = [
        |_| 1.0,
        |at| if at % 2 == 0 { 1.0 } else { -1.0 },
        |at| f32::from(at == INPUTS - 1),
        |at| f32::from(at < 4),
        |_| 0.0,
    ];
    patterns.map(|pattern| (0..INPUTS).map(pattern).collect())
}
