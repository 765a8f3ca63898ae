//! Dotted text to a path.

use crate::languages::refusal::Refusal;
use crate::limits;
use crate::message::path::{Path, Root};
use compact_str::CompactString;

pub(crate) fn parse(root: Root, text: &str) -> Result<Path, Refusal> {
    let mut keys = Vec::new();
    let mut name = CompactString::default();
    let mut chars = text.chars();
    while let Some(c) = chars.next() {
        match c {
            '.' => keys.push(std::mem::take(&mut name)),
            '\\' => match chars.next() {
                Some(escaped @ ('.' | '\\')) => name.push(escaped),
                Some('$') if name.is_empty() => name.push('$'),
                _ => {
                    let hint = r"write \\ for a backslash, \. for a dot, \$ for a leading $";
                    return Err(Refusal::new("unknown escape in a path", hint));
                }
            },
            _ => name.push(c),
        }
    }
    keys.push(name);
    if keys.len() > limits::PATH_KEYS {
        let cause = format!("a path has more than {} keys", limits::PATH_KEYS);
        return Err(Refusal::new(cause, r"write \. for a dot inside a key"));
    }
    let whole = (keys.len() > 1 && !text.contains('\\')).then(|| text.into());
    Ok(Path { whole, ..Path::of(root, keys.iter().map(CompactString::as_str)) })
}
