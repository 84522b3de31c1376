//! Recognises the tensors that record a training, which alone may be left over in silence.
//!
//! A bias that was taken for one of them would go missing without an error, so each rule is narrow.

use super::names::{self, Name, Role, SEPARATORS};
use crate::tensors::{Data, Tensor};

/// Words in the name of what holds an optimizer's state.
const OPTIMIZERS: &str = "optimizer optimizers optimiser optim adam scheduler schedulers callbacks";

/// What PyTorch's optimizers keep for each parameter, and nothing else is called.
const MOMENTS: &str =
    "exp_avg exp_avg_sq max_exp_avg_sq exp_inf momentum_buffer square_avg grad_avg acc_delta";

/// What they keep under names that a model might use too.
const OTHER_STATE: &str = "sum prev step_size ax eta mu mu_product row_var col_var variance";

/// The last word in the name of a single number.
const COUNTERS: &str = "step steps timesteps epoch epochs episode episodes iter iteration \
    iterations count counter tracked averaged updates loss acc accuracy score lr";

/// Words in the name of a random generator's state.
const GENERATORS: &str = "rng rngs seed";

pub fn is_bookkeeping(tensor: &Tensor) -> bool {
    let name = tensor.name.to_lowercase();
    // A module may be called `adam`, but no optimizer's state has PyTorch's names.
    !names::is_pytorch(&tensor.name)
        && (is_optimizer_state(&name) || is_counter(&name, tensor) || is_generator(&name, tensor))
}

fn is_optimizer_state(name: &str) -> bool {
    let (owner, leaf) = name.rsplit_once(SEPARATORS).unwrap_or(("", name));
    let is_per_parameter =
        owner.trim_end_matches(|c: char| c.is_ascii_digit()).ends_with(".state.");
    mentions(owner, OPTIMIZERS)
        || owner.split(SEPARATORS).any(|part| part == "opt_state")
        || is_among(leaf, MOMENTS)
        || is_per_parameter && is_among(leaf, OTHER_STATE)
}

/// `b_score` is the bias of a layer with one output.
fn is_counter(name: &str, tensor: &Tensor) -> bool {
    let last = name.trim_end_matches('_').rsplit(['.', '/', '_']).next();
    tensor.shape.iter().all(|&length| length == 1)
        && last.is_some_and(|word| is_among(word, COUNTERS))
        && !Name::parse(name).is_some_and(|name| matches!(name.role, Role::Weight | Role::Bias))
}

/// With floats in it, `obs_rng` is a range.
fn is_generator(name: &str, tensor: &Tensor) -> bool {
    !matches!(tensor.data, Data::Float(_)) && mentions(name, GENERATORS)
}

fn is_among(word: &str, list: &str) -> bool {
    list.split(' ').any(|listed| listed == word)
}

fn mentions(name: &str, list: &str) -> bool {
    name.split(|c: char| !c.is_alphabetic()).any(|word| is_among(word, list))
}
