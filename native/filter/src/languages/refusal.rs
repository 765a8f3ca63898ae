//! Why a filter was not accepted, and how to say so in a few bytes.

use serde::Serialize;
use std::fmt;

/// A mistake in a binding's arguments.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Refusal {
    /// The argument that is wrong, such as `x-json-filters`.
    pub argument: String,
    /// The members and positions that lead to the mistake in a JSON argument, such as `[0].n.$gtt`.
    pub place: String,
    /// The byte offset of the mistake, when the argument was text.
    pub offset: Option<usize>,
    /// What is wrong.
    pub cause: String,
    /// What to write instead.
    pub hint: String,
}

impl Refusal {
    pub(crate) fn new(cause: impl Into<String>, hint: impl Into<String>) -> Self {
        Self { cause: cause.into(), hint: hint.into(), ..Self::default() }
    }

    pub(crate) fn at(self, offset: usize) -> Self {
        Self { offset: Some(offset), ..self }
    }

    pub(crate) fn of(self, argument: &str) -> Self {
        Self { argument: argument.into(), ..self }
    }

    /// The refusal in at most `limit` bytes of printable ASCII. The hint is the last to be cut.
    pub fn brief(&self, limit: usize) -> String {
        let hint = ascii(&self.hint, limit / 2);
        let location = location(&ascii(&self.argument, 30), &ascii(&self.place, 30), self.offset);
        let room = limit.saturating_sub(hint.len() + location.len() + "; ".len());
        format!("{location}{}; {hint}", ascii(&self.cause, room))
    }
}

/// Where a mistake is, as the start of a sentence.
pub(crate) fn location(argument: &str, place: &str, offset: Option<usize>) -> String {
    match (place, offset) {
        ("", None) if argument.is_empty() => String::new(),
        ("", None) => format!("{argument}: "),
        ("", Some(offset)) => format!("{argument} at byte {offset}: "),
        (_, None) => format!("{argument} at {place}: "),
        (_, Some(offset)) => format!("{argument} at {place} (byte {offset}): "),
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{}{}; {}",
            location(&self.argument, &self.place, self.offset),
            self.cause,
            self.hint
        )
    }
}

impl std::error::Error for Refusal {}

/// `text` in at most `limit` bytes of printable ASCII.
pub(crate) fn ascii(text: &str, limit: usize) -> String {
    let mut escaped = String::new();
    for c in text.chars().take(limit + 1) {
        match c {
            ' '..='~' => escaped.push(c),
            _ => escaped.extend(c.escape_default()),
        }
    }
    if escaped.len() > limit {
        escaped.truncate(limit.saturating_sub(3));
        escaped.push_str("...");
    }
    escaped
}

/// A user's text, short enough to stand in a refusal.
pub(crate) fn excerpt(text: &str) -> String {
    ascii(text, 32)
}

/// The name that `typed` is most likely a slip for.
pub(crate) fn nearest<'n>(
    typed: &str,
    names: impl IntoIterator<Item = &'n str>,
) -> Option<&'n str> {
    const LONGEST: usize = 64;
    if typed.len() > LONGEST {
        return None;
    }
    let typed = typed.to_lowercase();
    let distance = |name: &str| strsim::osa_distance(&typed, &name.to_lowercase());
    let short = names.into_iter().filter(|name| name.len() <= LONGEST);
    let (slips, name) = short.map(|name| (distance(name), name)).min_by_key(|(slips, _)| *slips)?;
    (slips <= (typed.len() / 3).min(3)).then_some(name)
}

/// A hint that proposes the nearest of `names`, or else `otherwise`.
pub(crate) fn suggest<'n>(
    typed: &str,
    names: impl IntoIterator<Item = &'n str>,
    otherwise: &str,
) -> String {
    nearest(typed, names).map_or_else(|| otherwise.into(), |name| format!("did you mean {name}?"))
}
