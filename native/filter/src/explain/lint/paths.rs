//! Paths as JSONPath and JavaScript write them.

use crate::message::path::{escape, is_digits};

/// Stays at the start of a path for the rows of a batch, which need `$elemMatch`.
pub(super) const ANY_ROW: &str = "*.";

/// Whether it has a key `*`, or brackets that hold what a position, a name or a query starts with.
pub(super) fn has_brackets(path: &str) -> bool {
    let is_subscript =
        |after: &str| after.starts_with(|c: char| c.is_ascii_digit() || "]*'\"?-:".contains(c));
    path != "*" && path.split('.').any(|key| key == "*")
        || path.split('[').skip(1).any(is_subscript)
}

/// The path with dots for `[0]` and `['key']`, and without `[*]`, `[]` and `.*`, if its brackets hold nothing else.
pub(super) fn without_brackets(path: &str) -> Option<String> {
    let (mut dotted, mut rest) = (String::new(), path);
    while let Some((before, after)) = rest.split_once('[')
        && let Some((inside, after)) = after.split_once(']')
    {
        let quoted =
            ['\'', '"'].iter().find_map(|quote| inside.strip_prefix(*quote)?.strip_suffix(*quote));
        let key = match (inside, quoted) {
            ("" | "*", _) => "*".into(),
            (_, Some(name)) => escape(name),
            _ if is_digits(inside) => inside.into(),
            _ => return None,
        };
        dotted += before.strip_suffix('.').unwrap_or(before);
        dotted.extend([if dotted.is_empty() { "" } else { "." }, &key]);
        rest = after;
    }
    dotted += rest;
    let keys =
        dotted.split('.').enumerate().filter(|(position, key)| *key != "*" || *position == 0);
    Some(keys.map(|(_, key)| key).collect::<Vec<_>>().join("."))
}
