//! Counts the kernels that rustc must compile for a routine, which is what a build costs.

use std::collections::HashSet;
use std::mem::{Discriminant, discriminant};

use super::statement::{Epilogue, Formula, Kernel, Routine, Statement};

/// Statements share their code if they agree in this: the kernel, its lengths and its functions.
type Signature = (Discriminant<Kernel>, Vec<usize>, Vec<&'static str>);

pub fn distinct_kernels(routine: &Routine) -> usize {
    let mut signatures = HashSet::new();
    collect(&routine.statements, &mut signatures) + signatures.len()
}

/// Gives the number of loops over rows, of which no two share their code.
fn collect(statements: &[Statement], signatures: &mut HashSet<Signature>) -> usize {
    let mut row_loops = 0;
    for Statement { kernel, reads, writes } in statements {
        let mut functions = Vec::new();
        match kernel {
            Kernel::RowLoop { body, .. } => {
                row_loops += 1 + collect(&body.statements, signatures);
                continue;
            }
            Kernel::Repeat { body, .. } | Kernel::Block { body, .. } => {
                row_loops += collect(body, signatures);
                continue;
            }
            Kernel::Dense(_, function)
            | Kernel::BackAndForth(_, function)
            | Kernel::Convolution { activation: function, .. } => {
                functions.extend(function.map(|f| f.names().kernel))
            }
            Kernel::Stencil { epilogue: Epilogue { before, after }, .. } => {
                functions.extend(before.iter().chain(after).map(|f| f.names().kernel));
            }
            Kernel::Activate(function) => functions.push(function.names().kernel),
            Kernel::Elementwise(formula) => add_functions(formula, &mut functions),
            Kernel::Integer(_)
            | Kernel::Spread(_)
            | Kernel::Transposed(_)
            | Kernel::Scatter(..)
            | Kernel::Rowwise(_)
            | Kernel::Reduce(_)
            | Kernel::ReduceColumns { .. }
            | Kernel::MatMul(..)
            | Kernel::Copy(..)
            | Kernel::Margins { .. }
            | Kernel::Lookup { .. }
            | Kernel::Remember(_)
            | Kernel::Recall(_)
            | Kernel::Update
            | Kernel::LoadRow(_)
            | Kernel::StoreRow => {}
        }
        let lens = reads.iter().chain(writes).map(|place| place.len).collect();
        signatures.insert((discriminant(kernel), lens, functions));
    }
    row_loops
}

fn add_functions(formula: &Formula, functions: &mut Vec<&'static str>) {
    let (name, operands): (_, &[Formula]) = match formula {
        Formula::Operand(_)
        | Formula::Splat(_)
        | Formula::Gate { .. }
        | Formula::Uniform(_)
        | Formula::Parameter(_)
        | Formula::Entry(..) => {
            return;
        }
        Formula::Unary(function, x) => (function.names().kernel, std::slice::from_ref(x)),
        Formula::Binary(function, operands) => (function.names().kernel, &operands[..]),
        Formula::Select(operands) => ("Select", &operands[..]),
    };
    functions.push(name);
    operands.iter().for_each(|operand| add_functions(operand, functions));
}
