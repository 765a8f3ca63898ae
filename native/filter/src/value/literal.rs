//! A value that a filter owns.

use super::{Array, Number, Object, Value};
use crate::meter::footprint;
use compact_str::CompactString;

/// An owned JSON value. It is read through [`Literal::value`].
#[derive(Clone, Debug, Default)]
#[allow(missing_docs)]
pub enum Literal {
    #[default]
    Null,
    Bool(bool),
    Number(Number),
    String(CompactString),
    Array(Box<[Literal]>),
    Object(Box<[(Box<str>, Literal)]>),
}

impl Literal {
    pub(crate) fn heap_bytes(&self) -> usize {
        match self {
            Self::String(text) => footprint::text(text),
            Self::Array(elements) => footprint::list(elements, Self::heap_bytes),
            Self::Object(members) => footprint::list(members, |(key, value)| {
                footprint::block(key.len()) + value.heap_bytes()
            }),
            _ => 0,
        }
    }

    /// The view that everything else works on.
    #[inline(always)] // Keeps values in registers.
    pub fn value(&self) -> Value<'_> {
        match self {
            Self::Null => Value::Null,
            Self::Bool(b) => Value::Bool(*b),
            Self::Number(number) => Value::Number(*number),
            Self::String(text) => Value::String(text),
            Self::Array(elements) => Value::Array(Array::Literal(elements)),
            Self::Object(members) => Value::Object(Object::Literal(members)),
        }
    }
}

impl From<&serde_json::Value> for Literal {
    fn from(json: &serde_json::Value) -> Self {
        use serde_json::Value as Json;
        match json {
            Json::Null => Self::Null,
            Json::Bool(b) => Self::Bool(*b),
            Json::Number(n) => {
                let number = n.as_i128().map(Number::integer).or(n.as_f64().map(Number::Float));
                number.map_or(Self::Null, Self::Number)
            }
            Json::String(text) => Self::String(text.into()),
            Json::Array(elements) => Self::Array(elements.iter().map(Self::from).collect()),
            Json::Object(members) => {
                Self::Object(members.iter().map(|(k, v)| (k.as_str().into(), v.into())).collect())
            }
        }
    }
}
