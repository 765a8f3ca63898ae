//! Times as producers print them. One without an offset is no instant, and is never guessed at.

use crate::value::{Number, Value};
use compact_str::CompactString;
use jiff::civil;
use jiff::fmt::temporal::Pieces;

/// A time as text that sorts as instants do, so that times need no type of their own.
pub(crate) fn instant(text: &str) -> Option<CompactString> {
    // jiff's own instants end a day before .NET's last.
    const START: civil::DateTime = civil::date(-1, 1, 1).at(0, 0, 0, 0);
    // Java's names of zones are not all jiff's, and the offset says all that is needed.
    let text =
        text.strip_suffix(']').and_then(|rest| rest.split_once('[')).map_or(text, |(time, _)| time);
    let (local, offset) = pieces(text).or_else(|| pieces(&plain(text)?))?;
    let seconds = u64::try_from(local.duration_since(START).as_secs() - i64::from(offset)).ok()?;
    // jiff reads a leap second as the one before.
    let leap = if text.as_bytes().get(16..19) == Some(b":60") { 1_000_000_000 } else { 0 };
    let bits = u128::from(seconds) << 31 | (local.subsec_nanosecond() + leap) as u128;
    Some((0..10).rev().map(|digit| char::from((bits >> (7 * digit)) as u8 & 0x7f)).collect())
}

/// The local time, and its offset in seconds.
fn pieces(text: &str) -> Option<(civil::DateTime, i32)> {
    let pieces = Pieces::parse(text).ok()?;
    Some((pieces.date().to_datetime(pieces.time()?), pieces.to_numeric_offset()?.seconds()))
}

/// Without what jiff refuses: digits past the nanosecond, a blank before the offset, and a typographic minus.
fn plain(text: &str) -> Option<CompactString> {
    let (local, offset) = text.split_at(text.rfind(['Z', 'z', '+', '-', '\u{2212}'])?);
    let local = local.strip_suffix(' ').unwrap_or(local);
    let fraction = local.split_once('.').map_or("", |(_, fraction)| fraction);
    let beyond =
        fraction.get(9..).filter(|digits| digits.bytes().all(|byte| byte.is_ascii_digit()));
    let local = &local[..local.len() - beyond.map_or(0, str::len)];
    let (sign, offset) = offset.strip_prefix('\u{2212}').map_or(("", offset), |rest| ("-", rest));
    Some([local, sign, offset].into_iter().collect())
}

/// What a value is that is no [`instant`], and what to do about it. Null and empty text stand for no time.
pub(crate) fn why_not(value: Value<'_>) -> Option<&'static str> {
    const EPOCH: &str = "a number, whose unit is not known; \
        for seconds or milliseconds since 1970, use $asNumber in place of $asTime";
    match value {
        Value::Number(_) => Some(EPOCH),
        Value::String(text) if Number::parse(text).is_some() => Some(EPOCH),
        Value::String(text) if Pieces::parse(text).is_ok() => Some(
            "a time with no offset; have the producer add one, such as Z, \
             or compare it as text, without $asTime",
        ),
        Value::String(text) if !text.is_empty() => {
            Some("a time in another format; have the producer write it as 2026-05-01T10:00:00Z")
        }
        _ => None,
    }
}
