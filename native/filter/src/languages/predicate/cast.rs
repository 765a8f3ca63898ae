//! Ways of seeing a field as something else. The evaluator and the index both go through here.

use crate::message::body::Parser;
use crate::message::path::Field;
use crate::meter::{Meter, Stop, Verdict, any_charged, or, price};
use crate::value::{Lookup, Number, Value, fold};
use compact_str::CompactString;
use std::net::IpAddr;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Cast {
    /// Each element of an array.
    Elements,
    /// Each element that is an object or an array.
    Containers,
    /// A number, or the one that a string spells.
    Number,
    /// An RFC 3339 string, as its [`instant`].
    Time,
    /// A string with its case folded.
    Folded,
    /// The document that a string holds.
    Json,
}

/// Whether some candidate passes: a value reached or, if the path `spreads`, an element of one.
#[inline(always)] // Keeps values in registers.
pub(crate) fn any_candidate<'a>(
    field: &Field<'a>,
    spreads: bool,
    meter: &Meter,
    mut test: impl FnMut(Value<'a>) -> Verdict,
) -> Verdict {
    match field {
        Field::One(value) if !matches!(value, Value::Array(_)) => test(*value),
        _ => any_of_many(field.values(), spreads, meter, &mut test),
    }
}

#[inline(never)] // Keeps its frame out of a recursion.
fn any_of_many<'a>(
    values: &[Value<'a>],
    spreads: bool,
    meter: &Meter,
    test: &mut impl FnMut(Value<'a>) -> Verdict,
) -> Verdict {
    any_charged(meter, values, |value| match value {
        Value::Array(array) if spreads => {
            or(test(*value), || any_charged(meter, array.iter(), &mut *test))
        }
        _ => test(*value),
    })
}

impl Cast {
    pub fn gives_elements(self) -> bool {
        matches!(self, Self::Elements | Self::Containers)
    }

    /// [`Cast::any`], for one that gives elements. Those last as long as the field.
    pub fn any_element<'a>(
        self,
        field: &Field<'a>,
        meter: &Meter,
        mut test: impl FnMut(Value<'a>) -> Verdict,
    ) -> Verdict {
        any_charged(meter, field.values(), |value| {
            let elements = value.as_array().into_iter().flat_map(|array| array.iter());
            any_charged(meter, elements, |element| {
                Ok((self == Self::Elements || !element.is_scalar()) && test(element)?)
            })
        })
    }

    /// Whether `test` holds on anything that the cast makes of `field`.
    pub fn any(
        self,
        field: &Field<'_>,
        spreads: bool,
        lookup: &Lookup,
        test: &mut dyn FnMut(Value<'_>, &Lookup) -> Verdict,
    ) -> Verdict {
        let meter = lookup.meter;
        if self.gives_elements() {
            return self.any_element(field, meter, |element| test(element, lookup));
        }
        any_candidate(field, spreads, meter, |candidate| match (self, candidate) {
            (Self::Number, Value::Number(_)) => test(candidate, lookup),
            (Self::Json, Value::String(text)) => Parser::with_embedded(text, meter, |tape| {
                test(tape.value(), &Lookup::on(tape, meter))
            }),
            (_, Value::String(text)) => {
                meter.charge(price::cast(text.len()))?;
                match self {
                    Self::Number => Number::parse(text).map(|n| test(Value::Number(n), lookup)),
                    Self::Time => instant(text).map(|time| test(Value::String(&time), lookup)),
                    Self::Folded => Some(test(Value::String(&fold(text)), lookup)),
                    Self::Elements | Self::Containers | Self::Json => {
                        unreachable!("they are handled above")
                    }
                }
                .unwrap_or(Ok(false))
            }
            _ => Ok(false),
        })
    }
}

/// An RFC 3339 time as text that sorts as instants do, so that times need no type of their own.
pub(crate) fn instant(text: &str) -> Option<CompactString> {
    // Keeps the year 0000 positive.
    const EPOCH: i64 = 1 << 36;
    let time = chrono::DateTime::parse_from_rfc3339(text).ok()?;
    let bits =
        ((time.timestamp() + EPOCH) as u128) << 31 | u128::from(time.timestamp_subsec_nanos());
    Some((0..10).rev().map(|digit| char::from((bits >> (7 * digit)) as u8 & 0x7f)).collect())
}

/// The IP address that a value spells. One mapped into IPv6 counts as IPv4.
pub(crate) fn address(value: Value<'_>, meter: &Meter) -> Result<Option<IpAddr>, Stop> {
    const LONGEST: usize = 45;
    let Some(text) = value.as_str().filter(|text| text.len() <= LONGEST) else { return Ok(None) };
    meter.charge(price::ADDRESS)?;
    Ok(text.parse().ok().map(|address: IpAddr| address.to_canonical()))
}
