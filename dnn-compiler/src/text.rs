//! Names from users' files, made safe to show.

/// Longer names are cut, so that a damaged file cannot flood the terminal.
pub const LONGEST: usize = 200;

/// `text` on one line, with control and invisible characters escaped.
pub fn printable(text: &str) -> String {
    let mut shown = String::new();
    for character in text.chars().take(LONGEST) {
        match character {
            '"' | '\'' | '\\' => shown.push(character),
            _ => shown.extend(character.escape_debug()),
        }
    }
    if text.chars().nth(LONGEST).is_some() {
        shown.push('…');
    }
    shown
}

/// A name as messages show it.
pub fn quoted(name: &str) -> String {
    format!("`{}`", printable(name))
}
