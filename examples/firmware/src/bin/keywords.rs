//! Spots keywords with integers alone, so it also suits a chip with no floating-point unit.

#![no_std]
#![no_main]

use cortex_m_semihosting::hprintln;
use firmware::{Keywords, exit};

/// A line of features, and one of TensorFlow Lite Micro's outputs.
const CLIPS: &str = include_str!("../../../../tests/fixtures/quantized/keyword_spotter.txt");

/// They follow a name, a scale and a zero point.
fn integers(line: usize) -> impl Iterator<Item = i8> {
    CLIPS.lines().nth(line).unwrap().split(' ').skip(3).map(|word| word.parse().unwrap())
}

#[cortex_m_rt::entry]
fn main() -> ! {
    let (mut inputs, mut expected, mut clips) = (integers(0).peekable(), integers(1), 0);
    while inputs.peek().is_some() {
        let features = core::array::from_fn(|_| inputs.next().unwrap());
        let scores = Keywords.forward_quantized(&features);
        assert!(scores.into_iter().eq(expected.by_ref().take(Keywords::OUTPUTS)));
        clips += 1;
    }
    hprintln!("{} clips give TensorFlow Lite Micro's very integers", clips);
    exit(clips > 1)
}

#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    exit(false)
}
