//! Bounds that no type meets, so that rustc explains a call that cannot work.

#[diagnostic::on_unimplemented(
    message = "this network has no weights yet",
    label = "cannot run without weights",
    note = "an expression takes them in `.with_params(layout, &params)` or `.with_layers(…)`",
    note = "a type makes a network of them in `::from_params(layout, &params)` or `::from_layers(…)`",
    note = "a type that is `like` a file loads them in `::from_file(path)`",
    note = "or embed them: add `= \"file\"` after the chain"
)]
pub trait HasWeights {
    fn never(self) -> !;
}

#[diagnostic::on_unimplemented(
    message = "this network has memory, so it takes one time step at a time\n\
               help: make a state with `state()`, and call `step(&mut state, &input)`, `run` or `step_batch`",
    label = "a stream has no `forward`"
)]
pub trait HasNoMemory {
    fn never(self) -> !;
}

#[diagnostic::on_unimplemented(
    message = "this network was declared without memory\n\
               help: pair the inputs and outputs that are its state, with the option `state`",
    label = "only a stream has a state"
)]
pub trait HasMemory {}

macro_rules! without_derivatives {
    ($($name:ident $([$($generics:tt)*])?: $message:tt,)*) => {$(
        #[diagnostic::on_unimplemented(message = $message, label = "has no derivatives")]
        pub trait $name $(<$($generics)*>)? {
            fn never(self) -> !;
        }
    )*};
}

without_derivatives! {
    HasFewOperations[const LIMIT: usize]: "derivatives are limited to networks of {LIMIT} operations\n\
        help: split the model into several",
    HasSmallDerivatives: "the derivatives of this network need more than 1 MiB of memory, which is too much for the stack\n\
        help: use a smaller network",
    IsNotQuantized: "this network is quantized, and rounding has no derivative\n\
        help: use the model as it was before it was quantized",
    IsNotInt16: "`precision = int16` rounds this network's values, which has no derivative\n\
        help: declare a second network of the same file, without `precision`",
    DependsOnInputs: "this network's outputs do not depend on its inputs\nhelp: choose other `outputs`",
    PassesThrough[Operation]: "this network's inputs reach its outputs only through `{Operation}`, which has no derivative\n\
        help: choose `outputs` that come before it, such as scores or probabilities",
}

/// What the name of a type whose weights are values means as a value.
pub struct TypeWithoutWeights;

impl TypeWithoutWeights {
    pub fn forward<const OUTPUTS: usize>(&self, input: impl HasWeights) -> [f32; OUTPUTS] {
        input.never()
    }

    pub fn forward_batch(&self, inputs: impl HasWeights, _: impl Sized) {
        inputs.never()
    }

    pub fn forward_columns(&self, inputs: impl HasWeights, _: impl Sized) {
        inputs.never()
    }

    pub fn state(&self)
    where
        for<'a> &'a Self: HasWeights,
    {
    }

    pub fn boxed_state(&self)
    where
        for<'a> &'a Self: HasWeights,
    {
    }

    pub fn trace(&self, input: impl HasWeights) {
        input.never()
    }
}
