//! The header with which a publisher narrows who gets a message.

use crate::filter::subscription::json_text;
use crate::languages::json::{self, SUBSCRIBER_KEYS};
use crate::languages::predicate::Predicate;
use crate::languages::predicate::eval::Nested;
use crate::languages::refusal::Refusal;
use crate::limits;
use crate::message::content::Content;
use crate::meter::{Meter, Pause, Verdict, price, unless_paused};
use crate::router::binding::Binding;
use crate::value::{Literal, Lookup, Object, Value};

pub(crate) const HEADER: &str = "x-json-audience";

pub(crate) enum Audience {
    Everybody,
    Those(Predicate),
    /// The header is there, but is not a filter.
    Nobody(Box<Refusal>),
}

impl Audience {
    pub fn of(content: &mut Content<'_>) -> Result<Self, Pause> {
        let meter = content.meter();
        meter.start_binding();
        let text = content.header(HEADER).and_then(|header| {
            let text = header.map(|header| json_text(header, meter)).transpose()?;
            let bytes = text.as_ref().map_or(0, |text| text.len().min(limits::FILTER_BYTES));
            meter.charge(price::compile_audience(bytes)).map(|()| text)
        });
        let compiled = match unless_paused(text)? {
            Ok(None) => return Ok(Self::Everybody),
            Ok(Some(text)) => json::audience(&text),
            Err(stop) => Err(Refusal::too_much(HEADER, stop)),
        };
        Ok(compiled.map_or_else(|refusal| Self::Nobody(Box::new(refusal.of(HEADER))), Self::Those))
    }

    /// Has an allowance of its own for each binding.
    #[inline] // For the router, which is compiled in its user's crate.
    pub fn includes<T>(&self, binding: &Binding<T>, meter: &Meter) -> Verdict {
        match self {
            Self::Everybody => Ok(true),
            Self::Nobody(_) => Ok(false),
            Self::Those(predicate) => {
                meter.start_binding();
                let labels = binding
                    .labels
                    .as_deref()
                    .map_or(Value::Object(Object::Built(&[])), Literal::value);
                let subscriber = [
                    (SUBSCRIBER_KEYS[0], Value::String(&binding.destination)),
                    (SUBSCRIBER_KEYS[1], labels),
                ];
                predicate.holds(
                    &mut Nested(Value::Object(Object::Built(&subscriber)), &Lookup::new(meter)),
                    meter,
                )
            }
        }
    }
}
