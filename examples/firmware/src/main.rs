//! Classifies digits and runs a GRU on a Cortex-M4, without `std` or an allocator, and compares
//! with PyTorch.

#![no_std]
#![no_main]

use cortex_m_semihosting::hprintln;
use dnn_runtime::{argmax, instruction_set};
use firmware::{Digits, Gru, exit};

const IMAGES: &str = include_str!("../../digits/held_out.csv");
const PYTORCH: &str = include_str!("../../digits/pytorch_outputs.csv");
const SEQUENCES: &str = include_str!("../../../tests/fixtures/temporal/outputs.txt");

#[cortex_m_rt::entry]
fn main() -> ! {
    let (mut images, mut right, mut worst) = (0, 0, 0.0f32);
    for (line, expected) in IMAGES.lines().zip(PYTORCH.lines()) {
        let [label, pixels @ ..] = numbers::<65>(line);
        let probabilities = Digits.forward(&pixels.map(|pixel| pixel / 16.0));
        images += 1;
        right += usize::from(argmax(&probabilities) == Some(label as usize));
        for (actual, expected) in probabilities.into_iter().zip(numbers::<10>(expected)) {
            assert!((actual - expected).abs() <= 1e-5, "{actual} is not {expected}");
            worst = worst.max((actual - expected).abs());
        }
    }
    hprintln!("covered: {} (Cortex-M4)", instruction_set());
    hprintln!("{} of {} right, within {:.1e} of PyTorch", right, images, worst);
    let steps = run_gru();
    hprintln!("{} steps of a GRU agree with PyTorch", steps);
    exit(right * 100 > images * 95 && steps > 1)
}

/// Gives the number of steps.
fn run_gru() -> usize {
    let line = |name| SEQUENCES.lines().find_map(|line| line.strip_prefix(name)).unwrap();
    let numbers = |name| line(name).split(' ').map(|number| number.parse::<f32>().unwrap());
    let (mut inputs, mut expected) = (numbers("inputs "), numbers("torch_no_bias "));
    let (mut state, mut steps) = (Gru.state(), 0);
    while let [Some(x), Some(y), Some(z)] = [(); 3].map(|()| inputs.next()) {
        for actual in Gru.step(&mut state, &[x, y, z]) {
            let expected = expected.next().unwrap();
            assert!((actual - expected).abs() <= 1e-5, "{actual} is not {expected}");
        }
        steps += 1;
    }
    steps
}

fn numbers<const N: usize>(line: &str) -> [f32; N] {
    let mut numbers = line.split(',').map(|number| number.parse().unwrap());
    core::array::from_fn(|_| numbers.next().unwrap())
}

#[panic_handler]
fn panic(info: &core::panic::PanicInfo) -> ! {
    hprintln!("{}", info);
    exit(false)
}
