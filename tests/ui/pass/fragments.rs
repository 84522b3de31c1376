//! Each kind of fragment that `macro_rules!` can pass on.

#![deny(unused_braces)]

use dnn_runtime::{Layout, network};

const TWO: usize = 2;
const ZEROS: [f32; 3] = [0.0; 3];

struct Sizes;

impl Sizes {
    const HIDDEN: usize = 4;
}

macro_rules! widths {
    ($(#[$meta:meta])* $vis:vis $name:ident: $literal:literal, $expr:expr, $path:path, $ty:ty, $block:block) => {
        network! {
            $(#[$meta])*
            $vis struct $name<$literal => relu $expr => relu $path => relu $ty::HIDDEN
                => relu { <$ty>::HIDDEN } => relu { 2 * $expr } => linear $block>;
        }
    };
}

widths!(Private: 3, TWO + 1, self::TWO, Sizes, { TWO });
widths!(#[doc = concat!("A ", "network.")] #[derive(Debug)] pub(crate) Public: 3, 3, TWO, Sizes, { 2 });

macro_rules! steps {
    ($ident:ident, $call:expr, $path:path, $slope:literal, $low:expr, $mean:expr, $($tt:tt)*) => {
        network!(3 => standardize($mean, [1.0; 3]) => $ident 1 => $call 1 => $path 1
            => leaky_relu($slope) 1 => clip($low, 100) $($tt)*)
    };
}

macro_rules! options {
    ($file:expr, $list:expr, $pattern:literal, $layout:ident, $meta:meta) => {
        network!(3 => tanh 4 => tanh 4 => linear 2 = $file,
            layers = $list, ignore = [$pattern], layout = $layout, $meta)
    };
}

fn main() {
    // `2 * $expr` is 6, not 2 * TWO + 1.
    let params = 4 * 3 + 4 * 2 + 3 * 4 + 5 * 4 + 5 * 6 + 7 * 2;
    assert_eq!([Private::PARAMS, Public::PARAMS], [params; 2]);

    let net = steps!(linear, leaky_relu(0.5), linear, -0.5, -1.0 - 1.0, ZEROS, => linear 1);
    let params = [1.0, 1.0, 1.0, 0.0, 1.0, 0.0, 1.0, 0.0, 1.0, 0.0, 1.0, 0.0];
    assert_eq!(net.with_params(Layout::InOut, &params).forward(&[-4.0; 3]), [3.0]);

    let plain = network!(3 => tanh 4 => tanh 4 => linear 2 = "fixtures/binding/plain.safetensors");
    let listed = options!(
        "fixtures/binding/log_std.safetensors",
        ["0", ("2.weight", "2.bias"), "4"],
        "log_*",
        out_in,
        storage = f32
    );
    assert_eq!(listed.forward(&[1.0; 3]), plain.forward(&[1.0; 3]));
}
