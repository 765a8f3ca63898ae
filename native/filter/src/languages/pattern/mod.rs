//! Tests of text, each with a price that is known before it runs.

mod regex;
mod wildcard;

pub(crate) use regex::{Regex, Regexes};
pub(crate) use wildcard::Wildcard;

pub(crate) fn find(text: &str, part: &str) -> Option<usize> {
    if part.len() > text.len() {
        None
    } else {
        memchr::memmem::find(text.as_bytes(), part.as_bytes())
    }
}
