//! The input of `compile`, `index`, `meter` and `skim`: a body on the first line, then a filter on each,
//! whose first byte picks the language.

use json_filter::{Language, Literal, Publication};

pub struct Input<'a> {
    pub body: &'a [u8],
    /// The body again, so that filters on headers have something to find.
    headers: Option<Literal>,
    pub filters: Vec<(Language, &'a str)>,
}

impl<'a> Input<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        use Language::*;
        let mut lines = bytes.split(|byte| *byte == b'\n');
        let body = lines.next().unwrap_or_default();
        let filters = lines.filter_map(|line| {
            let (first, text) = line.split_first()?;
            Some((
                [Json, Jmespath, JmespathKey, Cel, Eventbridge, Guard][usize::from(first % 6)],
                str::from_utf8(text).ok()?,
            ))
        });
        let headers = serde_json::from_slice(body).ok().map(|json| Literal::from(&json));
        Self { body, headers, filters: filters.collect() }
    }

    pub fn message(&self) -> Publication<'_> {
        Publication {
            headers: self.headers.as_ref(),
            routing_key: "eu.pay",
            ..Publication::new(self.body)
        }
    }
}
