//! Paths as JSONPath and JavaScript write them.

use crate::message::path::{escape, is_digits};

/// Stays at the start of a path for the rows of a batch, which need `$elemMatch`.
pub(super) const ANY_ROW: &str = "*.";

/// The path with dots for `[0]` and `['key']`, and without `[*]`, `[]` and `.*`, if it has any of those.
pub(super) fn without_brackets(path: &str) -> Option<String> {
    if !path.contains(['[', '*']) {
        return None;
    }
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
    let plain = keys.map(|(_, key)| key).collect::<Vec<_>>().join(".");
    (plain != path || plain.starts_with(ANY_ROW)).then_some(plain)
}
