//! An output that disagrees with the trainer's, and what may be to blame.

use std::fmt::{self, Display};

use crate::graph::Storage;
use crate::storage::{Precision, Rounding};

/// How one output differs from the trainer's.
pub struct Difference {
    pub row: usize,
    pub column: usize,
    pub found: f64,
    pub expected: f32,
    /// The row's largest magnitude, or 1.
    pub scale: f64,
    pub allowed: f64,
}

impl Difference {
    fn size(&self) -> f64 {
        (self.found - f64::from(self.expected)).abs()
    }

    pub fn fails(&self) -> bool {
        self.size().is_nan() || self.size() > self.allowed
    }

    /// `first_step` is the earliest at which any sequence of a stream fails.
    pub fn help(&self, first_step: Option<usize>) -> String {
        let help = if !self.size().is_finite() {
            match first_step {
                Some(_) => "look for NaN, infinity or a huge number in `inputs`, up to that step",
                None => "look for NaN, infinity or a huge number in that row of `inputs`",
            }
        } else if self.size() < 0.01 * self.scale {
            "compare the form of GELU, each slope and each epsilon with the trainer's; if \
             the trainer's lower precision explains it, raise `tolerance`"
        } else {
            "compare each activation, the last one too, and any scaling of inputs with the \
             trainer's; make the samples in evaluation mode, from these very weights"
        };
        match first_step {
            None => help.to_owned(),
            Some(0) => format!(
                "{help}. Each sequence must start from rest, and time must be the axis before the width"
            ),
            Some(step) => format!(
                "all agree before step {step}, so compare what the stream remembers, such as each \
                 dilation, with the trainer's. Otherwise, {help}"
            ),
        }
    }

    /// No tolerance lets a wrong integer pass.
    pub fn help_for_rounding(&self, rounding: Rounding, is_integer: bool) -> String {
        let option = match (rounding.storage, rounding.precision) {
            (_, Precision::F32) => "`storage = f16`",
            (Storage::F32, Precision::Int16) => "`precision = int16`",
            (_, Precision::Int16) => "`storage` and `precision`",
        };
        let help = format!("it agrees until its weights are rounded: remove {option}");
        // Twice the difference is still above it when cut to one digit.
        let tolerance = 2.0 * self.size() / self.scale;
        match is_integer || !tolerance.is_finite() {
            true => help,
            false => format!("{help}, or accept the difference with `tolerance = {tolerance:.0e}`"),
        }
    }
}

impl Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { column, expected, allowed, .. } = self;
        let (found, size) = (self.found as f32, self.size());
        write!(
            f,
            "output {column} is {found:?} instead of {expected:?}, a difference of {size:.1e} where \
             {allowed:.1e} is allowed"
        )
    }
}

/// The first of the largest differences, where NaN is larger than any.
pub fn worst(differences: impl IntoIterator<Item = Difference>) -> Option<Difference> {
    let relative = |difference: &Difference| (difference.size() / difference.scale).abs();
    differences.into_iter().min_by(|a, b| relative(b).total_cmp(&relative(a)))
}
