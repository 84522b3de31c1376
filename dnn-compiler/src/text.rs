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

/// The items with commas between them, but not so many that they flood the terminal.
#[cfg(feature = "import")]
pub fn listed(items: impl IntoIterator<Item = String>) -> String {
    const MOST: usize = 64;
    let mut items: Vec<String> = items.into_iter().take(MOST + 1).collect();
    if let Some(last) = items.get_mut(MOST) {
        *last = "…".to_owned();
    }
    items.join(", ")
}

/// A name as an option spells it, or a blank if it is too long or too strange to show.
#[cfg(feature = "import")]
pub fn literal(name: &str) -> String {
    if printable(name) == name { format!("{name:?}") } else { "_".to_owned() }
}

/// A name as messages show it.
pub fn quoted(name: &str) -> String {
    format!("`{}`", printable(name))
}
