//! Large networks are built and run through every entry point on a 1 MiB stack.

use dnn_numerics::{Reference, assert_close, same_bits, uniform};
use dnn_runtime::{Layout, Network, network};

const STACK: usize = 1 << 20;
const ROWS: usize = 27;

fn on_a_small_stack<T: Send>(run: impl FnOnce() -> T + Send) -> T {
    std::thread::scope(|scope| {
        std::thread::Builder::new()
            .stack_size(STACK)
            .spawn_scoped(scope, run)
            .unwrap()
            .join()
            .unwrap()
    })
}

/// The outputs of `forward`, once every other entry point has given the same.
fn outputs<const I: usize, const O: usize>(net: &impl Network<I, O>, inputs: &[f32]) -> Vec<f32> {
    let rows = inputs.as_chunks::<I>().0;
    let mut single = Vec::new();
    on_a_small_stack(|| rows.iter().for_each(|row| single.extend_from_slice(&net.forward(row))));
    let mut batch = vec![0.0; ROWS * O];
    on_a_small_stack(|| net.forward_batch(rows, batch.as_chunks_mut().0));
    assert!(same_bits(&batch, &single));
    batch.fill(0.0);
    on_a_small_stack(|| net.par_forward_batch(rows, batch.as_chunks_mut().0));
    assert!(same_bits(&batch, &single));

    let x: Vec<f32> = (0..I * ROWS).map(|k| rows[k % ROWS][k / ROWS]).collect();
    let mut y = vec![0.0; O * ROWS];
    let x: Box<[&[f32]; I]> = x.chunks(ROWS).collect::<Vec<_>>().try_into().unwrap();
    let columns: Box<[&mut [f32]; O]> = y.chunks_mut(ROWS).collect::<Vec<_>>().try_into().unwrap();
    on_a_small_stack(|| net.forward_columns(*x, *columns));
    let columns: Vec<f32> = (0..ROWS * O).map(|k| y[k % O * ROWS + k / O]).collect();
    assert!(same_bits(&columns, &single));
    single
}

macro_rules! check {
    ($path:expr, $last:ident, $($chain:tt)*) => {{
        network! {
            struct Embedded<$($chain)*> = $path;
            struct Values<$($chain)*>;
        }
        let file = std::fs::read($path).unwrap();
        let data = file[file.len() - 4 * Values::PARAMS..].as_chunks().0;
        let params: Vec<f32> = data.iter().copied().map(f32::from_le_bytes).collect();
        let boxed = on_a_small_stack(|| Values::boxed_from_params(Layout::OutIn, &params).unwrap());
        assert!(on_a_small_stack(|| boxed.params(Layout::OutIn).eq(params.iter().copied())));

        let mut random = fastrand::Rng::with_seed(2);
        let inputs: Vec<f32> = (0..ROWS * Values::INPUTS).map(|_| uniform(&mut random)).collect();
        let embedded = outputs(&Embedded, &inputs);
        assert!(same_bits(&embedded, &outputs(&*boxed, &inputs)));

        let (first, expected) = (inputs.first_chunk().unwrap(), &embedded[..Values::OUTPUTS]);
        assert!(on_a_small_stack(|| same_bits(&Embedded.trace(first).$last, expected)));
        assert!(on_a_small_stack(|| same_bits(&boxed.trace(first).$last, expected)));

        let mut reference = Reference::new(stringify!($($chain)*), &mut random);
        reference.params = params;
        assert_close(expected, &reference.run(first).0, 1e-5, stringify!($($chain)*));
    }};
}

#[test]
fn two_thirds_of_a_million_weights() {
    check!(concat!(env!("OUT_DIR"), "/mnist.safetensors"), a3, 784 => relu 512 => relu 512 => softmax 10);
}

#[test]
fn the_widest_input_and_output() {
    check!(concat!(env!("OUT_DIR"), "/wide_ends.safetensors"), a2, 16384 => tanh 8 => softmax 16384);
}

#[test]
fn the_widest_hidden_layer() {
    check!(concat!(env!("OUT_DIR"), "/wide_middle.safetensors"), a2, 3 => relu 16384 => linear 2);
}

/// The stack has room for three blocks of their rows, for two and for one.
#[test]
fn thousands_of_columns() {
    let mut random = fastrand::Rng::with_seed(3);
    let mut draw = |count| Vec::from_iter((0..count).map(|_| uniform(&mut random)));
    macro_rules! agree {
        ($($inputs:literal => $outputs:literal),*) => {$({
            network! { struct Net<$inputs => linear $outputs>; }
            let net = Net::boxed_from_params(Layout::InOut, &draw(Net::PARAMS)).unwrap();
            outputs(&*net, &draw(ROWS * $inputs));
        })*};
    }
    agree!(3001 => 5, 6 => 7001, 11002 => 3);
}

/// The compiler stops evaluating a constant after two million steps.
#[test]
fn a_static_holds_the_documented_number_of_parameters() {
    network! { struct Net<1000 => linear 900>; }
    static NET: Net = Net::from_params(Layout::InOut, &[0.5; Net::PARAMS]);
    assert_eq!(on_a_small_stack(|| NET.forward(&[1.0; 1000])), [500.5; 900]);
}

/// CI also runs this against an optimized runtime, whose kernels are inlined even in a debug build.
#[test]
fn a_deep_network_of_small_layers() {
    macro_rules! doubled {
        ([] $($steps:tt)*) => { network! { struct Net<8 $($steps)*>; } };
        ([x $($times:tt)*] $($steps:tt)*) => { doubled!([$($times)*] $($steps)* $($steps)*) };
    }
    doubled!([x x x x x x] => tanh 8);
    let net = Net::boxed_from_params(Layout::InOut, &[0.25; Net::PARAMS]).unwrap();
    let fixed_point = (0..64).fold(1.0f64, |x, _| (2.0 * x + 0.25).tanh());
    assert_close(&outputs(&*net, &[1.0; ROWS * 8]), &[fixed_point; ROWS * 8], 1e-6, "64 layers");
}
