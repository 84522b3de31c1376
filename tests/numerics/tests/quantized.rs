//! 8-bit models against TensorFlow Lite Micro's integers, on every instruction set of this processor.

use dnn_numerics::compare_examples;
use dnn_runtime::__private::{self as rt, Isa, Task};
use dnn_runtime::network;

/// A line's name, and its integers with the real numbers that they stand for.
fn parse(line: &str) -> (&str, Vec<i32>, Vec<f32>) {
    let mut words = line.split(' ');
    let (name, scale) = (words.next().unwrap(), words.next().unwrap().parse::<f32>().unwrap());
    let mut integers = words.map(|word| word.parse::<i32>().unwrap());
    let (zero_point, integers) = (integers.next().unwrap(), Vec::from_iter(integers));
    let reals = integers.iter().map(|integer| (integer - zero_point) as f32 * scale).collect();
    (name, integers, reals)
}

/// As [`compare_examples`] reads them.
fn as_reals(text: &str) -> String {
    let line = |(name, _, reals): (&str, _, Vec<f32>)| {
        reals.iter().fold(name.to_owned(), |line, &real| format!("{line} {}", f64::from(real)))
            + "\n"
    };
    text.lines().map(parse).map(line).collect()
}

/// Holds `run` to each example in turn.
fn assert_integers<X, Y, const I: usize, const O: usize>(
    text: &str,
    mut run: impl FnMut(&[X; I]) -> [Y; O],
) where
    X: TryFrom<i32, Error: std::fmt::Debug>,
    Y: Into<i32>,
{
    let lines = Vec::from_iter(text.lines().map(parse));
    let ((_, inputs, _), cases) = lines.split_first().unwrap();
    for (example, x) in inputs.as_chunks::<I>().0.iter().enumerate() {
        let part = |all: &Vec<i32>| {
            all.chunks(all.len() * I / inputs.len()).nth(example).unwrap().to_vec()
        };
        let expected = Vec::from_iter(cases.iter().flat_map(|(_, all, _)| part(all)));
        assert_eq!(
            run(&x.map(|x| x.try_into().unwrap())).map(Y::into),
            expected[..],
            "example {example}"
        );
    }
}

macro_rules! exact {
    ($($name:ident: $file:literal,)*) => {$(
        #[test]
        fn $name() {
            network! { struct Net = concat!(env!("FIXTURES"), "/quantized/", $file, ".tflite"); }
            let text = include_str!(concat!("../../fixtures/quantized/", $file, ".txt"));
            compare_examples(&Net, $file, &as_reals(text), 0.0);
            assert_integers(text, |x| Net.forward_quantized(x));
        }
    )*};
}

exact! {
    layers_and_movements: "layers",
    the_ends_of_every_range: "extremes",
    every_code_through_each_function: "functions",
}

network! { struct WakeWord = concat!(env!("FIXTURES"), "/quantized/wake_word.tflite"); }

const WAKE_WORD: &str = include_str!("../../fixtures/quantized/wake_word.txt");

#[derive(Clone, Copy)]
struct WakeWordSteps;

impl Task for WakeWordSteps {
    type Output = ();

    fn run<I: Isa>(self, isa: I) {
        let lines = Vec::from_iter(WAKE_WORD.lines().map(parse));
        let (inputs, expected) = (lines[0].2.as_chunks().0, lines[1].2.as_chunks().0);
        let (mut state, mut outputs) = (WakeWord.state(), vec![[0.0; 2]; inputs.len()]);
        for (inputs, outputs) in inputs.chunks(7).zip(outputs.chunks_mut(7)) {
            rt::run(isa, &WakeWord, &mut state, inputs, outputs);
        }
        assert_eq!(outputs, expected, "on {}", I::NAME);

        WakeWord.reset(&mut state);
        let mut states = vec![state; 9];
        for (x, expected) in inputs.iter().zip(expected) {
            rt::step_batch(isa, &WakeWord, &mut states, &[*x; 9], &mut outputs[..9]);
            assert_eq!(outputs[..9], [*expected; 9], "on {}", I::NAME);
        }
    }
}

#[test]
fn variables_make_a_stream() {
    rt::on_every_isa(WakeWordSteps);
    let mut state = WakeWord.state();
    assert_integers(WAKE_WORD, |x| WakeWord.step_quantized(&mut state, x));
    assert_eq!((WakeWord::INPUT_SCALE, WakeWord::OUTPUT_SCALE), (0.1, 1.0 / 256.0));
    assert_eq!(WakeWord::OUTPUT_ZERO_POINT, 0u8);
}

#[test]
fn files_as_the_converter_writes_them() {
    network! {
        struct FloatEnds = concat!(env!("FIXTURES"), "/tflite/int8.tflite");
        struct WeightsOnly = concat!(env!("FIXTURES"), "/tflite/weights_only.tflite");
    }
    compare_examples(&FloatEnds, "int8", include_str!("../../fixtures/quantized/int8.txt"), 1e-7);
    let examples = include_str!("../../fixtures/quantized/weights_only.txt");
    compare_examples(&WeightsOnly, "weights_only", examples, 1e-6);
}
