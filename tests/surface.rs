//! Constants, constructors and methods, as users call them.

use std::panic::{AssertUnwindSafe, catch_unwind};

use dnn_numerics::{same_bits, uniform};
use dnn_runtime::{Layout, Network, ParamsError, network};

const HIDDEN: usize = 2;

network! {
    /// Has a doc comment.
    #[derive(Clone, Copy, Debug)]
    pub(crate) struct Small<2 => linear { HIDDEN + 1 } => layer_norm => relu => linear HIDDEN>;

    struct Split<37 => tanh 5 => relu 150 => linear 50>;

    #[cfg_attr(test, derive(Clone))]
    #[cfg_attr(not(test), derive(Debug))]
    struct Conditional<1 => linear 1>;

    #[cfg_attr(test, cfg(false))]
    struct Excluded<1 => linear 1>;

    #[cfg(false)]
    struct Absent<1 => linear 1> = "no such file";

    struct Digits<64 => relu 32 => relu 16 => softmax 10> = "examples/digits/digits.safetensors";
}

const COUNTING: [f32; Small::PARAMS] = {
    let (mut params, mut index) = ([0.0; Small::PARAMS], 0);
    while index < Small::PARAMS {
        params[index] = index as f32;
        index += 1;
    }
    params
};
static SMALL: Small = Small::from_params(Layout::InOut, &COUNTING);

fn random(count: usize) -> Vec<f32> {
    let mut random = fastrand::Rng::with_seed(count as u64);
    (0..count).map(|_| uniform(&mut random)).collect()
}

fn panic_message(run: impl FnOnce()) -> String {
    *catch_unwind(AssertUnwindSafe(run)).unwrap_err().downcast().unwrap()
}

#[test]
fn constants_count_inputs_outputs_and_parameters() {
    assert_eq!((Small::INPUTS, Small::OUTPUTS, Small::PARAMS), (2, 2, 9 + 6 + 8));
    assert_eq!((Digits::INPUTS, Digits::OUTPUTS, Digits::PARAMS), (64, 10, 2080 + 528 + 170));
    assert_eq!(size_of::<Digits>(), 0);
}

#[test]
fn scale_takes_a_constant_number_or_array() {
    const GAIN: f32 = 3.0;
    const GAINS: [f32; 2] = [0.5, -2.0];
    network! {
        struct Scaled<2 => scale(GAIN) => linear HIDDEN => scale(GAINS) => scale(1.0 + GAIN)>;
        struct Single<1 => linear 1 => scale(GAIN) => scale([GAIN])>;
    }
    let identity = Scaled::from_params(Layout::InOut, &[1.0, 0.0, 0.0, 1.0, 0.0, 0.0]);
    assert_eq!(identity.forward(&[1.0, 5.0]), [6.0, -120.0]);
    assert_eq!(Single::from_params(Layout::InOut, &[1.0, 0.0]).forward(&[2.0]), [18.0]);
}

/// Users store these lists, so this test never changes.
#[test]
fn flat_orders_are_step_by_step_with_weights_before_biases() {
    let layers = Small::from_layers(
        (&[[0.0, 3.0], [1.0, 4.0], [2.0, 5.0]], &[6.0, 7.0, 8.0]),
        (&[9.0, 10.0, 11.0], &[12.0, 13.0, 14.0]),
        (&[[15.0, 17.0, 19.0], [16.0, 18.0, 20.0]], &[21.0, 22.0]),
    );
    let out_in =
        [0, 3, 1, 4, 2, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 17, 19, 16, 18, 20, 21, 22u8];
    let out_in = out_in.map(f32::from);
    assert_eq!(layers, SMALL);
    assert_eq!(layers, Small::from_params(Layout::OutIn, &out_in));
    assert!(layers.params(Layout::InOut).eq(COUNTING));
    assert!(layers.params(Layout::OutIn).eq(out_in));
}

#[test]
fn parameters_survive_packing() {
    let params = random(Split::PARAMS);
    for (layout, other) in [(Layout::InOut, Layout::OutIn), (Layout::OutIn, Layout::InOut)] {
        let net = Split::boxed_from_params(layout, &params).unwrap();
        assert_eq!(net.params(layout).len(), Split::PARAMS);
        assert_eq!(net.params(layout).collect::<Vec<_>>(), params);
        let transposed: Vec<f32> = net.params(other).collect();
        assert!(net == Split::boxed_from_params(other, &transposed).unwrap());
    }
}

