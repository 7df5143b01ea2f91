//! The user's code as text, for messages.

use quote::ToTokens;

/// Tokens lose their spacing on the way through a macro, so this puts back what rustfmt would have.
pub fn source_text(code: impl ToTokens) -> String {
    let text = code.to_token_stream().to_string().replace(" :: ", "::");
    let mut words = text.split(' ');
    let mut joined = words.next().unwrap_or_default().to_owned();
    for word in words {
        let follows_operand = joined.ends_with(|c: char| c.is_alphanumeric() || "_])".contains(c));
        let is_postfix = follows_operand && word.starts_with(['[', '(', '.', '?']);
        let before_sign = joined.strip_suffix(['!', '-', '*', '&']).map(str::trim_end);
        let is_prefixed = before_sign
            .is_some_and(|before| before.is_empty() || before.ends_with(['(', '[', ',', '=', '<', '>']));
        if !is_postfix && !is_prefixed && !joined.ends_with('.') {
            joined.push(' ');
        }
        joined += word;
    }
    joined
}
