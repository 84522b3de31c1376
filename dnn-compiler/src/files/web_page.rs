//! Recognizes what a server sends in place of a file: a preview, a login form or an error.

/// How such pages start, in lower case. Each is too long to start a model by chance.
const OPENINGS: &str =
    "<!doctype <html <head <body <meta <title <script <style <link <div <!-- <?xml";

/// The bytes after any byte-order mark, and how far apart the characters of ASCII are in them.
pub fn text_of(bytes: &[u8]) -> (&[u8], usize) {
    match bytes {
        [0xef, 0xbb, 0xbf, text @ ..] => (text, 1),
        // UTF-16, as Windows PowerShell redirects output. The low bytes spell the markup.
        [0xff, 0xfe, text @ ..] | [0xfe, 0xff, 0, text @ ..] => (text, 2),
        text => (text, 1),
    }
}

pub fn is_web_page(bytes: &[u8]) -> bool {
    let (text, stride) = text_of(bytes);
    let start = text.iter().step_by(stride).skip_while(|byte| byte.is_ascii_whitespace());
    let start: Vec<_> = start.take(16).map(u8::to_ascii_lowercase).collect();
    OPENINGS.split(' ').any(|opening| start.starts_with(opening.as_bytes()))
}
