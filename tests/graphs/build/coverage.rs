//! Notes which operations, kernels and patterns the drawn graphs have.

use std::collections::BTreeSet;

use dnn_compiler::graph::{Filter, Op, Scan, Stencil};
use dnn_compiler::model::Model;
use dnn_compiler::schedule::{Epilogue, Kernel, Pattern, Routine, Statement};

/// Defines the names of all cases of a type, and a function that gives a value's. A new variant
/// does not compile until it is listed.
macro_rules! cases {
    ($all:ident, $name:ident, $type:ty: $($case:pat),* $(,)?) => {
        const $all: &[&str] = &[$(stringify!($case)),*];

        fn $name(value: &$type) -> &'static str {
            match value { $($case => stringify!($case)),* }
        }
    };
}

cases!(OPS, op_name, Op:
    Op::Input(_), Op::Parameter(_), Op::Dense(..), Op::MatMul(..), Op::Unary(..), Op::Binary(..),
    Op::Select(..), Op::Rowwise { .. }, Op::Reduce { .. }, Op::View(..), Op::Concat { rows: 1, .. },
    Op::Concat { .. }, Op::Lookup { .. }, Op::Scan(Scan { is_backward: true, .. }, _),
    Op::Scan(..), Op::Yielded(..), Op::Stencil(Stencil { filter: Filter::Full(_), .. }, _),
    Op::Stencil(Stencil { filter: Filter::Depthwise(_), .. }, _), Op::Stencil(..),
    Op::Gate(..), Op::State { .. }, Op::History { .. }, Op::Transposed(..), Op::Scatter { .. },
    Op::Quantized(..),
);
cases!(KERNELS, kernel_name, Kernel:
    Kernel::Dense(..), Kernel::BackAndForth(..), Kernel::Spread(_), Kernel::Transposed(_), Kernel::Scatter(..),
    Kernel::Activate(_), Kernel::Elementwise(_), Kernel::Rowwise(_),
    Kernel::Reduce(_), Kernel::ReduceColumns { .. }, Kernel::MatMul(..), Kernel::Copy(..),
    Kernel::Lookup { table: None, .. }, Kernel::Lookup { .. }, Kernel::RowLoop { .. },
    Kernel::Convolution { taps: None, .. }, Kernel::Convolution { adds: true, .. },
    Kernel::Convolution { .. }, Kernel::Remember(_), Kernel::Recall(_), Kernel::Update,
    Kernel::LoadRow(_), Kernel::StoreRow, Kernel::Repeat { .. }, Kernel::Margins { .. },
    Kernel::Block { is_inlined: true, .. }, Kernel::Block { .. },
    Kernel::Stencil { epilogue: Epilogue { after: Some(_), .. }, .. }, Kernel::Stencil { .. },
    Kernel::Integer(_),
);
cases!(PATTERNS, pattern_name, Pattern:
    Pattern::Run(_), Pattern::Fill(_), Pattern::Transpose { .. },
    Pattern::Each { x_stride: ..0, .. }, Pattern::Each { .. }, Pattern::Pick { .. },
);
cases!(ROUTINES, routine_name, Routine: Routine { is_inlined: true, .. }, Routine { .. });

const IN_PLACE: [&str; 2] = ["rows that are read in place", "rows that are written in place"];
const ROLLED: &str = "a repetition that became a loop";

/// The cases that no graph has had yet.
pub struct Missing(pub BTreeSet<&'static str>);

impl Missing {
    pub fn all() -> Self {
        let all = [OPS, KERNELS, PATTERNS, ROUTINES, &IN_PLACE, &[ROLLED]].concat().into_iter();
        // A model keeps no graph of its derivatives, so their kernels stand for these.
        // Integers are exact, and `dnn-numerics` holds them to that.
        let elsewhere = ["Op::Transposed", "Op::Scatter", "Op::Quantized", "Kernel::Integer"];
        Self(all.filter(|case| !elsewhere.iter().any(|name| case.starts_with(name))).collect())
    }

    pub fn strike(&mut self, model: &Model) {
        for node in &model.network.graph.nodes {
            self.0.remove(op_name(&node.op));
        }
        self.0.remove(routine_name(&model.forward));
        self.statements(&model.forward.statements);
        if let Some(Ok(derivatives)) = &model.derivatives {
            let mut reached = Self::all();
            reached.statements(&derivatives.pullback.statements);
            let is_own = |case: &str| {
                ["Spread", "Transposed(", "Scatter"].iter().any(|own| case.contains(own))
            };
            self.0.retain(|case| !is_own(case) || reached.0.contains(case));
        }
    }

    fn statements(&mut self, statements: &[Statement]) {
        for statement @ Statement { kernel, writes, .. } in statements {
            if statement.is_in_place() {
                self.0.remove(IN_PLACE[usize::from(writes.is_empty())]);
            }
            self.0.remove(kernel_name(kernel));
            match kernel {
                Kernel::Copy(_, pattern) => self.pattern(pattern),
                Kernel::RowLoop { body, .. } => self.statements(&body.statements),
                Kernel::Block { body, .. } => self.statements(body),
                Kernel::Repeat { body, .. } => {
                    if body.iter().flat_map(|inner| &inner.reads).all(|place| place.advance == 0) {
                        self.0.remove(ROLLED);
                    }
                    self.statements(body);
                }
                _ => {}
            }
        }
    }

    fn pattern(&mut self, pattern: &Pattern) {
        self.0.remove(pattern_name(pattern));
        if let Pattern::Each { inner, .. } | Pattern::Pick { inner, .. } = pattern {
            self.pattern(inner);
        }
    }
}
