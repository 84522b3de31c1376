//! Streams whose weights are values. The flat orders are a stored format.

use dnn_runtime::{Layout, ParamsError, network};

use crate::chains::{assert_matches, outputs, recorded};

const CELLS: usize = 18;
const NARROW: usize = 5;
/// The same number under another name, which only rustc can compare.
const ALSO_NARROW: usize = 5;

network! {
    struct Literal<3
        => causal_conv(3, dilation = 2) 5 => residual(lstm 5) => gru 18 => rnn 5
        => causal_conv(2) 5 => causal_conv(1) 2>;
    struct Constant<3
        => causal_conv(3, dilation = 2) NARROW => residual(lstm ALSO_NARROW) => gru CELLS => rnn NARROW
        => causal_conv(2) NARROW => causal_conv(1) 2>;
}

#[test]
fn out_in_is_pytorchs_list_of_parameters() {
    let params = recorded("out_in").try_into().unwrap();
    assert_matches("values", &Literal::from_params(Layout::OutIn, &params));
    assert_matches("values", &Constant::from_params(Layout::OutIn, &params));
}

#[test]
fn in_out_has_the_axes_of_each_tensor_reversed() {
    let (out_in, in_out) = (recorded("out_in"), recorded("in_out"));
    let stream = Constant::boxed_from_params(Layout::InOut, &in_out).unwrap();
    assert_matches("values", &*stream);
    assert_eq!(stream.params(Layout::InOut).collect::<Vec<_>>(), in_out);
    assert_eq!(stream.params(Layout::OutIn).collect::<Vec<_>>(), out_in);
}

#[test]
fn parameters_are_replaced_whole_or_not_at_all() {
    let mut stream = Literal::from_params(Layout::OutIn, &[0.5; Literal::PARAMS]);
    let mut params = recorded("out_in");
    stream.load_params(Layout::OutIn, &params).unwrap();
    params[100] = f32::NAN;
    let error = stream.load_params(Layout::OutIn, &params);
    assert_eq!(error, Err(ParamsError::NotFinite { index: 100 }));
    assert_matches("values", &stream);
}

#[test]
fn layers_are_pytorchs_tensors() {
    network! { struct Small<2 => causal_conv(2) 1 => gru 1>; }
    static SMALL: Small = Small::from_layers(
        (&[[[1.0, 2.0], [3.0, 4.0]]], &[5.0]),
        (
            &[[6.0], [7.0], [8.0]],
            &[[9.0], [10.0], [11.0]],
            &[12.0, 13.0, 14.0],
            &[15.0, 16.0, 17.0],
        ),
    );
    assert!(SMALL.params(Layout::OutIn).eq((1..=17u8).map(f32::from)));
    assert!(SMALL.params(Layout::InOut).take(5).eq([1.0, 3.0, 2.0, 4.0, 5.0]));
}

#[test]
fn the_last_tap_is_the_present() {
    let taps = [[1.0, 0.0], [0.0, 0.0], [0.0, 1.0]];
    let stream = network!(3 => causal_conv(2, dilation = 4) 1).with_layers((&[taps], &[0.0]));
    let inputs = recorded("inputs");
    let at =
        |step: usize| inputs[3 * step + 2] + step.checked_sub(4).map_or(0.0, |old| inputs[3 * old]);
    assert_eq!(outputs(&stream), (0..12).map(at).collect::<Vec<_>>());
}

#[test]
fn a_convolution_of_one_tap_is_still_a_stream() {
    let stream = network!(3 => causal_conv(1) 1).with_params(Layout::OutIn, &[1.0, 2.0, 3.0, 4.0]);
    assert_eq!(stream.step(&mut stream.state(), &[1.0, 1.0, 2.0]), [13.0]);
}

#[test]
#[should_panic(expected = "a parameter is NaN or infinite")]
fn a_hidden_bias_must_be_finite() {
    let _ = network!(1 => rnn 1).with_layers((&[[0.0]], &[[0.0]], &[0.0], &[f32::NAN]));
}
