//! Recognizes the tensors that only record a training, such as an optimizer's state. No others may
//! be left unused without an error.
//!
//! A bias that was taken for one of them would go missing without an error, so each rule is narrow.

use crate::tensors::names::{self, Name, NamedRole, SEPARATORS, is_among};
use crate::tensors::{StoredData, StoredTensor};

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

/// The last word in the name of a scalar that measures a training, beside the [`COUNTERS`].
const MEASURES: &str = "losses accs accuracies scores reward rewards return returns fitness metric \
    metrics error errors err mse rmse mae mape auc auroc top prec precision recall iou psnr \
    perplexity ppl lrs rate epsilon seed time elapsed duration frames patience";

/// Words that may follow those, as in `reward_history`, or stand for them, as in `best_val`.
const QUALIFIERS: &str = "best train val valid validation test eval history hist list log avg ema";

/// The names of dicts that hold only measures and settings.
const RECORDS: &str = "metrics history logs config cfg args hparams hyperparameters hyperparams";

/// The last word in the name of a scalar that a network may compute with, whatever holds it.
const OPERANDS: &str = "b bias intercept mean std var scale offset shift temperature";

/// Words in the name of a random generator's state.
const GENERATORS: &str = "rng rngs seed";

pub fn is_bookkeeping(tensor: &StoredTensor) -> bool {
    let name = tensor.name.to_lowercase();
    // `adam.weight` belongs to a module called `adam`: no optimizer's state has such an ending.
    !names::has_pytorch_ending(&tensor.name)
        && (is_optimizer_state(&name)
            || is_counter(&name, tensor)
            || is_record(tensor)
            || is_generator(&name, tensor))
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

/// A single number with a name such as `epoch`. `b_score` is not one: it is the bias of a layer
/// with one output.
fn is_counter(name: &str, tensor: &StoredTensor) -> bool {
    let last = name.trim_end_matches('_').rsplit(['.', '/', '_']).next();
    tensor.shape.iter().all(|&length| length == 1)
        && last.is_some_and(|word| is_among(word, COUNTERS))
        && !Name::parse(name)
            .is_some_and(|name| matches!(name.role, NamedRole::Weight | NamedRole::Bias))
}

/// A scalar that measures the training, such as the result of `np.mean`. `mean_reward` is one, but
/// `reward_mean` is not, since it may undo the scaling of a network's output.
fn is_record(tensor: &StoredTensor) -> bool {
    if !tensor.shape.is_empty() || matches!(tensor.data, StoredData::Other(_)) {
        return false;
    }
    let levels = tensor.name.rsplit(SEPARATORS).filter(|level| level.parse::<u64>().is_err());
    let Some(leaf) = levels.clone().next() else { return false };
    let words = names::lowercase_words(leaf);
    let last = words.iter().rfind(|word| !is_among(word, QUALIFIERS));
    let is_measure = match last {
        Some(last) => is_among(last, COUNTERS) || is_among(last, MEASURES),
        // An item of a list called `best` may be one of the best weights.
        None => words.first().is_some_and(|word| word == "best") && tensor.name.ends_with(leaf),
    };
    let is_measure =
        is_measure || leaf.to_lowercase().split('_').any(|word| is_among(word, "loss f1 r2"));
    let is_parameter = Name::parse(leaf).is_some_and(|name| name.role != NamedRole::Mean);
    let is_filed =
        levels.map(names::lowercase_words).any(|words| is_among(&words.concat(), RECORDS));
    last.is_none_or(|last| !is_among(last, OPERANDS)) && (is_filed || is_measure && !is_parameter)
}

/// A random generator's state, which is never floats: a float tensor `obs_rng` is a range.
fn is_generator(name: &str, tensor: &StoredTensor) -> bool {
    !matches!(tensor.data, StoredData::Float(_)) && mentions(name, GENERATORS)
}

/// Whether any word of `name` is in `list`.
fn mentions(name: &str, list: &str) -> bool {
    names::words(name).any(|word| is_among(word, list))
}
