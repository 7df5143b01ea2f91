//! Text handling: identifiers, raw source that passes through cubecl as comments, and indentation.

use std::fmt::Write;

use super::arrays::Arrays;

/// A comment that starts with this becomes a line of source.
pub const ESCAPE: &str = "@ ";

/// Reduces a user's name to letters, digits and single underscores, with a letter first. The caller must add
/// a prefix or a suffix that makes it unique and not a keyword.
pub fn identifier(name: &str) -> String {
    let words: Vec<_> =
        name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let name = words.join("_");
    if name.starts_with(|c: char| c.is_ascii_alphabetic()) { name } else { format!("v{name}") }
}

/// The name of a kernel's entry point.
pub fn entry(kernel_name: &str) -> String {
    format!("isokern_{}", identifier(kernel_name))
}

/// Turns the [`ESCAPE`] comments in cubecl's output into source, and renames each `buffer_N` to its array.
pub fn resolve(body: &str, arrays: &Arrays) -> String {
    let mut text = String::with_capacity(body.len());
    for line in body.lines() {
        let (line, escaped) = line
            .split_once("// ")
            .map_or((line, None), |(line, comment)| (line, comment.strip_prefix(ESCAPE)));
        let mut pieces = line.split("buffer_");
        text.extend(pieces.next());
        for piece in pieces {
            let (number, rest) =
                piece.split_at(piece.find(|c: char| !c.is_ascii_digit()).unwrap_or(piece.len()));
            text += &arrays.all[number.parse::<usize>().expect("cubecl numbers its buffers")].name;
            text += rest.strip_prefix("_global").unwrap_or(rest);
        }
        text.extend(escaped);
        text.push('\n');
    }
    text
}

/// Indents lines by their brackets.
pub fn indent(source: &str) -> String {
    let mut text = String::with_capacity(2 * source.len());
    let mut depth = 0_usize;
    for line in source.lines().map(str::trim) {
        depth = depth.saturating_sub(line.starts_with(['}', ')']).into());
        if !line.is_empty() {
            _ = writeln!(text, "{:1$}{line}", "", 2 * depth);
        } else if depth == 0 && !text.is_empty() && !text.ends_with("\n\n") {
            text.push('\n');
        }
        depth += usize::from(line.ends_with(['{', '(']));
    }
    text
}
