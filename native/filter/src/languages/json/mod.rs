//! JSON filter text to a predicate.

mod clause;
pub(crate) mod dotted;
pub(crate) mod operand;
pub(crate) mod operator;
pub(crate) mod text;

use crate::languages::pattern::Regexes;
use crate::languages::predicate::Predicate;
use crate::languages::refusal::Refusal;
use crate::message::path::Root;
use text::Json;

/// The first keys of the document that an audience is applied to.
pub(crate) const SUBSCRIBER_KEYS: [&str; 2] = ["destination", "labels"];

/// Where in a filter a clause stands.
#[derive(Clone, Copy, PartialEq)]
enum Scope {
    /// At the top of a binding's filter.
    Message,
    /// At the top of an audience.
    Audience,
    /// Inside `$headers`, `$properties`, `$elemMatch` or `$asJson`.
    Inside(Root),
}

impl Scope {
    fn root(self) -> Root {
        match self {
            Self::Message => Root::Body,
            Self::Audience => Root::Nested,
            Self::Inside(root) => root,
        }
    }
}

struct Compiler<'c> {
    /// None in an audience: a publisher may not have the broker compile regexes.
    regexes: Option<&'c mut Regexes>,
}

pub(crate) fn filter(text: &str, regexes: &mut Regexes) -> Result<Predicate, Refusal> {
    read(text, |json| Compiler { regexes: Some(regexes) }.filter(json, Scope::Message))
        .map(Predicate::body_last)
}

pub(crate) fn audience(text: &str) -> Result<Predicate, Refusal> {
    read(text, |json| Compiler { regexes: None }.filter(json, Scope::Audience))
}

/// Parses `text` for `interpret`, and names the place of what that refuses.
pub(crate) fn read<T>(
    text: &str,
    interpret: impl FnOnce(&Json) -> Result<T, Refusal>,
) -> Result<T, Refusal> {
    let json = Json::parse(text)?;
    interpret(&json).map_err(|refusal| Refusal {
        place: refusal.offset.map(|offset| json.place(offset)).unwrap_or_default(),
        ..refusal
    })
}

/// Compiles each item. A plain loop, as iterator adapters would triple the stack per level.
pub(crate) fn each<T, R>(
    items: &[T],
    mut compile: impl FnMut(&T) -> Result<R, Refusal>,
) -> Result<Vec<R>, Refusal> {
    let mut compiled = Vec::with_capacity(items.len());
    for item in items {
        compiled.push(compile(item)?);
    }
    Ok(compiled)
}