#[test]
fn a_refused_list_leaves_the_network_as_it_was() {
    let mut net = SMALL;
    let short = net.load_params(Layout::InOut, &[1.0; 22]).unwrap_err();
    assert_eq!(short.to_string(), "the network has 23 parameters, but 22 were given");
    for bad in [f32::NAN, f32::INFINITY, f32::NEG_INFINITY] {
        let mut params = [1.0; Small::PARAMS];
        params[22] = bad;
        let refusal = ParamsError::NotFinite { index: 22 };
        assert_eq!(net.load_params(Layout::InOut, &params), Err(refusal));
        assert_eq!(Small::boxed_from_params(Layout::InOut, &params), Err(refusal));
    }
    assert_eq!(net, SMALL);

    net.load_params(Layout::InOut, &[f32::MAX; Small::PARAMS]).unwrap();
    assert!(net.params(Layout::InOut).all(|param| param == f32::MAX));
}

#[test]
#[should_panic = "a parameter is NaN or infinite"]
fn from_params_refuses_nan() {
    network!(1 => linear 1).with_params(Layout::InOut, &[1.0, f32::NAN]);
}

#[test]
#[should_panic = "a parameter is NaN or infinite"]
fn from_layers_refuses_infinity() {
    network!(<1 => linear 1>).with_layers((&[[f32::INFINITY]], &[0.0]));
}

#[test]
fn unequal_batches_panic_before_writing() {
    let mut y = [[7.0; 2]; 2];
    let expected = "the batch has 3 input rows, but 2 output rows";
    assert_eq!(panic_message(|| SMALL.forward_batch(&[[0.0; 2]; 3], &mut y)), expected);
    assert_eq!(panic_message(|| SMALL.par_forward_batch(&[[0.0; 2]; 3], &mut y)), expected);

    let [first, second] = &mut y;
    let message = panic_message(|| SMALL.forward_columns([&[0.0; 2], &[0.0; 3]], [first, second]));
    assert_eq!(message, "input column 0 has 2 values, but input column 1 has 3");
    let message =
        panic_message(|| SMALL.forward_columns([&[0.0; 2]; 2], [first, &mut second[..1]]));
    assert_eq!(message, "input column 0 has 2 values, but output column 1 has 1");
    assert_eq!(y, [[7.0; 2]; 2]);
}

#[test]
fn threads_and_the_trait_give_the_bits_of_forward() {
    let net: &dyn Network<64, 10> = &Digits;
    // Enough rows to be split, and split again.
    let x = random(64 * 4501);
    let x = x.as_chunks().0;
    let expected: Vec<f32> = x.iter().flat_map(|row| net.forward(row)).collect();
    for threads in [1, 3] {
        let mut y = vec![[0.0; 10]; x.len()];
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| net.par_forward_batch(x, &mut y));
        assert!(same_bits(y.as_flattened(), &expected));
    }
}

#[test]
fn trace_finds_an_activation_behind_a_norm() {
    let trace = SMALL.trace(&[-1.0, 0.0]);
    assert_eq!(trace.z1, [6.0; 3]);
    assert_eq!(trace.a1, [12.0, 13.0, 14.0]);
    assert_eq!((trace.z2, trace.a2), ([688.0, 728.0], SMALL.forward(&[-1.0, 0.0])));
}

#[test]
fn display_shows_what_the_macro_understood() {
    let expected = "\
step     inputs  outputs  parameters  tensors
relu         64       32        2080  0.weight, 0.bias
relu         32       16         528  2.weight, 2.bias
softmax      16       10         170  4.weight, 4.bias
total                           2778
cksum: 1954266503 11528 digits.safetensors";
    assert_eq!(Digits.to_string(), expected);
}

#[test]
fn an_expression_with_a_file_is_ready() {
    let net =
        network!(64 => relu 32 => relu 16 => softmax 10 = "examples/digits/digits.safetensors");
    assert_eq!(net.forward(&[0.25; 64]), Digits.forward(&[0.25; 64]));
}

#[test]
fn a_conditional_derive_takes_nothing_away() {
    let net = Conditional::from_params(Layout::InOut, &[1.0, 2.0]);
    assert_eq!(
        format!("{:?}", net.clone()),
        "Conditional { layer1: Dense { inputs: 1, outputs: 1, .. } }"
    );
}

#[test]
fn a_network_without_a_dense_layer_runs_on_threads() {
    let net: &dyn Network<1, 1> = &network!(1 => clip(0, 1)).with_layers();
    let mut y = [[0.5]; 2];
    net.par_forward_batch(&[[-1.0], [2.0]], &mut y);
    assert_eq!(y, [[0.0], [1.0]]);
}

#[test]
fn a_static_may_have_the_name_of_its_type() {
    network! { struct A<1 => linear 1>; }
    static A: A = A::from_params(Layout::InOut, &[2.0, 1.0]);
    assert_eq!(A.forward(&[3.0]), [7.0]);
}
