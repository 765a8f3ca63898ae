//! How values and names are written in JMESPath, for the queries that hints suggest.

/// `'text'`, unless the text would need escapes there.
pub(crate) fn raw_string(text: &str) -> Option<String> {
    (!text.contains(['\'', '\\'])).then(|| format!("'{text}'"))
}

pub(crate) fn json_literal(json: &str) -> String {
    format!("`{}`", json.replace('`', r"\`"))
}

/// Whether it has only the characters of a name that needs no quotes.
pub(crate) fn is_word(text: &str) -> bool {
    !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}
