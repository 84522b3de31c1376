//! Every way to write a declaration.

use dnn_runtime::{Layout, network};

mod sizes {
    pub const HIDDEN: usize = 4;

    pub struct Product<const A: usize, const B: usize>;

    impl<const A: usize, const B: usize> Product<A, B> {
        pub const WIDTH: usize = A * B;
        pub const ONES: [f32; A] = [1.0; A];
    }

    dnn_runtime::network! {
        /// Documented.
        #[derive(Clone)]
        pub(crate) struct Paths<3 => tanh self::HIDDEN => linear Product::<1, 2>::WIDTH>;
        pub struct Blocks<{ 3 } => residual(relu { HIDDEN << 1 } => linear { HIDDEN - 1 })>
    }
}

const LIMIT: f32 = 2.0;

fn main() {
    assert_eq!(sizes::Paths::PARAMS, 16 + 10);
    assert_eq!(sizes::Blocks::PARAMS, 32 + 27);

    let bare = network!(1 => linear 1,).with_params(Layout::InOut, &[2.0, 1.0]);
    let bracketed = network!(<1 => linear 1usize>).with_params(Layout::InOut, &[2.0, 1.0]);
    assert_eq!([bare.forward(&[3.0]), bracketed.forward(&[3.0])], [[7.0]; 2]);

    let bare = network!(3 => tanh 4 => tanh 4 => linear 2 = "fixtures/binding/plain.safetensors");
    let bracketed = network!(
        <3 => tanh 4 => tanh 4 => linear 2>= "fixtures/binding/plain.safetensors", layout = out_in,
    );
    assert_eq!(bare.forward(&[1.0; 3]), bracketed.forward(&[1.0; 3]));

    let alone = network!("fixtures/onnx/batch_of_one.onnx");
    let assigned = network!(= "fixtures/onnx/batch_of_one.onnx", outputs = [0]);
    let input = std::array::from_fn(|i| i as f32);
    assert_eq!(alone.forward(&input)[0], assigned.forward(&input)[0]);

    let x = [-5.0, 0.5, 5.0];
    let literals = network!(3 => clip(-1, 2.5f32)).with_params(Layout::InOut, &[]);
    assert_eq!(literals.forward(&x), [-1.0, 0.5, 2.5]);
    let constants = network!(3 => clip(-LIMIT, f32::INFINITY)).with_params(Layout::InOut, &[]);
    assert_eq!(constants.forward(&x), [-2.0, 0.5, 5.0]);
    assert!(constants.forward(&[f32::NAN; 3])[0].is_nan());
    let scaled = network!(3 => standardize(sizes::Product::<3, 1>::ONES, [LIMIT; 3]));
    assert_eq!(scaled.with_params(Layout::InOut, &[]).forward(&x), [-3.0, -0.25, 2.0]);
}
