//! What to say about an operator that has no lowering.

use crate::builder::fault::{Severity, unsupported};
use crate::error::Refusal;
use crate::tflite::schema::Code;
use crate::tflite::store::sparse;

pub fn explain(code: Code) -> (Refusal, Severity) {
    const FLEX: &str = "it is a Flex operator, which only TensorFlow itself can run";
    let refusal = match code {
        Code::Custom(name) if name.starts_with("FlexTensorList") => Refusal::new(
            FLEX,
            "give the model's input a fixed batch of one, and the converter writes recurrent \
             layers with builtin operators",
        ),
        Code::Custom(name) if name.starts_with("Flex") => unsupported(FLEX),
        Code::Custom(_) => unsupported("it is a custom operator, whose code is not in the file"),
        Code::Builtin("DENSIFY") => sparse(),
        Code::Builtin("VAR_HANDLE" | "READ_VARIABLE" | "ASSIGN_VARIABLE") => {
            unsupported("it uses a variable inside a loop, or through a handle that is computed")
        }
        Code::Builtin("FAKE_QUANT") => Refusal::new(
            "it only imitates quantization, which is not supported",
            "convert the model with `converter.optimizations = [tf.lite.Optimize.DEFAULT]`",
        ),
        Code::Builtin(_) | Code::Unknown(_) => unsupported("this operator is not supported"),
    };
    (refusal, Severity::UnknownOperator)
}
