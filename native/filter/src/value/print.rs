//! Values as JSON text.

use super::Value;
use crate::limits;
use crate::meter::{Meter, Stop, price};

/// What to do with the repeated keys of an object.
#[derive(Clone, Copy)]
pub(crate) enum Repeats {
    /// As in a filter, where each counts.
    Keep,
    /// As in a message, where the last counts.
    Drop,
}

struct Printer<'p> {
    text: String,
    repeats: Repeats,
    meter: &'p Meter<'p>,
}

impl Value<'_> {
    pub(crate) fn to_json(self, repeats: Repeats, meter: &Meter) -> Result<String, Stop> {
        let mut printer = Printer { text: String::new(), repeats, meter };
        printer.value(self, limits::VALUE_DEPTH)?;
        Ok(printer.text)
    }
}

impl Printer<'_> {
    fn value(&mut self, value: Value<'_>, levels: usize) -> Result<(), Stop> {
        self.meter.charge(price::PRINT)?;
        match value {
            Value::Null => self.push("null"),
            Value::Bool(b) => self.push(if b { "true" } else { "false" }),
            Value::Number(number) => self.push(&number.to_string()),
            Value::String(text) => self.string(text),
            Value::Array(array) => self.list(["[", "]"], array.iter().map(|v| (None, v)), levels),
            Value::Object(object) => {
                let members = match self.repeats {
                    Repeats::Keep => object.iter().collect(),
                    Repeats::Drop => object.distinct(self.meter)?,
                };
                self.list(["{", "}"], members.into_iter().map(|(k, v)| (Some(k), v)), levels)
            }
        }
    }

    fn list<'a>(
        &mut self,
        [open, close]: [&str; 2],
        items: impl Iterator<Item = (Option<&'a str>, Value<'a>)>,
        levels: usize,
    ) -> Result<(), Stop> {
        let levels = levels.checked_sub(1).ok_or(Stop::TooDeep)?;
        self.push(open)?;
        for (position, (key, value)) in items.enumerate() {
            if position > 0 {
                self.push(",")?;
            }
            if let Some(key) = key {
                self.string(key)?;
                self.push(":")?;
            }
            self.value(value, levels)?;
        }
        self.push(close)
    }

    fn string(&mut self, text: &str) -> Result<(), Stop> {
        self.meter.charge(price::characters(text.len()))?;
        self.push(&serde_json::Value::from(text).to_string())
    }

    fn push(&mut self, text: &str) -> Result<(), Stop> {
        self.meter.charge_building(text.len())?;
        self.text.push_str(text);
        Ok(())
    }
}
