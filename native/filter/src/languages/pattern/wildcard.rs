//! `$wildcard`, and the prefixes, suffixes and substrings that are special cases of it.

use super::find;
use crate::languages::refusal::Refusal;
use crate::meter::{Meter, Verdict, price};
use compact_str::CompactString;

/// Literal parts with any run of characters between them.
#[derive(Clone, Debug)]
pub(crate) struct Wildcard {
    pub prefix: CompactString,
    pub middle: Box<[CompactString]>,
    pub suffix: CompactString,
}

impl Wildcard {
    pub fn new(prefix: &str, middle: &[CompactString], suffix: &str) -> Self {
        let middle = middle.iter().filter(|part| !part.is_empty()).cloned().collect();
        Self { prefix: prefix.into(), middle, suffix: suffix.into() }
    }

    /// The literal parts of a pattern: one more than it has stars.
    pub fn split(pattern: &str) -> Result<Vec<CompactString>, Refusal> {
        let mut parts = Vec::new();
        let mut part = CompactString::default();
        let mut chars = pattern.chars();
        while let Some(c) = chars.next() {
            match c {
                '*' => parts.push(std::mem::take(&mut part)),
                '\\' => part.push(chars.next().filter(|c| matches!(c, '*' | '\\')).ok_or_else(
                    || {
                        Refusal::new(
                            "unknown escape in a wildcard",
                            r"write \* for a star, \\ for a backslash",
                        )
                    },
                )?),
                _ => part.push(c),
            }
        }
        parts.push(part);
        Ok(parts)
    }

    pub fn is_match(&self, text: &str, meter: &Meter) -> Verdict {
        meter.charge(price::compare(self.prefix.len() + self.suffix.len()))?;
        let inner = text.strip_prefix(&*self.prefix).and_then(|t| t.strip_suffix(&*self.suffix));
        let Some(mut rest) = inner else { return Ok(false) };
        if !self.middle.is_empty() {
            meter.charge(
                price::substring(rest.len()) + price::WILDCARD_PART * self.middle.len() as u64,
            )?;
        }
        for part in &self.middle {
            match find(rest, part) {
                Some(at) => rest = &rest[at + part.len()..],
                None => return Ok(false),
            }
        }
        Ok(true)
    }
}
