//! The classifier and its held-out images.

dnn_runtime::network! {
    /// The probability of each digit, given 8×8 pixels from 0 to 1.
    pub struct Digits<64 => relu 32 => relu 16 => softmax 10> = "examples/digits/digits.safetensors";
}

/// The images, and the digit in each.
pub fn held_out() -> (Vec<[f32; 64]>, Vec<usize>) {
    let parse = |line: &str| {
        let numbers: Vec<u8> = line.split(',').map(|n| n.parse().expect("a number")).collect();
        (std::array::from_fn(|pixel| f32::from(numbers[1 + pixel]) / 16.0), usize::from(numbers[0]))
    };
    include_str!("held_out.csv").lines().map(parse).unzip()
}
