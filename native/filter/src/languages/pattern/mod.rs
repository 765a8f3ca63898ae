//! Tests of text, each with a price that is known before it runs.

mod regex;
mod wildcard;

pub(crate) use regex::{Regex, Regexes};
pub(crate) use wildcard::Wildcard;

use crate::meter::STEP;

/// Units for looking for a substring in `text`.
pub(crate) fn search_cost(text: &str) -> u64 {
    STEP + text.len() as u64 * 2
}

pub(crate) fn find(text: &str, part: &str) -> Option<usize> {
    if part.len() > text.len() {
        None
    } else {
        memchr::memmem::find(text.as_bytes(), part.as_bytes())
    }
}
