//! Why a body cannot be read, and what its publisher can do about that.

use super::inflate::Compression;
use super::{foreign, json};
use crate::meter::Stop;
use encoding_rs::{Encoding, UTF_8};
use serde::Serialize;
use std::fmt;

/// Why a body cannot be read. It never quotes the body.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Unreadable {
    /// What is wrong.
    pub cause: String,
    /// Where, in bytes of the body once it is inflated and decoded.
    pub offset: Option<usize>,
    /// What to do about it.
    pub hint: Option<&'static str>,
}

impl Unreadable {
    pub(super) fn new(cause: impl Into<String>) -> Self {
        Self { cause: cause.into(), offset: None, hint: None }
    }

    pub(super) fn at(self, offset: usize) -> Self {
        Self { offset: Some(offset), ..self }
    }

    pub(super) fn hinting(self, hint: &'static str) -> Self {
        Self { hint: Some(hint), ..self }
    }
}

impl fmt::Display for Unreadable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.cause)?;
        self.offset.map_or(Ok(()), |offset| write!(f, " at byte {offset}"))?;
        self.hint.map_or(Ok(()), |hint| write!(f, "; {hint}"))
    }
}

/// Why there is no document, as far as that is known without the work of describing it.
#[derive(Clone, Copy, Debug)]
pub(crate) enum BodyError<'m> {
    Stopped(Stop),
    TooLarge(usize),
    TooDeep(usize),
    Damaged(Compression),
    /// The limit that a zstd frame's window passes.
    WideWindow(usize),
    /// The text that is not JSON, and the charset that it was declared to have.
    Json(&'m str, &'static Encoding),
    /// The format, and the offset at which it broke.
    Binary(&'static str, usize),
    Foreign(foreign::Foreign),
}

impl From<Stop> for BodyError<'_> {
    fn from(stop: Stop) -> Self {
        Self::Stopped(stop)
    }
}

impl BodyError<'_> {
    pub fn describe(self) -> Unreadable {
        match self {
            Self::Stopped(stop) => Unreadable::new(stop.to_string()),
            Self::TooLarge(limit) => {
                Unreadable::new(format!("larger than the limit of {limit} bytes"))
            }
            Self::TooDeep(limit) => Unreadable::new(format!("nested deeper than {limit} levels")),
            Self::Damaged(compression) => Unreadable::new(format!(
                "{} that is damaged, cut short or followed by other bytes",
                compression.name()
            )),
            Self::WideWindow(limit) => {
                Unreadable::new(format!("zstd with a window over the limit of {limit} bytes"))
                    .hinting("compress it at level 19 or lower, and without --long")
            }
            Self::Json("", _) => Unreadable::new("empty"),
            Self::Json(text, charset) if charset != UTF_8 => {
                let Unreadable { cause, offset, hint } = json::describe(text);
                let cause = format!("declared as {}, and then {cause}", charset.name());
                Unreadable { cause, offset, hint: hint.or(Some("is that its charset?")) }
            }
            Self::Json(text, _) => json::describe(text),
            Self::Binary(format, offset) => {
                Unreadable::new(format!("not valid {format}")).at(offset)
            }
            Self::Foreign(foreign) => foreign.describe(),
        }
    }
}
