//! Whether the crate that is being compiled is optimized, which decides only how fast it runs.

use std::env;

/// Rust has no `cfg` for this, but a macro runs inside rustc and sees its arguments.
///
/// Our tests set `DNN_SPECIALIZE` to reach the kernels of an optimized crate in a debug build.
pub fn is_optimized() -> bool {
    let arguments = env::args_os().map(|argument| argument.to_string_lossy().into_owned());
    env::var_os("DNN_SPECIALIZE").is_some() || asks_for_optimization(arguments)
}

/// The last level counts. Arguments in a file are not read, and taken to ask for it.
fn asks_for_optimization(arguments: impl Iterator<Item = String>) -> bool {
    let level = |argument: String| {
        let option = argument.trim_start_matches("--codegen=").trim_start_matches("-C");
        let level = option.strip_prefix("opt-level=").map(|level| level != "0");
        level.or((argument == "-O" || argument.starts_with('@')).then_some(true))
    };
    arguments.filter_map(level).last().unwrap_or(false)
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_last_level_counts_in_every_spelling() {
        for (line, expected) in [
            ("rustc src/main.rs -C debuginfo=2", false),
            ("rustc -C opt-level=3", true),
            ("rustc -Copt-level=z", true),
            ("rustc -O --codegen=opt-level=0", false),
            ("rustc --codegen opt-level=0 -O", true),
            ("rustc @arguments", true),
        ] {
            assert_eq!(
                super::asks_for_optimization(line.split(' ').map(String::from)),
                expected,
                "{line}"
            );
        }
    }
}
