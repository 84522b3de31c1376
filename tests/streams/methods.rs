//! What every stream promises, whatever it computes.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::thread;

use dnn_runtime::{Layout, network};

network! {
    struct Echo<1 => causal_conv(2, dilation = 3) 1>;
    struct Decay<1 => gru 1>;
    struct Long<1 => linear 16 => causal_conv(2, dilation = 100_000) 1>;
    struct Short<1 => linear 8 => causal_conv(3, dilation = 8) 8 => causal_conv(3, dilation = 256) 1>;
}

static ECHO: Echo = Echo::from_params(Layout::OutIn, &[0.5, 1.0, 0.0]);

fn panic_of(call: impl FnOnce()) -> String {
    *catch_unwind(AssertUnwindSafe(call)).unwrap_err().downcast().unwrap()
}

#[test]
fn unequal_slices_panic_before_anything_changes() {
    let (mut states, mut y) = ([ECHO.state()], [[7.0]; 4]);
    let run = panic_of(|| ECHO.run(&mut states[0], &[[1.0]; 3], &mut y));
    assert_eq!(run, "the batch has 3 input rows, but 4 output rows");
    let batch = panic_of(|| ECHO.step_batch(&mut states, &[[1.0]; 4], &mut y));
    assert_eq!(batch, "the batch has 1 states, but 4 input rows");
    assert_eq!(y, [[7.0]; 4]);

    ECHO.run(&mut states[0], &[[0.0]; 4], &mut y);
    assert_eq!(y, [[0.0]; 4]);
}

#[test]
fn a_signal_in_place_is_as_one_that_is_copied() {
    let signal: Vec<f32> = (0..700u16).map(|step| f32::from(step).sin()).collect();
    let mut expected = vec![[0.0]; signal.len()];
    ECHO.run(&mut ECHO.state(), signal.as_chunks().0, &mut expected);

    let (mut samples, state) = (signal, &mut ECHO.state());
    let (short, long) = samples.split_at_mut(5);
    for block in [short, &mut [], long] {
        ECHO.run_in_place(state, block);
    }
    assert_eq!(samples, expected.as_flattened());
}

#[test]
fn nan_leaves_a_convolution_and_reaches_no_other_stream() {
    let (mut x, mut y) = ([[1.0]; 40], [[0.0]; 40]);
    x[20] = [f32::NAN];
    let spoiled = |y: &[[f32; 1]]| Vec::from_iter((0..y.len()).filter(|&at| y[at][0].is_nan()));
    ECHO.run(&mut ECHO.state(), &x, &mut y);
    assert_eq!(spoiled(&y), [20, 23]);

    let decay = Decay::from_params(Layout::OutIn, &[0.1; _]);
    let mut states = vec![decay.state(); 40];
    decay.step_batch(&mut states, &x, &mut y);
    decay.step_batch(&mut states, &[[1.0]; 40], &mut y);
    assert_eq!(spoiled(&y), [20]);
}

#[test]
fn a_state_decays_to_zero_without_becoming_subnormal() {
    // The update gate keeps 73% of the state, which rounding would hold at the least subnormal.
    let mut params = [0.0; Decay::PARAMS];
    (params[2], params[7]) = (1.0, 1.0);
    let decay = Decay::from_params(Layout::OutIn, &params);
    let mut state = decay.state();
    assert!(decay.step(&mut state, &[1.0])[0] > 0.1);
    let tail: Vec<f32> = (0..400).map(|_| decay.step(&mut state, &[0.0])[0]).collect();
    assert_eq!(tail.iter().filter(|y| y.is_subnormal()).count(), 1);
    assert_eq!(tail[399], 0.0);
}

#[test]
fn a_large_state_never_passes_through_the_stack() {
    let on_a_small_stack = thread::Builder::new().stack_size(1 << 20).spawn(|| {
        let long = Long::from_params(Layout::OutIn, &[0.25; _]);
        let mut state = long.boxed_state();
        let first = long.step(&mut state, &[1.0]);
        long.run(&mut state, &[[1.0]; 100], &mut [[0.0]; 100]);
        long.reset(&mut state);
        assert_eq!(long.step(&mut state, &[1.0]), first);
    });
    assert!(size_of::<LongState>() > 6 << 20);
    on_a_small_stack.unwrap().join().unwrap();
}

#[test]
fn a_state_is_little_more_than_its_history() {
    let (history, blocks) = (8 * (16 + 512), 2 * 8 * 64);
    assert!(size_of::<ShortState>() / size_of::<f32>() <= history * 3 / 2 + blocks);
    assert_eq!(size_of::<DecayState>(), size_of::<f32>());
}
