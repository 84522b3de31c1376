//! A declaration as an expression, with which the program can call the compiler again.

use std::rc::Rc;

use dnn_compiler::constants::{Count, Expression, Number};
use dnn_compiler::declaration::{
    Activation, CellKind, Chain, ConstantArray, Divisor, File, ForInput, Listed, Located,
    MatrixLayout, Options, OutputChoice, Step, StepKind, Vector,
};
use dnn_compiler::error::Site;
use dnn_compiler::files::FilePath;
use dnn_compiler::graph::{Storage, Taps, Unary};
use dnn_compiler::load::Architecture;
use dnn_compiler::storage::Precision;
use proc_macro2::TokenStream;
use quote::{format_ident, quote};

use super::kernels::unary_arguments;
use super::literals::{self, float, option};

pub trait Spell {
    /// `rt` is the path to the runtime's `__private`.
    fn spell(&self, rt: &TokenStream) -> TokenStream;
}

/// Each line is a type, a name for its value, and that value's tokens.
macro_rules! spell_as {
    ($rt:ident; $($(<$generic:ident>)? for $kind:ty, $value:pat => $tokens:expr;)*) => {$(
        impl$(<$generic: Spell>)? Spell for $kind {
            #[allow(unused_variables)]
            fn spell(&self, $rt: &TokenStream) -> TokenStream {
                let $value = self;
                $tokens
            }
        }
    )*};
}

spell_as! { rt;
    for usize, number => quote!(#number);
    for u32, number => quote!(#number);
    for f32, number => float(*number);
    for f64, number => { let bits = number.to_bits(); quote!(::core::primitive::f64::from_bits(#bits)) };
    for String, text => converted(quote!(#text));
    for Site, _ => quote!(#rt::compiler::error::Site(0));
    // Its folders may be those of the machine that compiles.
    for FilePath, path => { let name = path.file_name(); converted(quote!(#name)) };
    for Rc<[f32]>, numbers => converted(array(numbers, rt));
    for [String; 2], texts => array(texts, rt);
    <T> for Vec<T>, items => converted(array(items, rt));
    <T> for Option<T>, item => option(item.as_ref().map(|item| item.spell(rt)));
    <T> for &T, item => T::spell(item, rt);
    for Count, count => match count {
        Count::Known(count) => quote!(#rt::compiler::constants::Count::Known(#count)),
        Count::Constant(expression) => {
            let expression = expression.spell(rt);
            quote!(#rt::compiler::constants::Count::Constant(#expression))
        }
        Count::Sum(_) | Count::Product(_) | Count::GateSums(..) => unreachable!("the parser adds no widths"),
    };
    // Each activation has the name of its kernel.
    for Unary, function => {
        let (name, arguments) = (format_ident!("{}", function.names().kernel), unary_arguments(*function));
        quote!(#rt::compiler::graph::Unary::#name #arguments)
    };
    // Loading finds the submodel by its architecture.
    for Options, Options {
        mode: _, submodel: _, tolerance: _, layers, ignore, layout, outputs, state, time, shapes, constants, check, storage, precision,
    } => {
        let fields = fields!(rt; layers ignore layout outputs state time shapes constants check storage precision);
        let (module, none) = (quote!(#rt::compiler::declaration), option(None));
        quote!(#module::Options { mode: #module::Mode::Load, submodel: #none, tolerance: #none, #fields })
    };
}

fn converted(value: TokenStream) -> TokenStream {
    quote!(::core::convert::From::from(#value))
}

fn array(items: &[impl Spell], rt: &TokenStream) -> TokenStream {
    literals::array(items.iter().map(|item| item.spell(rt)))
}

/// `name: value,` for each of these variables.
macro_rules! fields {
    ($rt:ident; $($field:ident)*) => {{
        $(let $field = $field.spell($rt);)*
        quote!($($field: #$field,)*)
    }};
}
use fields;

macro_rules! spell_structs {
    ($($module:ident::$name:ident $(<$generic:ident>)? { $($field:ident)* })*) => {
        spell_as! { rt; $($(<$generic>)? for $name$(<$generic>)?, Self { $($field),* } => {
            let fields = fields!(rt; $($field)*);
            quote!(#rt::compiler::$module::$name { #fields })
        };)* }
    };
}

spell_structs! {
    constants::Expression { id text }
    declaration::Chain { input steps }
    declaration::ConstantArray { expression numbers }
    declaration::Divisor { inside_root added }
    declaration::File { path options }
    declaration::ForInput<T> { name given }
    declaration::Located<T> { value site }
    declaration::Step { kind text site }
    graph::Taps { count dilation delay }
    load::Architecture { operations steps ports homes binding }
}

macro_rules! spell_enums {
    ($($module:ident::$name:ident { $($variant:ident $(($($item:ident)*))? $({$($field:ident)*})?),* })*) => {
        spell_as! { rt; $(for $name, value => match value {$(
            Self::$variant $(($($item),*))? $({$($field),*})? => {
                let content = quote!();
                $($(let $item = $item.spell(rt);)* let content = quote!(($(#$item),*));)?
                $(let fields = fields!(rt; $($field)*); let content = quote!({ #fields });)?
                quote!(#rt::compiler::$module::$name::$variant #content)
            }
        )*};)* }
    };
}

spell_enums! {
    constants::Number { Literal(number), Constant(expression number) }
    declaration::Activation { Linear, Unary(function), Softmax, LogSoftmax }
    declaration::CellKind { Lstm, Gru, GruResetBefore, Rnn }
    declaration::Listed { Module(name), Tensors(names) }
    declaration::MatrixLayout { OutIn, InOut }
    declaration::OutputChoice { Name(name), Position(position) }
    declaration::StepKind {
        Dense { activation width },
        Recurrent { cell function width },
        CausalConv { taps width },
        Activation(activation),
        LayerNorm { epsilon },
        RmsNorm { epsilon },
        BatchNorm { epsilon },
        Standardize { mean std divisor },
        Scale(factor),
        Clip { low high },
        Residual(steps)
    }
    declaration::Vector { Tensor(name), Constant(array), Uniform(number) }
    graph::Storage { F32, F16, I8, I16 }
    storage::Precision { F32, Int16 }
}
