//! Ways of seeing a field as something else. The evaluator and the index both go through here.

use super::time;
use crate::message::body::Parser;
use crate::message::path::Field;
use crate::meter::{Meter, Stop, Verdict, any_charged, or, price};
use crate::value::{Lookup, Number, Value, fold};
use std::net::IpAddr;
use std::sync::LazyLock;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Cast {
    /// Each element of an array.
    Elements,
    /// Each element that is an object or an array.
    Containers,
    /// Each value that is neither an object nor an array.
    Leaves,
    /// A number, or the one that a string spells.
    Number,
    /// A time, as its [`time::instant`].
    Time,
    /// A string with its case folded.
    Folded,
    /// The document that a string holds.
    Json,
    /// The text that a string spells in base64.
    Base64,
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
            (Self::Leaves, _) if candidate.is_scalar() => test(candidate, lookup),
            (Self::Number, Value::Number(_)) => test(candidate, lookup),
            (Self::Json, Value::String(text)) => Parser::with_embedded(text, meter, |tape| {
                test(tape.value(), &Lookup::on(tape, meter))
            }),
            (Self::Base64, Value::String(text)) => {
                with_base64(text, meter, |text| test(Value::String(text), lookup))
            }
            (Self::Number, Value::String(text)) => {
                meter.charge(price::cast(text.len()))?;
                Number::parse(text).map_or(Ok(false), |number| test(Value::Number(number), lookup))
            }
            (Self::Folded, Value::String(text)) => {
                meter.charge(price::cast(text.len()))?;
                test(Value::String(&fold(text)), lookup)
            }
            (Self::Time, _) => {
                candidate.as_str().map_or(Ok(()), |text| meter.charge(price::cast(text.len())))?;
                match candidate.as_str().and_then(time::instant) {
                    Some(instant) => test(Value::String(&instant), lookup),
                    None => {
                        meter.bad_time.update(|first| first.or_else(|| time::why_not(candidate)));
                        Ok(false)
                    }
                }
            }
            _ => Ok(false),
        })
    }
}

/// Gives `read` the text that `encoded` spells in either alphabet, with or without padding and line breaks.
#[inline(never)] // Keeps its frame out of a recursion.
fn with_base64(encoded: &str, meter: &Meter, read: impl FnOnce(&str) -> Verdict) -> Verdict {
    static BASE64: LazyLock<data_encoding::Encoding> = LazyLock::new(|| {
        let mut specification = data_encoding::BASE64_NOPAD.specification();
        (specification.translate.from, specification.translate.to) = ("-_".into(), "+/".into());
        specification.ignore = "\r\n".into();
        specification.encoding().expect("those are no symbols of it")
    });
    meter.charge(price::base64(encoded.len()))?;
    // A stray byte becomes three.
    meter.memory.holding(encoded.len() * 3, || {
        match BASE64.decode(encoded.trim_end_matches(['=', '\r', '\n']).as_bytes()) {
            Ok(bytes) => read(&encoding_rs::UTF_8.decode(&bytes).0),
            Err(_) => Ok(false),
        }
    })
}

/// The IP address that a value spells. One mapped into IPv6 counts as IPv4.
pub(crate) fn address(value: Value<'_>, meter: &Meter) -> Result<Option<IpAddr>, Stop> {
    const LONGEST: usize = 45;
    let Some(text) = value.as_str().filter(|text| text.len() <= LONGEST) else { return Ok(None) };
    meter.charge(price::ADDRESS)?;
    Ok(text.parse().ok().map(|address: IpAddr| address.to_canonical()))
}
