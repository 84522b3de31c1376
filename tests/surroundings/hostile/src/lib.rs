//! The expansion compiles without a warning, whatever surrounds it.

#![no_std]
#![forbid(unsafe_code, unused, missing_docs, missing_debug_implementations, unreachable_pub)]
#![forbid(clippy::pedantic, unused_qualifications, elided_lifetimes_in_paths)]

const HIDDEN: usize = 5;
const MEAN: [f32; 3] = [1.0, 2.0, 3.0];

renamed::network! {
    /// Weights as values.
    pub struct Values<3 => standardize(MEAN, [2.0; 3]) => relu HIDDEN => layer_norm => softmax { HIDDEN - 3 }>;

    pub struct Undocumented<64 => relu 32 => relu 16 => softmax 10> = "../../../examples/digits/digits.safetensors";

    pub struct Onnx = "../../../examples/policy/policy.onnx";
    /// It has stencils, and a loop in each direction.
    pub struct Images = "../../fixtures/onnx/images.onnx";

    pub struct Ports = "../../fixtures/onnx/agent.onnx", outputs = [3, "action"];

    pub struct NoLayer<1 => clip(-3.14159, 3.14159)>;

    pub struct Memory<1 => causal_conv(2) HIDDEN => lstm HIDDEN>;

    pub struct Capture = "../../../examples/amp/amp.nam";

    pub struct Loaded<64 => relu 32 => relu 16 => softmax 10> like "../../../examples/digits/digits.safetensors";

    pub struct Int8 = "../../fixtures/quantized/layers.tflite";

    pub struct Int16 like "../../fixtures/onnx/wide_filters.onnx", precision = int16;

    /// It has no derivatives.
    pub struct Label = "../../fixtures/loading/label.onnx";
}

renamed::network! {
    /// Its constructor has many arguments.
    pub struct Deep<2 => relu 2 => relu 2 => relu 2 => relu 2 => relu 2 => relu 2 => relu 2 => relu 2>;

    /// Uses of it warn, but its own expansion does not.
    #[deprecated]
    pub struct Old<1 => linear 1>;
}

/// A network whose methods are mostly unused.
#[must_use]
pub fn inside_a_function(x: f32) -> f32 {
    renamed::network! { struct Private<1 => tanh 1>; }
    let first = Private::from_params(renamed::Layout::InOut, &[1.0, 0.0]);
    renamed::network! { struct Unused like "../../../examples/policy/policy.onnx"; }
    let _unused = renamed::network!(1 => rnn 1).with_params(renamed::Layout::InOut, &[0.0; 4]);
    let second = renamed::network!(1 => relu 1).with_layers((&[[1.0]], &[0.0]));
    second.forward(&first.forward(&[x]))[0]
}

macro_rules! declare {
    ($(#[$meta:meta])* $vis:vis $name:ident, $width:expr, $activation:ident, $file:literal) => {
        renamed::network! {
            $(#[$meta])* $vis struct $name<$width => $activation 32 => relu 16 => softmax 10> = $file;
        }
    };
}

declare!(
    /// Declared by another macro.
    pub Declared, 8 * 8, relu, "../../../examples/digits/digits.safetensors"
);

/// No prelude, and the names that an expansion might use mean something else.
#[no_implicit_prelude]
pub mod shadowed {
    macro_rules! shadow {
        ($($name:ident)*) => {$(
            /// Not what it seems.
            #[derive(::core::fmt::Debug)]
            pub struct $name;
        )*};
    }
    shadow!(Option Some None Result Ok Err Box Clone Copy Debug Default Sync Network Layout M T String Vec From Path);

    /// Not the crate.
    pub mod core {}
    /// Not the number.
    pub mod f32 {}
    /// Nor is this.
    pub mod i8 {}
    /// Nor this.
    pub mod u8 {}

    /// A width with the name of an associated constant.
    pub const INPUTS: usize = 2;

    ::renamed::network! {
        /// Weights as values.
        pub struct Values<4 => relu INPUTS => layer_norm => linear 1>;
        /// A stream.
        pub struct Memory<1 => causal_conv(2) 2 => gru 2>;
        /// Several inputs and outputs.
        pub struct Ports = "../../fixtures/onnx/agent.onnx", outputs = [3, "action"];
        /// Quantized.
        pub struct WakeWord = "../../fixtures/quantized/wake_word.tflite";
        /// It has no derivatives.
        pub struct Label = "../../fixtures/loading/label.onnx";
        /// Rounded.
        pub struct Int16 = "../../fixtures/onnx/wide_filters.onnx", precision = int16;
        /// Loaded.
        pub struct Capture like "../../../examples/amp/amp.nam";
        /// Loaded, with a chain and options.
        pub struct Actor<5 => standardize("mean", "std") => linear 12 => batch_norm => elu => linear 12 => layer_norm
            => tanh => linear 2> like "../../fixtures/loading/policy.pt", ignore = ["critic.*"];
    }
}

/// Constants with the names of likely variables, and a trait that takes over likely methods.
pub mod captured {
    macro_rules! capture {
        ($($name:ident)*; $($method:ident)*) => {
            $(
                /// A pattern, wherever a variable has its name.
                #[allow(non_upper_case_globals)]
                pub static $name: u8 = 0;
            )*

            /// Its methods come before those that need a reference to be taken or followed.
            #[allow(clippy::wrong_self_convention)]
            pub trait Everything: Sized {
                $(
                    /// Not what it seems.
                    fn $method(self) {}
                )*
            }
        };
    }
    capture!(
        x y i f input inputs outputs params layout network trace layer1 first rest other state states;
        is_finite is_empty len map never forward load_params copy_from_slice run rest step reset floats finish_non_exhaustive
        bytes as_ref into deref vjp jacobian map_params copy_from
    );
    impl<T> Everything for T {}

    renamed::network! {
        /// Weights as values.
        pub struct Values<3 => standardize(super::MEAN, [2.0; 3]) => relu 2 => layer_norm>;
        /// A stream.
        pub struct Memory<1 => causal_conv(2) 2 => gru 2>;
        /// Several inputs and outputs.
        pub struct Ports = "../../fixtures/onnx/agent.onnx", outputs = [3, "action"];
        /// Loaded.
        pub struct Capture like "../../../examples/amp/amp.nam";
        /// Loaded, with a chain and options.
        pub struct Actor<5 => standardize("mean", "std") => linear 12 => batch_norm => elu => linear 12 => layer_norm
            => tanh => linear 2> like "../../fixtures/loading/policy.pt", ignore = ["critic.*"];
        /// Quantized.
        pub struct WakeWord = "../../fixtures/quantized/wake_word.tflite";
    }

    /// An expression.
    #[must_use]
    pub fn line() -> [f32; 1] {
        let line = renamed::network!(1 => relu 1).with_layers((&[[1.0]], &[0.0]));
        renamed::Network::forward(&line, &[1.0])
    }
}
