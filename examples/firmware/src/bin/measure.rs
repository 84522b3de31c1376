//! Prints the instructions and the stack bytes of one call. Cargo features choose what is called.

#![no_std]
#![no_main]

use core::hint::black_box;

use cortex_m_semihosting::hprintln;
use dnn_runtime::{Layout, network};
use firmware::{Demo, Keywords, exit, parameters};

network! {
    struct Digits<64 => relu 32 => relu 16 => softmax 10>;
    struct Gru<3 => gru 16 => linear 2>;
}

/// A 32-bit timer that counts down, and two of its registers. SysTick's 24 bits are too few.
const TIMER: *mut u32 = 0x4000_0000 as _;
const CONTROL: usize = 0;
const VALUE: usize = 1;

#[cfg(feature = "microflow")]
#[microflow::model("../../tests/fixtures/quantized/keyword_spotter.tflite")]
struct Microflow;

static DEMO: Demo = Demo::from_params(Layout::InOut, &parameters());
static DIGITS: Digits = Digits::from_params(Layout::InOut, &parameters());
static GRU: Gru = Gru::from_params(Layout::InOut, &parameters());
static GRU_PARAMS: [f32; Gru::PARAMS] = parameters();
static DEMO_PARAMS: [f32; Demo::PARAMS] = parameters();
static DIGITS_PARAMS: [f32; Digits::PARAMS] = parameters();
static INPUT: [f32; 64] = parameters();

/// The first output, in millionths.
#[inline(never)]
fn call() -> u32 {
    let (demo, digits) = (black_box(INPUT.first_chunk().unwrap()), black_box(&INPUT));
    #[cfg(feature = "microflow")]
    if cfg!(feature = "keywords") {
        let features = [microflow::buffer::Buffer2D::from_element([7])];
        return (black_box(Microflow::predict_quantized(black_box(features)))[0] * 1e6) as u32;
    }
    let first = match (cfg!(feature = "demo"), cfg!(feature = "digits"), cfg!(feature = "plain")) {
        _ if cfg!(feature = "keywords") => {
            let y = black_box(Keywords.forward_quantized(black_box(&[7; _])))[0];
            (f32::from(y) - f32::from(Keywords::OUTPUT_ZERO_POINT)) * Keywords::OUTPUT_SCALE
        }
        (true, _, false) => black_box(DEMO.forward(demo))[0],
        (_, true, false) => black_box(DIGITS.forward(digits))[0],
        (true, _, true) => {
            let params = &mut &DEMO_PARAMS[..];
            let a1 = dense::<3, 4>(demo, params).map(libm::tanhf);
            let a2 = dense::<4, 5>(&a1, params).map(libm::tanhf);
            black_box(softmax(dense::<5, 2>(&a2, params)))[0]
        }
        (_, true, true) => {
            let params = &mut &DIGITS_PARAMS[..];
            let a1 = dense::<64, 32>(digits, params).map(|z| z.max(0.0));
            let a2 = dense::<32, 16>(&a1, params).map(|z| z.max(0.0));
            black_box(softmax(dense::<16, 10>(&a2, params)))[0]
        }
        (.., false) if cfg!(feature = "gru") => {
            black_box(GRU.step(black_box(&mut GRU.state()), demo))[0]
        }
        _ if cfg!(feature = "gru") => {
            let (params, mut state) = (&mut &GRU_PARAMS[..], [0.0; 16]);
            let hidden = gru(demo, black_box(&mut state), params);
            black_box(dense::<16, 2>(hidden, params))[0]
        }
        _ => demo[0],
    };
    (first * 1e6) as u32
}

#[inline(always)]
fn dense<const I: usize, const O: usize>(x: &[f32; I], params: &mut &[f32]) -> [f32; O] {
    let layer = &params.as_chunks::<O>().0[..=I];
    *params = &params[(I + 1) * O..];
    product(x, layer, layer[I])
}

#[inline(always)]
fn product<const O: usize>(x: &[f32], matrix: &[[f32; O]], mut z: [f32; O]) -> [f32; O] {
    for (x, weights) in x.iter().zip(matrix) {
        for (z, weight) in z.iter_mut().zip(weights) {
            *z += x * weight;
        }
    }
    z
}

#[inline(always)]
fn gru<'a>(x: &[f32; 3], h: &'a mut [f32; 16], params: &mut &[f32]) -> &'a [f32; 16] {
    let rows = &params.as_chunks::<48>().0[..3 + 16 + 2];
    *params = &params[rows.len() * 48..];
    let (of_x, of_h) = (product(x, &rows[..3], rows[19]), product(h, &rows[3..19], rows[20]));
    for (cell, h) in h.iter_mut().enumerate() {
        let gate = |at: usize| 1.0 / (1.0 + libm::expf(-of_x[at] - of_h[at]));
        let candidate = libm::tanhf(of_x[32 + cell] + gate(cell) * of_h[32 + cell]);
        *h = candidate + gate(16 + cell) * (*h - candidate);
    }
    h
}

fn softmax<const N: usize>(z: [f32; N]) -> [f32; N] {
    let largest = z.into_iter().fold(f32::NEG_INFINITY, f32::max);
    let exponentials = z.map(|z| libm::expf(z - largest));
    let sum: f32 = exponentials.iter().sum();
    exponentials.map(|exponential| exponential / sum)
}

/// How far below `top` the stack has been, by the paint that start-up left on it.
fn stack_used(top: usize) -> usize {
    // The programs have no static RAM beyond a few bytes, so this is well inside the stack.
    let mut words = (top - 60 * 1024..top).step_by(4);
    // SAFETY: these are aligned addresses of RAM, and nothing runs meanwhile.
    let painted = |address| unsafe { (address as *const u32).read_volatile() } == 0xcccc_cccc;
    words.find(|&address| !painted(address)).map_or(0, |lowest| top - lowest)
}

#[cortex_m_rt::entry]
fn main() -> ! {
    // SAFETY: this is the board's first timer, which nothing else uses.
    let write = |register, value| unsafe { TIMER.add(register).write_volatile(value) };
    // SAFETY: as above.
    let now = || unsafe { TIMER.add(VALUE).read_volatile() };
    write(VALUE, u32::MAX);
    write(CONTROL, 1);

    let (top, start) = (cortex_m::register::msp::read() as usize, now());
    let output = call();
    let ticks = u64::from(start - now());
    // A tick of the 25 MHz clock is 40 ns, and an instruction 1,024.
    hprintln!("{} {} {}", (ticks * 40 / 1024) as u32, stack_used(top), output);
    exit(true)
}

#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    exit(false)
}
