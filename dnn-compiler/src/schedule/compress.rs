//! Keeps the code of a long routine small, since the optimizer's time grows faster than a function.

use super::statement::{Kernel, Statement};

/// Up to so many kernels each get code of their own. Beyond it, those of one type share a function.
const MOST_INLINED: usize = 25;
/// The same for a routine together with the bodies of its loops over rows.
const MOST_INLINED_IN_ALL: usize = 64;
/// The same for all the scans of a longer routine.
const MOST_INLINED_IN_SCANS: usize = 128;
/// The most statements in one function.
const BLOCK: usize = 64;
/// The longest run of statements that is looked for again.
const LONGEST_PERIOD: usize = 64;

/// The statements with repetitions as loops, and whether they are few enough to be inlined.
pub fn compress(statements: Vec<Statement>) -> (Vec<Statement>, bool) {
    let is_short = |statements: &[Statement]| {
        kernels(statements, false) <= MOST_INLINED
            && kernels(statements, true) <= MOST_INLINED_IN_ALL
    };
    if is_short(&statements) {
        return (statements, true);
    }
    let mut rolled = roll(&statements);
    if is_short(&rolled) {
        return (rolled, true);
    }
    if kernels(&rolled, true) > MOST_INLINED_IN_ALL {
        outline_row_loops(&mut rolled);
    }
    inline_scans(&mut rolled, &mut { MOST_INLINED_IN_SCANS });
    (cut(rolled), false)
}

/// Gives short scans a function each, while the `budget` of kernels lasts. A call for each of
/// their statements would take as long as a small cell's arithmetic.
fn inline_scans(statements: &mut [Statement], budget: &mut usize) {
    for statement in statements {
        let Kernel::Repeat { body, .. } = &mut statement.kernel else { continue };
        let count = kernels(body, true);
        if body.iter().any(Statement::advances) && count <= MOST_INLINED.min(*budget) {
            *budget -= count;
            let body = vec![statement.clone()];
            *statement = Statement::around(Kernel::Block { body, is_inlined: true });
        } else {
            inline_scans(body, budget);
        }
    }
}

/// A loop over rows counts as one, unless `within_row_loops`.
fn kernels(statements: &[Statement], within_row_loops: bool) -> usize {
    let count = |statement: &Statement| {
        if let Kernel::Repeat { body, .. } | Kernel::Block { body, .. } = &statement.kernel {
            kernels(body, within_row_loops)
        } else if let Kernel::RowLoop { body, .. } = &statement.kernel
            && within_row_loops
        {
            kernels(&body.statements, within_row_loops)
        } else {
            usize::from(
                !matches!(statement.kernel, Kernel::Activate(_) | Kernel::Margins { .. })
                    && !statement.is_port(),
            )
        }
    };
    statements.iter().map(count).sum()
}

fn outline_row_loops(statements: &mut [Statement]) {
    for statement in statements {
        if let Kernel::Repeat { body, .. } = &mut statement.kernel {
            outline_row_loops(body);
        } else if let Kernel::RowLoop { body, .. } = &mut statement.kernel {
            body.is_inlined = false;
        }
    }
}

/// Makes a loop of each run that repeats, as exporters unroll steps with tied weights.
fn roll(mut statements: &[Statement]) -> Vec<Statement> {
    let mut rolled = Vec::new();
    while let [first, ..] = statements {
        let repetition = |period: usize| {
            let turns = statements.chunks_exact(period);
            (period, turns.take_while(|turn| *turn == &statements[..period]).count())
        };
        let periods =
            (1..statements.len().min(LONGEST_PERIOD + 1)).filter(|&at| statements[at] == *first);
        let saving = |&(period, times): &(usize, usize)| period * (times - 1);
        let best = periods
            .map(repetition)
            .max_by_key(saving)
            .filter(|best| best.1 > 1 && !first.is_port());
        let (period, times) = best.unwrap_or((1, 1));
        rolled.push(match times {
            1 => first.clone(),
            _ => Statement::around(Kernel::Repeat {
                times,
                is_backward: false,
                body: statements[..period].to_vec(),
            }),
        });
        statements = &statements[period * times..];
    }
    rolled
}

/// Moves long runs into blocks. What needs a loop's counter or its ports stays where it is.
fn cut(mut statements: Vec<Statement>) -> Vec<Statement> {
    for statement in &mut statements {
        if let Kernel::Repeat { body, .. } = &mut statement.kernel {
            *body = cut(std::mem::take(body));
        }
    }
    if statements.len() <= BLOCK {
        return statements;
    }
    let stays = |statement: &Statement| statement.is_port() || statement.advances();
    let runs = statements.chunk_by(|a, b| !stays(a) && !stays(b)).flat_map(|run| run.chunks(BLOCK));
    let block = |run: &[Statement]| match run {
        [only] => only.clone(),
        _ => Statement::around(Kernel::Block { body: run.to_vec(), is_inlined: false }),
    };
    runs.map(block).collect()
}
