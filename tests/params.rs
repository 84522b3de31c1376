//! Networks whose weights are values, as code that breeds and stores them uses them.

use std::panic::{AssertUnwindSafe, catch_unwind};

use dnn_runtime::{Layout, Network, Params, ShapeError, network};

const CELLS: usize = 19;

network! {
    struct Line<2 => linear 1>;
    struct Split<37 => tanh 5 => layer_norm => relu 150 => rms_norm(1e-6) => relu 300 => linear 50>;
    struct HalfPanels<135 => tanh 64 => tanh 384 => linear 32>;
    struct Memory<3 => lstm CELLS => gru 70 => rnn 5 => causal_conv(3) 140 => causal_conv(1) 2>;
    struct Bare<2 => scale(2.0)>;
    struct Large<784 => relu 1024 => relu 512 => softmax 10>;
}

fn walks_in_flat_order<N: Params + PartialEq>() {
    let counting: Vec<f32> = (0..N::PARAMS).map(|index| index as f32).collect();
    for layout in [Layout::InOut, Layout::OutIn] {
        let (mut loaded, mut calls) = (N::from_fn(layout, |_| -1.0), 0..);
        loaded.load_params(layout, &counting).unwrap();
        let mut made = N::from_fn(layout, |index| {
            assert_eq!(calls.next(), Some(index));
            index as f32
        });
        assert!(made == loaded && calls.next() == Some(N::PARAMS));

        let mut params = made.params(layout);
        for (index, &expected) in counting.iter().enumerate() {
            assert_eq!((params.len(), params.next()), (N::PARAMS - index, Some(expected)));
        }
        assert_eq!((params.len(), params.next(), params.next()), (0, None, None));
        drop(params);

        made.map_params(layout, |index, value| value - 3.0 * index as f32);
        assert!(made.params(layout).eq(counting.iter().map(|value| -2.0 * value)));
        assert!(*made.boxed_clone() == made);
    }
}

#[test]
fn every_kind_of_layer_is_walked_in_flat_order() {
    walks_in_flat_order::<Split>();
    walks_in_flat_order::<HalfPanels>();
    walks_in_flat_order::<Memory>();
    walks_in_flat_order::<Bare>();
}

#[test]
fn a_value_that_is_not_finite_panics_and_is_not_stored() {
    assert!(catch_unwind(|| Line::from_fn(Layout::OutIn, |_| f32::INFINITY)).is_err());
    let mut net = Line::from_fn(Layout::OutIn, |_| 1.0);
    let spoil = || net.map_params(Layout::OutIn, |index, _| [2.0, f32::NAN, 2.0][index]);
    assert!(catch_unwind(AssertUnwindSafe(spoil)).is_err());
    assert!(net.params(Layout::OutIn).eq([2.0, 1.0, 1.0]));
}

#[test]
fn a_large_network_is_bred_on_a_small_stack() {
    let breed = || {
        let parent = Large::boxed_from_params(Layout::OutIn, &vec![0.5; Large::PARAMS]).unwrap();
        let mut child = parent.boxed_clone();
        assert!(child == parent);
        child.map_params(Layout::OutIn, |_, value| value + 1.0);
        assert!(child.params(Layout::InOut).all(|value| value == 1.5));
    };
    std::thread::Builder::new().stack_size(128 << 10).spawn(breed).unwrap().join().unwrap();
}

#[test]
fn serde_has_the_flat_list_and_checks_it() {
    network! { struct Square<2 => linear 2>; }
    let net = Square::from_layers((&[[1.0, 2.0], [3.0, 4.0]], &[5.0, 6.5]));
    let text = serde_json::to_string(&net).unwrap();
    assert_eq!(text, "[1.0,2.0,3.0,4.0,5.0,6.5]");
    assert_eq!(serde_json::from_str::<Square>(&text).unwrap(), net);
    for (text, cause) in [
        ("[1, 2]", "has 3 parameters, but 2 were given"),
        ("[1, 2, 3, 4, 5]", "has 3 parameters, but 5 were given"),
        ("[1, 1e39, 3]", "parameter 1 is NaN or infinite"),
        ("[1, null, 3]", "invalid type: null"),
        ("{}", "expected a list of 3 parameters"),
    ] {
        let error = serde_json::from_str::<Line>(text).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn flat_rows_run_or_are_refused_untouched() {
    let net = Line::from_layers((&[[1.0, 10.0]], &[0.5]));
    let mut outputs = [0.0; 2];
    net.forward_flat(&[1.0, 2.0, 3.0, 4.0], &mut outputs).unwrap();
    assert_eq!(net.forward_flat(&[], &mut []), Ok(()));
    let any: &dyn Network<2, 1> = &net;
    let errors = [3, 2].map(|len| any.forward_flat(&[9.0; 3][..len], &mut outputs).unwrap_err());
    assert_eq!(errors[0], ShapeError::PartialRow { len: 3, width: 2 });
    assert_eq!(errors[1], ShapeError::WrongOutputLength { expected: 1, found: 2 });
    assert_eq!(outputs, [21.5, 43.5]);
}
