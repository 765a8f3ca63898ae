//! Rewrites what real producers emit and the parser rejects: `nan`, `inf`, numbers out of range, control
//! characters in strings and halves of surrogate pairs. It runs only after a parse has failed.

use crate::meter::{Meter, Stop, price};
use crate::value::Number;
use compact_str::CompactString;
use std::ops::Range;
use std::sync::LazyLock;

const LARGEST: &str = "1.7976931348623157e308";
const SMALLEST: &str = "-1.7976931348623157e308";

/// What a word that JSON lacks is read as.
pub(super) fn meaning(word: &[u8]) -> Option<&'static str> {
    let unsigned = word.strip_prefix(b"-").unwrap_or(word);
    if unsigned.eq_ignore_ascii_case(b"nan") {
        Some("null")
    } else if unsigned.eq_ignore_ascii_case(b"inf") || unsigned.eq_ignore_ascii_case(b"infinity") {
        Some(if unsigned == word { LARGEST } else { SMALLEST })
    } else {
        None
    }
}

/// Without the NUL bytes that C programs send after a document.
#[inline] // Nearly always it has nothing to do.
pub(super) fn unpadded(text: &[u8]) -> &[u8] {
    let padding = text.iter().rev().take_while(|byte| b"\0 \t\r\n".contains(byte)).count();
    let end = text.len() - padding;
    &text[..end + text[end..].iter().take_while(|byte| **byte != 0).count()]
}

/// The text with its defects fixed, if it has any.
pub(super) fn apply(text: &str, meter: &Meter) -> Result<Option<String>, Stop> {
    let mut repaired = String::new();
    let mut copied = 0;
    for (defect, replacement) in Defects::of(text) {
        meter.charge_call(price::MEND)?;
        repaired.push_str(&text[copied..defect.start]);
        repaired.push_str(&replacement);
        copied = defect.end;
    }
    Ok((copied > 0).then(|| repaired + &text[copied..]))
}

/// Where in `text` the byte at `offset` of its repaired form came from.
pub(super) fn original_offset(text: &str, mut offset: usize) -> usize {
    for (defect, replacement) in Defects::of(text) {
        if offset < defect.start + replacement.len() {
            return offset.min(defect.start);
        }
        offset = offset + defect.len() - replacement.len();
    }
    offset
}

struct Defects<'t> {
    text: &'t str,
    at: usize,
    in_string: bool,
}

impl<'t> Defects<'t> {
    fn of(text: &'t str) -> Self {
        Self { text, at: 0, in_string: false }
    }

    /// The UTF-16 unit of a `\uXXXX` escape at `at`.
    fn unit(&self, at: usize) -> Option<u16> {
        let digits = self.text.get(at..at + 6)?.strip_prefix("\\u")?;
        u16::from_str_radix(digits, 16).ok()
    }

    /// The length of the escape at the cursor, and its replacement if it is half a pair.
    fn escape(&self) -> (usize, Option<CompactString>) {
        match (self.unit(self.at), self.unit(self.at + 6)) {
            (Some(0xD800..=0xDBFF), Some(0xDC00..=0xDFFF)) => (12, None),
            (Some(0xD800..=0xDFFF), _) => (6, Some("\\ufffd".into())),
            _ => (2, None),
        }
    }

    /// The same for the bare word or number at the cursor.
    fn word(&self) -> (usize, Option<CompactString>) {
        let rest = &self.text[self.at..];
        let word = &rest[..rest.bytes().take_while(|b| is_word(*b)).count()];
        let replacement = match meaning(word.as_bytes()) {
            Some(meaning) => Some(meaning.into()),
            _ if word.len() > 18 || word.contains(['e', 'E']) => match Number::parse(word) {
                Some(Number::Float(f64::MAX)) => Some(LARGEST.into()),
                Some(Number::Float(f64::MIN)) => Some(SMALLEST.into()),
                Some(Number::Float(float)) => Some(format!("{float:e}").into()),
                _ => None,
            },
            _ => None,
        };
        (word.len(), replacement)
    }
}

fn escaped(control: u8) -> CompactString {
    static ESCAPES: LazyLock<Vec<String>> =
        LazyLock::new(|| (0..0x20).map(|byte| format!("\\u{byte:04x}")).collect());
    CompactString::const_new(&ESCAPES[usize::from(control)])
}

pub(super) fn is_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b"+-.".contains(&byte)
}

impl Iterator for Defects<'_> {
    type Item = (Range<usize>, CompactString);

    fn next(&mut self) -> Option<Self::Item> {
        loop {
            let byte = *self.text.as_bytes().get(self.at)?;
            let (len, replacement) = match byte {
                b'\\' if self.in_string => self.escape(),
                ..0x20 if self.in_string => (1, Some(escaped(byte))),
                _ if !self.in_string && is_word(byte) => self.word(),
                _ => (1, None),
            };
            self.in_string ^= byte == b'"';
            self.at += len;
            if let Some(replacement) = replacement {
                return Some((self.at - len..self.at, replacement));
            }
        }
    }
}
