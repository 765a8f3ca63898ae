//! The arguments of a binding, an exchange or a queue.

use crate::document::{compact, without_position};
use crate::input::with_caret;
use json_filter::{
    ARGUMENT_PREFIX, Language, Literal, Refusal, Subscription, Value, has_audiences, holds_json,
    printable,
};
use serde::de::{Error, MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::value::RawValue;
use serde_json::{Map, Value as Json};
use std::fmt;

/// As they are bound: JSON that was written as an object or an array is text here.
#[derive(Clone, Default, Serialize)]
#[serde(transparent)]
pub struct Arguments {
    pub values: Map<String, Json>,
    /// The names of those.
    #[serde(skip)]
    tables: Vec<String>,
}

impl<'de> Deserialize<'de> for Arguments {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let (raw, mut arguments) = (Box::<RawValue>::deserialize(deserializer)?, Self::default());
        let refuse = |error| D::Error::custom(without_position(&error));
        // The broker has written an empty table as `[]`.
        if ["[]", "null"].contains(&raw.get()) {
            return Ok(arguments);
        }
        for (name, value) in serde_json::Deserializer::from_str(raw.get())
            .deserialize_map(Members)
            .map_err(refuse)?
        {
            let value = if holds_json(&name) && value.get().starts_with(['{', '[']) {
                arguments.tables.push(name.clone());
                compact(value).into()
            } else {
                serde_json::from_str(value.get()).map_err(refuse)?
            };
            if arguments.values.insert(name.clone(), value).is_some() {
                return Err(D::Error::custom(format!("the argument {name:?} is repeated")));
            }
        }
        Ok(arguments)
    }
}

/// Unlike a map, it keeps a repeated name.
struct Members;

impl<'de> Visitor<'de> for Members {
    type Value = Vec<(String, &'de RawValue)>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        std::iter::from_fn(|| map.next_entry().transpose()).collect()
    }
}

impl Arguments {
    /// One that looks like ours, and would be ignored.
    pub fn misspelt(&self) -> Option<&String> {
        let looks_ours = |name: &str| {
            name.to_lowercase()
                .replace(['_', '-', ' '], "")
                .trim_start_matches('x')
                .starts_with("json")
        };
        self.values.keys().find(|name| !name.starts_with(ARGUMENT_PREFIX) && looks_ours(name))
    }

    /// As the broker's own import takes them.
    pub fn with_tables(&self) -> Self {
        let mut values = self.values.clone();
        for name in &self.tables {
            if let Ok(table) = serde_json::from_str(self.text(name)) {
                values[name] = table;
            }
        }
        Self { values, tables: Vec::new() }
    }

    pub fn are_ours(&self) -> bool {
        self.values.keys().any(|name| name.starts_with(ARGUMENT_PREFIX))
    }

    /// Those that mean nothing to a json exchange.
    pub fn others(&self) -> Json {
        self.values
            .clone()
            .into_iter()
            .filter(|(name, _)| !name.starts_with(ARGUMENT_PREFIX))
            .collect()
    }

    pub fn subscription(&self, audiences: bool) -> Result<Subscription, String> {
        self.read(|arguments| Subscription::compile(arguments, audiences))
    }

    pub fn audiences(&self) -> Result<bool, String> {
        self.read(has_audiences)
    }

    fn read<T>(
        &self,
        read: impl FnOnce(&[(&str, Value<'_>)]) -> Result<T, Refusal>,
    ) -> Result<T, String> {
        let literals: Vec<_> =
            self.values.iter().map(|(name, value)| (name.as_str(), Literal::from(value))).collect();
        let values: Vec<_> =
            literals.iter().map(|(name, literal)| (*name, literal.value())).collect();
        read(&values).map_err(|refusal| with_caret(&refusal, self.text(&refusal.argument)))
    }

    fn text(&self, name: &str) -> &str {
        self.values.get(name).and_then(Json::as_str).unwrap_or("")
    }
}

/// On one line. The commonest, a JSON filter alone, needs no name.
impl fmt::Display for Arguments {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let each = self.values.iter().map(|(name, value)| {
            let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
            let is_alone = self.values.len() == 1 && name == Language::Json.argument();
            if is_alone { text } else { format!("{name}: {text}") }
        });
        f.write_str(&printable(&each.collect::<Vec<_>>().join("; ")))
    }
}
